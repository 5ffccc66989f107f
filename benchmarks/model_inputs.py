"""Model inputs, for a batch and for one line at a time, against tokenizers 0.23.3.

Both sides start with empty caches, after one short call. For a batch both use every core; pairsmith fills every array,
and `tokenizers` is not made to convert its results to Python. Six fields of every row are compared.
For single calls both sides read the same fields as lists, and those are compared. `tokenizers` is told how to cut and
pad before the clock, and pairsmith in each call.
"""

import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import attrgetter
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
SINGLE_CALLS = 20_000
SINGLE_SHAPES = {
    "a line": {},
    "a pair": {},
    "a line cut to 16 tokens": {"max_length": 16},
    "a padded line": {"max_length": PADDED_LENGTH, "padding": PADDED_LENGTH},
}
READINGS = {"ids": ("ids",), "ids, offsets and mask": ("ids", "offsets", "attention_mask"), "six fields": FIELDS}
SINGLE_ROWS = (
    ("RoBERTa", "a line", "ids"),
    ("RoBERTa", "a line", "ids, offsets and mask"),
    ("RoBERTa", "a pair", "ids, offsets and mask"),
    ("RoBERTa", "a padded line", "ids"),
    ("BERT", "a line", "ids"),
    ("BERT", "a pair", "ids, offsets and mask"),
    ("BERT", "a padded line", "six fields"),
    ("Mistral", "a line", "ids"),
    ("Mistral", "a line", "ids, offsets and mask"),
    ("Mistral", "a pair", "ids"),
    ("Mistral", "a line cut to 16 tokens", "ids"),
    ("Mistral", "a padded line", "ids"),
)
TIME_BATCH, TIME_SINGLES = "--time-batch", "--time-singles"
"""The first arguments with which this script runs itself, for one timed run."""


def calls(library: str, vocabulary: str, **options: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The library's call for one text, and that for a batch. `options` may have `max_length` and `padding`."""
    if library == "pairsmith":
        import pairsmith

        tok = pairsmith.load(vocabulary)
        if "padding" in options:
            options["pad_token"] = tok.id_to_token(0)
        return partial(tok.model_inputs, **options), partial(tok.model_inputs_batch, **options)
    import tokenizers

    peer = tokenizers.Tokenizer.from_file(vocabulary)
    if "max_length" in options:
        peer.enable_truncation(options["max_length"])
    if "padding" in options:
        peer.enable_padding(length=options["padding"], pad_id=0, pad_token=peer.id_to_token(0))
    return peer.encode, peer.encode_batch


def digest(rows: Iterable[Any]) -> str:
    checksum = 0
    for row in rows:
        checksum = zlib.crc32(msgspec.msgpack.encode([getattr(row, field) for field in FIELDS]), checksum)
    return f"{checksum:08x}"


def time_batch(library: str, vocabulary: str, shape: str, jsonl: str) -> None:
    texts = list(inputs.texts_in(Path(jsonl)))
    if shape != "documents":
        texts = [line for text in texts for line in text.splitlines() if line]
    options = SINGLE_SHAPES["a padded line"] if shape == "padded lines" else {}
    _, call = calls(library, vocabulary, **options)
    call(["warm up"])
    measure.time_call(lambda: call(texts), digest)


def time_singles(library: str, vocabulary: str, shape: str, fields: str, path: str) -> None:
    lines = Path(path).read_bytes().decode().split(inputs.SEPARATOR)
    pairs = lines[::-1] if shape == "a pair" else [None] * len(lines)
    arguments = list(zip(lines, pairs, strict=True))[:SINGLE_CALLS]
    call, _ = calls(library, vocabulary, **SINGLE_SHAPES[shape])
    read = attrgetter(*READINGS[fields])
    call("warm up")
    measure.time_call(lambda: [read(call(text, pair)) for text, pair in arguments], measure.digest_of)


def row(job: str, mode: str, name: str, *arguments: object, text: Callable[[], Path]) -> Row:
    def run(library: str, package: Path | None = None) -> Run:
        vocabulary = outside.vocabulary(name.lower())
        return measure.run_call(__file__, mode, library, vocabulary, *arguments, text(), packages=package)

    return Row(job, partial(run, "pairsmith"), {inputs.OLDER_TOKENIZERS: partial(run, "tokenizers")})


def batches(data: Inputs) -> Iterator[Row]:
    for name, shape in (("RoBERTa", "lines"), ("RoBERTa", "padded lines"), ("Mistral", "documents")):
        yield row(f"{name}, {shape}", TIME_BATCH, name, shape, text=partial(data.jsonl, "mix", MEGABYTES))


def singles(data: Inputs) -> Iterator[Row]:
    for name, shape, fields in SINGLE_ROWS:
        yield row(
            f"{name}, {shape}: {fields}", TIME_SINGLES, name, shape, fields, text=partial(data.short_lines, "mix")
        )


def main() -> int:
    options = measure.parse_options(__doc__)
    data = Inputs(options.corpus, options.ntrex)
    return measure.report({"Model inputs": batches(data), "Single model inputs": singles(data)}, options)


if __name__ == "__main__":
    if sys.argv[1:2] == [TIME_BATCH]:
        time_batch(*sys.argv[2:])
    elif sys.argv[1:2] == [TIME_SINGLES]:
        time_singles(*sys.argv[2:])
    else:
        sys.exit(main())
