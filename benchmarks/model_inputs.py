"""Batched model inputs with offsets, against `encode_batch` of tokenizers 0.23.3.

Both sides use every core and start with empty caches, after one short call. pairsmith fills every array; `tokenizers`
is not made to convert its results to Python. Six fields of every row that the timed call returns are compared.
"""

import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import measure
import msgspec
import outside
from inputs import Inputs
from measure import Row, Run

FIELDS = ("ids", "type_ids", "attention_mask", "special_tokens_mask", "offsets", "word_ids")
MEGABYTES = 3
PADDED_LENGTH = 64
ONE_CALL = "--one-call"
"""The first argument with which this script runs itself, for one timed call."""


def batch_call(library: str, vocabulary: str, padded: bool) -> Callable[[list[str]], Any]:
    if library == "pairsmith":
        import pairsmith

        tok = pairsmith.load(vocabulary)
        if not padded:
            return tok.model_inputs_batch
        pad_token = tok.id_to_token(0)
        return partial(tok.model_inputs_batch, max_length=PADDED_LENGTH, padding=PADDED_LENGTH, pad_token=pad_token)
    import tokenizers

    peer = tokenizers.Tokenizer.from_file(vocabulary)
    if padded:
        peer.enable_truncation(PADDED_LENGTH)
        peer.enable_padding(length=PADDED_LENGTH, pad_id=0, pad_token=peer.id_to_token(0))
    return peer.encode_batch


def digest(rows: Iterable[Any]) -> str:
    checksum = 0
    for row in rows:
        checksum = zlib.crc32(msgspec.msgpack.encode([getattr(row, field) for field in FIELDS]), checksum)
    return f"{checksum:08x}"


def time_one_call(library: str, vocabulary: str, shape: str, jsonl: str) -> None:
    texts = list(inputs.texts_in(Path(jsonl)))
    if shape != "documents":
        texts = [line for text in texts for line in text.splitlines() if line]
    call = batch_call(library, vocabulary, padded=shape == "padded lines")
    call(["warm up"])
    measure.time_call(lambda: call(texts), digest)


def rows(data: Inputs) -> Iterator[Row]:
    def run(library: str, vocabulary: str, shape: str, package: Path | None = None) -> Run:
        arguments = (library, outside.vocabulary(vocabulary), shape, data.jsonl("mix", MEGABYTES))
        return measure.run_call(__file__, ONE_CALL, *arguments, packages=package)

    for name, shape in (("RoBERTa", "lines"), ("RoBERTa", "padded lines"), ("Mistral", "documents")):
        peers = {inputs.OLDER_TOKENIZERS: partial(run, "tokenizers", name.lower(), shape)}
        yield Row(f"{name}, {shape}", partial(run, "pairsmith", name.lower(), shape), peers)


def main() -> int:
    options = measure.parse_options(__doc__)
    return measure.report({"Model inputs": rows(Inputs(options.corpus, options.ntrex))}, options)


if __name__ == "__main__":
    if sys.argv[1:2] == [ONE_CALL]:
        time_one_call(*sys.argv[2:])
    else:
        sys.exit(main())
