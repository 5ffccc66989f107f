"""The usual way to pack JSONL with a library: pack_usual.py LIBRARY TOKENIZER JSONL OUTPUT END_ID DTYPE

It writes bare ids, with no index, checksums or checkpoints.
"""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

DOCUMENTS_AT_ONCE = 1000


def with_gigatoken(tokenizer: str, source: str) -> Iterator[Any]:
    """It reads the JSONL itself, and holds all ids in memory."""
    import gigatoken

    batch = gigatoken.Tokenizer(tokenizer).encode_files(gigatoken.JsonlFileSource([source]))
    ids = np.asarray(batch.layout.content.data)
    for start, end in itertools.pairwise(np.asarray(batch.layout.offsets.data).tolist()):
        yield ids[start:end]


def with_tokenizers(tokenizer: str, source: str) -> Iterator[Any]:
    """JSON is parsed by msgspec, as in pairsmith. Version 1.0 hands over its ids without making lists."""
    import msgspec
    import tokenizers

    tok = tokenizers.Tokenizer.from_file(tokenizer)
    compiled = tok.compile() if hasattr(tok, "compile") else None
    with open(source, "rb") as lines:
        while texts := [msgspec.json.decode(line)["text"] for line in itertools.islice(lines, DOCUMENTS_AT_ONCE)]:
            if compiled:
                for encoding in compiled.encode_batch(texts, add_special_tokens=False):
                    yield np.from_dlpack(encoding.ids_dlpack)
            else:
                for encoding in tok.encode_batch_fast(texts, add_special_tokens=False):
                    yield encoding.ids


def main(library: str, tokenizer: str, source: str, output: str, end_id: str, dtype: str) -> None:
    rows = {"gigatoken": with_gigatoken, "tokenizers": with_tokenizers}[library]
    end = np.array([int(end_id)], dtype).tobytes()
    with open(output, "wb", buffering=1 << 20) as out:
        for ids in rows(tokenizer, source):
            out.write(np.asarray(ids, dtype))
            out.write(end)


if __name__ == "__main__":
    main(*sys.argv[1:])
