"""The result of `extend` or `prune` in the terminal."""

from typing import TYPE_CHECKING

from pairsmith.adaptation.options import AdaptingOptions
from pairsmith.cli.terminal import say

if TYPE_CHECKING:
    from pairsmith.adaptation.results import Adapted


def print_adapted(tok: "Adapted", options: AdaptingOptions) -> None:
    if options.report:
        from pairsmith.cli.report_display import print_report

        print_report(tok.evaluation)
    sizes = f"{tok.vocab_size:,} tokens, from {tok.original.vocab_size:,}"
    summary = f"Wrote {sizes}, and {tok.MAP_FILE} to {options.output}"
    before, after = tok.sample_tokens
    if before and not options.report:
        summary += f"; a sample of the corpus goes from {before:,} tokens to {after:,}"
    say(summary)
