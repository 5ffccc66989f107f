"""`pack` against the usual script around `tokenizers`; and `pack`, `tally` and `train` on more text or in less memory.

    python benchmarks/pack.py CORPUS_DIR [--only peers|old|scale|memory]...

Every run is a whole process, start-up included. A peer counts only if it writes the same bytes.
Outputs, of up to 7 GB, go to a temporary folder. `old`, the script around 0.23.3, takes two minutes by itself.
"""

import argparse
import functools
import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import measure
import outside
from measure import Measure

CASES = {"gpt2": ("nanogpt", "uint16", 50256), "llama3": ("megatron", "int32", 128001)}


def pairsmith(*arguments: object) -> tuple[float, float, str]:
    return measure.run([sys.executable, "-m", "pairsmith", *map(str, arguments)])


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def ours(name: str, files: list[Path], scratch: Path, check: bool = True) -> Measure:
    out = scratch / "shards"
    seconds, peak, _ = pairsmith("pack", outside.vocabulary(name), *files, "-o", out, "--format", CASES[name][0])
    result = digest(out / "train.bin") if check else ""
    shutil.rmtree(out)
    return Measure(seconds, peak, result)


def usual(name: str, file: Path, scratch: Path, packages: Path | None, *flags: str) -> Measure:
    _, dtype, end = CASES[name]
    script, out = Path(__file__).with_name("pack_usual.py"), scratch / "usual.bin"
    command = [sys.executable, script, outside.vocabulary(name), file, out, end, dtype, *flags]
    seconds, peak, _ = measure.run(list(map(str, command)), packages)
    result = digest(out)
    out.unlink()
    return Measure(seconds, peak, result)


def against(peers: dict[str, tuple], names: tuple[str, ...], repeats: int, mix: Path, scratch: Path) -> None:
    measure.header("Vocabulary, format", "pack, s", "Script around", "Its s", "Ratio", "pack, MB", "Its MB")
    for name in names:
        tools = {peer: functools.partial(usual, name, mix, scratch, *how) for peer, how in peers.items()}
        best = measure.best_of({"pairsmith": functools.partial(ours, name, [mix], scratch), **tools}, repeats)
        seconds, peak, _ = best.pop("pairsmith")
        for peer, theirs in best.items():
            times = f"{seconds:.2f}", peer, f"{theirs.seconds:.2f}", f"{theirs.seconds / seconds:.1f}"
            measure.row(f"{name}, {CASES[name][0]}", *times, f"{peak:.0f}", f"{theirs.peak_mb:.0f}")


def peers(mix: Path, scratch: Path) -> None:
    newer = outside.tokenizers_1()
    against({"1.0.1": (newer,), "1.0.1, DLPack": (newer, "dlpack")}, tuple(CASES), 2, mix, scratch)


def old(mix: Path, scratch: Path) -> None:
    against({"0.23.3": (None,)}, ("llama3",), 1, mix, scratch)


def scale(mix: Path, scratch: Path) -> None:
    def tally(files: list[Path]) -> Measure:
        return Measure(*pairsmith("tally", *files, "-o", scratch / "mix.tally", "--force"))

    measure.header("Command", "Once, s", "Ten times, s", "Ratio", "Once, MB", "Ten times, MB")
    for label, run in (("pack", lambda files: ours("llama3", files, scratch, check=False)), ("tally", tally)):
        one, ten = run([mix]), run([mix] * 10)
        times = f"{one.seconds:.2f}", f"{ten.seconds:.2f}", f"{ten.seconds / one.seconds:.1f}"
        measure.row(label, *times, f"{one.peak_mb:.0f}", f"{ten.peak_mb:.0f}")


def memory(mix: Path, scratch: Path) -> None:
    """Training 96,000 tokens."""
    tally, out = scratch / "mix.tally", scratch / "tokenizer"
    pairsmith("tally", mix, "-o", tally, "--force")
    measure.header("From", "--max-memory", "Seconds", "Peak MB", "Text left out", "Tokens kept")
    unlimited: set[str] = set()
    for source, limit in ((mix, None), (tally, None), (mix, "1GB"), (mix, "400MB"), (mix, "250MB")):
        flags = ["--max-memory", limit] if limit else []
        seconds, peak, _ = pairsmith("train", source, "-o", out, "--vocab-size", 96_000, "--force", *flags)
        vocabulary = set(json.loads((out / "tokenizer.json").read_bytes())["model"]["vocab"])
        unlimited = unlimited or vocabulary
        account = json.loads((out / "report.json").read_bytes())["notes"].get("max_memory")
        lost = account["dropped"]["bytes"] / (account["dropped"]["bytes"] + account["kept"]["bytes"]) if account else 0
        label = f"a tally of {tally.stat().st_size / 1e6:.0f} MB" if source == tally else "text"
        shares = f"{lost:.1%}", f"{len(vocabulary & unlimited) / len(unlimited):.1%}"
        measure.row(label, limit or "none", f"{seconds:.2f}", f"{peak:.0f}", *shares)


def main() -> None:
    tables = {table.__name__: table for table in (peers, old, scale, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder that make_corpus.py wrote")
    parser.add_argument("--only", action="append", choices=tables)
    options = parser.parse_args()
    for name in options.only or tables:
        with tempfile.TemporaryDirectory() as scratch:
            tables[name](options.corpus / "mix.jsonl", Path(scratch))
        print()


if __name__ == "__main__":
    main()
