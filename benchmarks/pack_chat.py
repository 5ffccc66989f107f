"""`pack --chat` against `apply_chat_template` in `datasets.map`, and what rows cost for plain documents.

Times are of whole processes. The conversations are made of the corpus's prose. The usual script gets the template
that TRL has tagged, and maps in batches, which is its quicker way, on all cores. pairsmith gets the model's own
template where that gives the same ids. Each conversation's ids and mask are compared.
"""

import hashlib
import itertools
import json
import random
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import inputs
import measure
import numpy as np
import outside
from inputs import Inputs
from measure import Row, Run

USUAL_SCRIPT = Path(__file__).with_name("pack_chat_usual.py")
CHATS = 30_000
ROW = 2048
LEAST_FILL = 0.99

Example = tuple[Any, Any]
"""A conversation's ids, and its mask."""


class Model(NamedTuple):
    vocabulary: str
    template: str
    """The one that pairsmith gets."""
    tagged: str


SMOLLM2 = Model("smollm2", "smollm2", "smollm2_training")
QWEN3 = Model("qwen3", "qwen3_training", "qwen3_training")
"""TRL's copy of its template keeps the reasoning of earlier turns, and so gives other ids than the model's own."""


def short_chats(data: Inputs, count: int = CHATS) -> Path:
    """One to three questions of about 20 words, with answers of about 70. Every fifth has a system message."""

    def write(path: Path) -> None:
        rng = random.Random(0)
        words = (word for text in itertools.cycle(inputs.texts_in(data.jsonl("prose", 60))) for word in text.split())

        def message(role: str, usual: int) -> dict[str, str]:
            length = 1 + min(int(usual * rng.lognormvariate(-0.2, 0.6)), 3 * usual)
            return {"role": role, "content": " ".join(word[:20] for word in itertools.islice(words, length))}

        with path.open("w", encoding="utf-8") as file:
            for number in range(count):
                messages = [] if number % 5 else [message("system", 20)]
                for _ in range(rng.choice((1, 1, 2, 3))):
                    messages += [message("user", 20), message("assistant", 70)]
                print(json.dumps({"messages": messages}, ensure_ascii=False), file=file)

    return outside.made_once(data.derived / f"chats-{count}.jsonl", write)


def folder_of(model: Model, data: Inputs) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        shutil.copyfile(outside.vocabulary(model.vocabulary), folder / "tokenizer.json")
        shutil.copyfile(outside.chat_templates() / f"{model.template}.jinja", folder / "chat_template.jinja")
        config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|im_end|>"}
        (folder / "tokenizer_config.json").write_text(json.dumps(config))

    return outside.made_once(data.derived / f"chat-{model.template}", write)


def digest_of(examples: Iterable[Example]) -> str:
    """In any order, since rows change that."""
    each = (np.asarray(ids, np.int32).tobytes() + np.asarray(mask, bool).tobytes() for ids, mask in examples)
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(one).digest() for one in each))).hexdigest()


def _flat(column: Any) -> Any:
    return column.combine_chunks().flatten().to_numpy()


def _examples(ids: Any, mask: Any, starts: Any) -> Iterator[Example]:
    """Padding has nothing to learn."""
    return (one for one in zip(np.split(ids, starts), np.split(mask, starts), strict=True) if one[1].any())


def packed_examples(folder: Path) -> Iterator[Example]:
    import pyarrow.parquet

    for path in sorted(folder.glob("*.parquet")):
        ids, labels, positions = map(_flat, pyarrow.parquet.read_table(path).columns[:3])
        yield from _examples(ids, labels != -100, np.flatnonzero(positions == 0))
    for path in sorted(folder.glob("*.npy")):
        positions = np.fromfile(path.with_suffix(".positions"), np.uint16)
        yield from _examples(
            np.load(path), np.fromfile(path.with_suffix(".mask"), bool), np.flatnonzero(positions == 0)
        )


def mapped_examples(files: list[str]) -> Iterator[Example]:
    import pyarrow.compute

    for file in files:
        table = pyarrow.ipc.open_stream(file).read_all()
        ends = np.cumsum(pyarrow.compute.list_value_length(table["input_ids"]).to_numpy())
        yield from _examples(_flat(table["input_ids"]), _flat(table["assistant_masks"]), ends)


def rows(data: Inputs) -> dict[str, list[Row]]:
    def pack_chats(model: Model, format_: str, package: Path | None) -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            arguments = (folder_of(model, data), short_chats(data), "-o", scratch, "--format", format_, "--json")
            timed = measure.run(
                "-m", "pairsmith", "pack", *arguments, "--chat", "--sequence-length", ROW, packages=package
            )
            train = json.loads(timed.result)["splits"]["train"]
            if (fill := train["tokens"] / train["rows"] / ROW) < LEAST_FILL:
                raise measure.Failure(f"its rows are only {fill:.1%} full")
            return timed._replace(result=digest_of(packed_examples(Path(scratch))))

    def script(model: Model) -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            files = (folder_of(model, data), outside.chat_templates() / f"{model.tagged}.jinja")
            timed = measure.run(USUAL_SCRIPT, *files, short_chats(data), scratch, packages=outside.datasets())
            return timed._replace(result=digest_of(mapped_examples(timed.result.splitlines())))

    def pack_documents(options: tuple[object, ...], package: Path | None) -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            arguments = (
                outside.vocabulary("llama3"),
                data.jsonl("mix", 200),
                "-o",
                scratch,
                "--format",
                "raw",
                "--json",
            )
            timed = measure.run("-m", "pairsmith", "pack", *arguments, "--special", "text", *options, packages=package)
            return timed._replace(result=str(json.loads(timed.result)["tokens"]))

    usual = "apply_chat_template in datasets.map"
    chats = f"{CHATS:,} short chats in rows of {ROW:,}"
    return {
        "Conversations": [
            Row(
                f"SmolLM2, Parquet, {chats}",
                partial(pack_chats, SMOLLM2, "parquet"),
                {usual: partial(script, SMOLLM2)},
            ),
            Row(
                f"Qwen3, npy, {chats}",
                partial(pack_chats, QWEN3, "npy"),
                {usual: partial(script, QWEN3)},
            ),
        ],
        "Rows of documents": [
            Row(
                f"Llama 3, raw, 200 MB of the mix in rows of {ROW:,}",
                partial(pack_documents, ("--sequence-length", ROW)),
                {"pairsmith, without rows": partial(pack_documents, (), None)},
            )
        ],
    }


def main() -> int:
    options = measure.parse_options(__doc__)
    return measure.report(rows(Inputs(options.corpus, options.ntrex)), options)


if __name__ == "__main__":
    sys.exit(main())
