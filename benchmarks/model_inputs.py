"""Batched model inputs with offsets, against `encode_batch` of `tokenizers` 0.23.3.

    python benchmarks/model_inputs.py CORPUS_FOLDER [--megabytes 10] [--runs 2] [--vocabulary gpt2]...

Both sides use every core and start with empty caches, in a fresh process, after one short call. pairsmith fills every
array; `tokenizers` is not made to convert its results to Python. Results are compared before anything is timed.
"""

import argparse
import itertools
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import outside

LIBRARIES = ("pairsmith", "tokenizers")
SHAPES = ("lines", "documents", "padded lines")
FIELDS = ("ids", "type_ids", "attention_mask", "special_tokens_mask", "offsets", "word_ids")
PADDED = 64


def texts_of(corpus: Path, shape: str, size: int) -> list[str]:
    """Every tenth document of the mixed corpus, up to `size` bytes; or their lines."""
    documents, total = [], 0
    with (corpus / "mix.jsonl").open("rb") as records:
        for record in itertools.islice(records, 0, None, 10):
            documents.append(json.loads(record)["text"])
            if (total := total + len(documents[-1].encode())) >= size:
                break
    return documents if shape == "documents" else [line for text in documents for line in text.splitlines() if line]


def caller(library: str, vocabulary: str, shape: str) -> Any:
    path, padded = outside.vocabulary(vocabulary), shape == "padded lines"
    if library == "pairsmith":
        import pairsmith

        tok = pairsmith.load(path)
        fitting = {"max_length": PADDED, "padding": PADDED, "pad_token": tok.id_to_token(0)} if padded else {}
        return lambda texts: tok.model_inputs_batch(texts, **fitting)
    import tokenizers

    peer = tokenizers.Tokenizer.from_file(str(path))
    if padded:
        peer.enable_truncation(PADDED)
        peer.enable_padding(length=PADDED, pad_id=0, pad_token=peer.id_to_token(0))
    return peer.encode_batch


def require_equal(vocabulary: str, shape: str, texts: list[str]) -> None:
    ours, theirs = (caller(library, vocabulary, shape)(texts) for library in LIBRARIES)
    for text, got, wanted in zip(texts, ours, theirs, strict=True):
        if any(getattr(got, field) != getattr(wanted, field) for field in FIELDS):
            sys.exit(f"{vocabulary}: the results differ on {text[:200]!r}")


def seconds(library: str, vocabulary: str, shape: str, texts: list[str]) -> float:
    call = caller(library, vocabulary, shape)
    call(["warm up"])
    start = time.perf_counter()
    result = call(texts)
    elapsed = time.perf_counter() - start
    assert len(result) == len(texts)
    return elapsed


def in_new_process(*measure: str) -> float:
    return float(subprocess.check_output([sys.executable, *sys.argv, "--measure", *measure]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--megabytes", type=float, default=10)
    parser.add_argument("--runs", type=int, default=2, help="each side's best run counts")
    parser.add_argument("--vocabulary", action="append", choices=outside.REAL)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    size = int(arguments.megabytes * 1e6)
    if arguments.measure:
        print(seconds(*arguments.measure, texts_of(arguments.corpus, arguments.measure[2], size)))
        return
    print("| vocabulary | input | pairsmith MB/s | tokenizers MB/s | ratio |\n|---|---|---|---|---|")
    for vocabulary, shape in itertools.product(arguments.vocabulary or ("roberta", "mistral"), SHAPES):
        texts = texts_of(arguments.corpus, shape, size)
        require_equal(vocabulary, shape, texts[::20])
        megabytes = sum(len(text.encode()) for text in texts) / 1e6
        runs = [[in_new_process(name, vocabulary, shape) for name in LIBRARIES] for _ in range(arguments.runs)]
        ours, theirs = (megabytes / min(times) for times in zip(*runs, strict=True))
        print(f"| {vocabulary} | {shape} | {ours:.0f} | {theirs:.1f} | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
