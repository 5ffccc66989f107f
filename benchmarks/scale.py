"""The tables of docs/scale.md: peak memory on ten times the corpus, and what --max-memory leaves out.

Nothing is timed, so each command runs once. Outputs, of up to 7 GB, go to a temporary folder.
"""

import json
import tempfile
from pathlib import Path

import measure
import outside
from inputs import Inputs


def peak_mb(*arguments: object) -> str:
    return f"{measure.run('-m', 'pairsmith', *arguments).peak_mb:,.0f}"


def ten_times(data: Inputs) -> None:
    measure.print_header("Command", "Once, MB", "Ten times, MB")
    for command in (("pack", outside.vocabulary("llama3"), "--format", "megatron"), ("tally",)):
        peaks = []
        for copies in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                peaks.append(peak_mb(*command, *[data.jsonl("mix")] * copies, "-o", Path(scratch, "out")))
        measure.print_row(f"`{command[0]}`", *peaks)


def share_left_out(report: Path) -> float:
    account = json.loads(report.read_bytes())["notes"].get("max_memory")
    if not account:
        return 0
    dropped, kept = account["dropped"]["bytes"], account["kept"]["bytes"]
    return dropped / (dropped + kept)


def limited_memory(data: Inputs) -> None:
    mix, tally = data.jsonl("mix"), data.tally()
    labels = {mix: "text", tally: f"a tally of {tally.stat().st_size / 1e6:.0f} MB"}
    measure.print_header("From", "`--max-memory`", "Peak MB", "Text left out", "Tokens as without a limit")
    unlimited: set[str] = set()
    for source, limit in ((mix, None), (tally, None), (mix, "1GB"), (mix, "400MB"), (mix, "250MB")):
        with tempfile.TemporaryDirectory() as out:
            flags = ["--max-memory", limit] if limit else []
            peak = peak_mb("train", source, "-o", out, "--vocab-size", 96_000, *flags)
            tokens = set(json.loads(Path(out, "tokenizer.json").read_bytes())["model"]["vocab"])
            left_out = share_left_out(Path(out, "report.json"))
        unlimited = unlimited or tokens
        same = len(tokens & unlimited) / len(unlimited)
        measure.print_row(labels[source], limit or "none", peak, f"{left_out:.1%}", f"{same:.1%}")


def main() -> None:
    options = measure.corpus_parser(__doc__).parse_args()
    data = Inputs(options.corpus, options.ntrex)
    limited_memory(data)
    print()
    ten_times(data)


if __name__ == "__main__":
    main()
