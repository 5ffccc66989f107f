"""What `train`, `extend` and `prune` have in common."""

from typing import TYPE_CHECKING, Annotated

from pairsmith.cli.parameters import Option
from pairsmith.cli.terminal import say

if TYPE_CHECKING:
    from pairsmith.adaptation.results import Adapted

MinFrequency = Annotated[int | None, Option(metavar="N", help="The rarest pair to merge. Default: 2.")]
MaxTokenLength = Annotated[int | None, Option(metavar="N", help="In bytes, inclusive. Default: 64.")]
SampleRatio = Annotated[float | None, Option(metavar="R", help="Use this share of the documents.")]
Seed = Annotated[int | None, Option(metavar="N", help="Of the sample. Default: 0.")]
WholeCharacters = Annotated[bool | None, Option(help="No token mixes part of one character with another character.")]
Suite = Annotated[str | None, Option(metavar="DIR", help="The texts to evaluate on. Default: the built-in ones.")]
NoReport = Annotated[bool, Option("--no-report", help="Leave out the evaluation.")]


def sampling_options(sample_ratio: SampleRatio = None, seed: Seed = None) -> None: ...


def print_adapted(tok: "Adapted", output: str, *, report: bool) -> None:
    if report:
        from pairsmith.cli.report_display import print_report

        print_report(tok.evaluation)
    summary = f"Wrote {tok.vocab_size:,} tokens, from {tok.original.vocab_size:,}, and {tok.MAP_FILE} to {output}"
    before, after = tok.sample_tokens
    if before and not report:
        summary += f"; a sample of the corpus goes from {before:,} tokens to {after:,}"
    say(summary)
