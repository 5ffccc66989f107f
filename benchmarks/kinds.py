"""Encoding with Unigram and WordPiece, against tokie, tokenizers 1.0.1, sentencepiece and flash-tokenizer.

Every run is compared, text by text, with the file's own library: `tokenizers` 0.23.3 or sentencepiece. pairsmith must
give all of its ids. A peer is timed even if a few of its texts differ, and a last table counts those.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import inputs
import measure
import outside
from inputs import Inputs
from measure import Failure, Row, Run

WORKER = Path(__file__).with_name("kinds_tools.py")
MEGABYTES = 20
NAMES = {"t5": "T5", "xlm-r": "XLM-R", "bert": "BERT"}
KINDS = {"prose": "prose", "multilingual": "many languages"}
TOKIE, FLASH, SENTENCEPIECE = "tokie 0.1.4", "flash-tokenizer 1.2.0", "sentencepiece 0.2.3"
NEWER_TOKENIZERS = inputs.versioned("tokenizers")
MOST_DIFFERING = 0.25
"""A peer that differs in a larger share of the texts is doing another job."""

differences: dict[tuple[str, str], str] = {}
"""By job and peer, how many texts had other ids."""


def packages_of(tool: str) -> Path | None:
    if tool in (TOKIE, FLASH):
        return outside.packages("peers-of-kinds", "--no-deps", "tokie==0.1.4", "flash-tokenizer==1.2.0")
    return outside.tokenizers_1() if tool == NEWER_TOKENIZERS else None


def row(data: Inputs, job: str, call: str, name: str, text: Callable[[], Path], *, as_model: bool) -> Row:
    """With the tokenizer's `.model` file, or else its tokenizer.json."""
    own_library = SENTENCEPIECE if as_model else inputs.OLDER_TOKENIZERS

    def run(tool: str, packages: Path | None) -> Run:
        if tool == FLASH:
            file = outside.hub_file(name, "vocab.txt")
        else:
            file = outside.sentencepiece_model(name) if as_model else outside.vocabulary(name)
        return measure.run_call(WORKER, tool, call, file, text(), packages=packages)

    def checked(tool: str, packages: Path | None) -> Run:
        kept = data.derived / f"{text().stem}, {name}, {own_library}.checksums"
        wanted = (
            outside.made_once(kept, lambda path: path.write_text(run(own_library, None).result)).read_text().split()
        )
        done = run(tool, packages or packages_of(tool))
        count = sum(ours != theirs for ours, theirs in zip(done.result.split(), wanted, strict=True))
        if count > (0 if tool == measure.OURS else MOST_DIFFERING * len(wanted)):
            raise Failure(f"{count:,} of {len(wanted):,} texts differ from those of {own_library}")
        if count:
            differences[job, tool] = f"{count:,} of {len(wanted):,}"
        return done._replace(result="checked")

    peers = [SENTENCEPIECE] if as_model else [TOKIE]
    if name == "bert":  # with Unigram, `tokenizers` 1.0.1 is far behind, and would double the time of this script
        peers += [NEWER_TOKENIZERS, FLASH]
    return Row(job, partial(checked, measure.OURS), {peer: partial(checked, peer, None) for peer in peers})


def title(name: str, as_model: bool) -> str:
    return f"{NAMES[name]}'s `.model`" if as_model else NAMES[name]


def batches(data: Inputs) -> Iterator[Row]:
    for name, as_model in (("t5", False), ("t5", True), ("xlm-r", False), ("xlm-r", True), ("bert", False)):
        for kind in KINDS:
            job = f"{title(name, as_model)}, {MEGABYTES} MB of {KINDS[kind]}"
            yield row(data, job, "encode_batch", name, partial(data.text, kind, MEGABYTES), as_model=as_model)


def single_calls(data: Inputs) -> Iterator[Row]:
    for name, as_model, kind in (
        ("t5", False, "prose"),
        ("t5", True, "prose"),
        ("xlm-r", False, "multilingual"),
        ("bert", False, "prose"),
        ("bert", False, "multilingual"),
    ):
        job = f"{title(name, as_model)}, lines of {KINDS[kind]}"
        yield row(data, job, "encode_each", name, partial(data.short_lines, kind), as_model=as_model)


def main() -> int:
    options = measure.parse_options(__doc__)
    data = Inputs(options.corpus, options.ntrex)
    status = measure.report(
        {"Unigram and WordPiece in batches": batches(data), "Unigram and WordPiece, line by line": single_calls(data)},
        options,
    )
    if differences:
        print("\n## Texts whose ids are not those of the file's own library\n")
        measure.print_header("Job", "Tool", "Texts")
        for (job, tool), count in differences.items():
            measure.print_row(job, tool, count)
    return status


if __name__ == "__main__":
    sys.exit(main())
