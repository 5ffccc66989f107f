"""Encoding and decoding against gigatoken, tokenizers 1.0.1, fastokens and tiktoken, which it installs.

    python benchmarks/encode.py CORPUS_DIR [--ntrex DIR] [--only REGEX]

Every run is a fresh process. A peer counts only if it gives the same ids or text. The ratio is the fastest peer's
time over ours, each the best of its runs.
"""

import argparse
import functools
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import measure
import outside
from measure import SEPARATOR, Measure

PEERS = ("gigatoken", "tokenizers", "fastokens", "tiktoken")
MAIN = ("gpt2", "llama3")
KINDS = ("prose", "multilingual", "code")
TARGETS = {"files": 1.5, "batch": 2, "line": 2, "decode": 2, "decode_batch": 2}
Case = tuple[str, str, str, float]
"""What is called, the vocabulary, the text, and the ratio that we aim for."""


def cases(ntrex: bool) -> Iterator[Case]:
    for case, target in TARGETS.items():
        for vocabulary in MAIN:
            yield from ((case, vocabulary, kind, 2 if kind == "multilingual" else target) for kind in KINDS)
    for vocabulary in MAIN:
        yield from [("batch", vocabulary, "ntrex", 1.5)] * ntrex
        yield "load", vocabulary, "prose", 1
    yield from (("new_line", "llama3", kind, 1) for kind in KINDS)
    yield from (("batch", vocabulary, "many", 1) for vocabulary in ("smollm2", "mistral", "chain", "custom"))


def run_tool(tool: str, case: str, vocabulary: str, text: Path) -> Measure | None:
    if tool == "tiktoken" and (vocabulary not in MAIN or case == "load"):
        return None
    script = Path(__file__).with_name("encode_tools.py")
    command = [sys.executable, str(script), tool, case, str(outside.vocabulary(vocabulary)), str(text)]
    try:
        return Measure(*json.loads(measure.run(command, None if tool == "pairsmith" else measure.rust_peers())[2]))
    except subprocess.CalledProcessError:
        if tool == "pairsmith":
            raise
        print(f"  {tool} cannot run this case", file=sys.stderr)
        return None


def write_tiny_vocabulary() -> None:
    """GPT-2 with ten merges, for the warm-up call before loading is timed."""
    document = json.loads(outside.vocabulary("gpt2").read_bytes())
    model = document["model"]
    model |= {
        "vocab": {token: id_ for token, id_ in model["vocab"].items() if id_ < 266},
        "merges": model["merges"][:10],
    }
    model["type"], document["added_tokens"] = "BPE", []
    document["pre_tokenizer"] = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": True,
    }
    outside.vocabulary("gpt2").with_name("tiny.json").write_text(json.dumps(document))


def text_of(corpus: Path, kind: str, ntrex: Path | None) -> Path:
    if kind == "ntrex":
        lines = (line for file in sorted(ntrex.glob("*.txt")) for line in file.read_text("utf-8").splitlines())
        (corpus / "ntrex.txt").write_text(SEPARATOR.join(lines), "utf-8")
    if kind == "many":  # the first 100 MB of the mix
        with measure.as_text_file(corpus, "mix").open("rb") as file:
            (corpus / "many.txt").write_bytes(file.read(100_000_000).rpartition(SEPARATOR.encode())[0])
    return measure.as_text_file(corpus, kind)


def one_long_document(corpus: Path, repeats: int) -> None:
    """Against ourselves: the same 100 MB with and without separators."""
    (corpus / "one.txt").write_bytes(text_of(corpus, "many", None).read_bytes().replace(SEPARATOR.encode(), b"\n"))
    measure.header("100 MB", "Vocabulary", "One document, s", "Many, s", "Slower by")
    for case in ("files", "batch"):
        for vocabulary in MAIN:
            one, many = (
                min(run_tool("pairsmith", case, vocabulary, corpus / f"{name}.txt") for _ in range(repeats)).seconds
                for name in ("one", "many")
            )
            measure.row(case, vocabulary, f"{one:.3f}", f"{many:.3f}", f"{one / many - 1:+.0%}")


def commands(corpus: Path, repeats: int) -> None:
    """Whole processes, start-up included."""
    measure.header("Command, with GPT-2", "Seconds", "Peak MB")
    text = measure.as_text_file(corpus, "mix")
    for label, arguments in {
        "encode, a short text": ["encode", "Hello, world!"],
        "count, the mix as text": ["count", text, "--separator", SEPARATOR],
        "count, the mix as JSONL": ["count", corpus / "mix.jsonl"],
    }.items():
        command = [sys.executable, "-m", "pairsmith", arguments[0], outside.vocabulary("gpt2"), *arguments[1:]]
        seconds, peak, _ = min(measure.run(list(map(str, command))) for _ in range(repeats))
        measure.row(label, f"{seconds:.2f}", f"{peak:.0f}")
    files = min(run_tool("pairsmith", "files", "gpt2", text) for _ in range(repeats))
    measure.row("(encode_files on the mix, the call alone)", f"{files.seconds:.2f}", f"{files.peak_mb:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder that make_corpus.py wrote")
    parser.add_argument("--ntrex", type=Path, help="a folder with NTREX, one file a language")
    parser.add_argument("--only", default="", help="run the rows that match, such as 'files llama3'")
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    write_tiny_vocabulary()
    measure.header("Case", "Vocabulary", "Text", "Ours, s", "Fastest peer, s", "Ratio", "Aim", "Our MB", "gigatoken MB")
    for case, vocabulary, kind, target in cases(options.ntrex is not None):
        if not re.search(options.only, f"{case} {vocabulary} {kind}"):
            continue
        text = text_of(options.corpus, kind, options.ntrex)
        names = ["pairsmith", *filter(None, options.peers.split(","))]
        best = measure.best_of(
            {n: functools.partial(run_tool, n, case, vocabulary, text) for n in names}, options.repeats
        )
        ours = best.pop("pairsmith")
        peer = min(best, key=best.__getitem__, default=None)
        against = (
            (f"{peer} {best[peer].seconds:.3f}", f"{best[peer].seconds / ours.seconds:.2f}") if peer else ("none", "")
        )
        theirs = f"{best['gigatoken'].peak_mb:.0f}" if "gigatoken" in best else ""
        measure.row(case, vocabulary, kind, f"{ours.seconds:.3f}", *against, target, f"{ours.peak_mb:.0f}", theirs)
    for name, table in (("commands", commands), ("document", one_long_document)):
        if re.search(options.only, name):
            print()
            table(options.corpus, options.repeats)


if __name__ == "__main__":
    main()
