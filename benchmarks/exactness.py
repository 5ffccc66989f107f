"""Ids, decoded text and model inputs against tokenizers 0.23.3, for ten real vocabularies.

    python benchmarks/exactness.py CORPUS_DIR NTREX_DIR [--every N]

It takes all of NTREX and every Nth document of the mixed corpus; with `--every 1`, `tokenizers` needs half an hour.
Model inputs are compared on a tenth of those texts. Exits with 1 on any difference.
"""

import argparse
import itertools
import json
import sys
import warnings
from pathlib import Path

import measure
import outside
import tokenizers

import pairsmith

FIELDS = ("ids", "type_ids", "attention_mask", "special_tokens_mask", "offsets", "word_ids")


def differences(name: str, texts: list[str]) -> tuple[int, int, int]:
    path = outside.vocabulary(name)
    ours, theirs = pairsmith.load(path), tokenizers.Tokenizer.from_file(str(path))
    ids = decoded = inputs = 0
    for start in range(0, len(texts), 2000):
        some = texts[start : start + 2000]
        rows = [encoding.ids for encoding in theirs.encode_batch_fast(some)]
        batch = ours.encode_batch(some, unknown="drop")
        ids += sum(map(list.__ne__, batch.tolist(), rows))
        decoded += sum(map(str.__ne__, ours.decode_batch(rows), theirs.decode_batch(rows, skip_special_tokens=False)))
        whole = [text for text in some[::10] if not ours.encode_batch([text], unknown="drop").lost]  # or theirs slip
        for got, wanted in zip(ours.model_inputs_batch(whole), theirs.encode_batch(whole), strict=True):
            inputs += any(getattr(got, field) != getattr(wanted, field) for field in FIELDS)
    return ids, decoded, inputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("ntrex", type=Path)
    parser.add_argument("--every", type=int, default=20)
    options = parser.parse_args()
    warnings.simplefilter("ignore", pairsmith.PairsmithWarning)
    with (options.corpus / "mix.jsonl").open("rb") as records:
        texts = [json.loads(record)["text"] for record in itertools.islice(records, 0, None, options.every)]
    texts += [line for file in sorted(options.ntrex.glob("*.txt")) for line in file.read_text("utf-8").splitlines()]
    print(f"{len(texts):,} texts, {sum(len(text.encode()) for text in texts) / 1e6:.0f} MB\n")
    measure.header("Texts that differ", "Ids", "Decoded", "Model inputs")
    total = 0
    for name in outside.REAL:
        found = differences(name, texts)
        measure.row(name, *found)
        total += sum(found)
    sys.exit(bool(total))


if __name__ == "__main__":
    main()
