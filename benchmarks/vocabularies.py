"""What superwords, whole characters, fairness, extend and prune gain, always on held-out text.

    python benchmarks/vocabularies.py CORPUS_DIR NTREX_DIR [--only REGEX]

Every twentieth document of a corpus file is held out. NTREX is dealt out in runs of 50 sentences: six in ten to
train on, two to steer --fair by, two to measure on. Timed steps are whole processes.
The parts `dials` and `parity` take minutes, and run only if --only names them.
"""

import argparse
import functools
import itertools
import json
import re
import sys
import tempfile
import warnings
from pathlib import Path

import measure
import outside
from measure import SEPARATOR, Measure

import pairsmith
from pairsmith.spec import patterns

Lines = dict[str, list[str]]
RECIPE = ("--preset", "llama3", "--single-digit", "--max-token-length", 16)
PUBLISHED_SECONDS_PER_GB = 593
FAIR_SIZE = 32_000
BY_LINE = r"\p{N}|[^\p{N}\n]*\n\s*|[^\p{N}\n]+"
PARITY_TRAINER = """
import sys
from pathlib import Path
from tokenizers import Regex, Tokenizer, models, pre_tokenizers as pre, trainers
pattern, merges, train, steer, out = sys.argv[1:]
tok = Tokenizer(models.BPE())
tok.pre_tokenizer = pre.Sequence([pre.Split(Regex(pattern), "isolated"), pre.ByteLevel(False, use_regex=False)])
texts = [[p.read_text("utf-8").split("\\n") for p in sorted(Path(folder).iterdir())] for folder in (train, steer)]
options = {"min_frequency": 2, "initial_alphabet": pre.ByteLevel.alphabet(), "show_progress": False}
trainers.ParityBpeTrainer(num_merges=int(merges), **options).train_from_iterator(tok, *texts)
tok.save(out)
"""


class Bench:
    def __init__(self, corpus: Path, ntrex: Path, scratch: Path) -> None:
        self.corpus, self.scratch = corpus, scratch
        self.ntrex = {path.stem: path.read_text("utf-8-sig").splitlines() for path in sorted(ntrex.glob("*.txt"))}
        self.learn, self.steer, self.test = (self._dealt(runs) for runs in (range(6), (6, 7), (8, 9)))

    def _dealt(self, runs: range | tuple[int, ...]) -> Lines:
        return {name: [s for at, s in enumerate(lines) if at // 50 % 10 in runs] for name, lines in self.ntrex.items()}

    def split(self, name: str) -> tuple[Path, Path]:
        """A corpus file's part to train on, and its held-out part."""
        train, held = self.scratch / f"{name}.jsonl", self.scratch / f"{name}-held.jsonl"
        if not train.exists():
            with (self.corpus / f"{name}.jsonl").open("rb") as lines, train.open("wb") as most, held.open("wb") as rest:
                for number, line in enumerate(lines, 1):
                    (most if number % 20 else rest).write(line)
        return train, held

    def folder(self, name: str, lines: Lines) -> Path:
        (self.scratch / name).mkdir(exist_ok=True)
        for language, texts in lines.items():
            (self.scratch / name / f"{language}.txt").write_text("\n".join(texts), "utf-8")
        return self.scratch / name

    def skewed(self) -> tuple[Path, Path]:
        """NTREX's training part with 8 MB more English; and its steering part."""
        with (self.corpus / "prose.jsonl").open("rb") as file:
            more = [s for line in itertools.islice(file, 1000) for s in json.loads(line)["text"].splitlines() if s]
        return self.folder("skewed", self.learn | {"en": self.learn["en"] + more}), self.folder("steer", self.steer)

    def command(self, *arguments: object) -> tuple[pairsmith.Tokenizer, float, float]:
        """The tokenizer that a command writes, its seconds and its peak MB."""
        out = self.scratch / "out"
        line = [sys.executable, "-m", "pairsmith", *arguments, "-o", out, "--force", "--no-report"]
        seconds, peak, _ = measure.run(list(map(str, line)))
        return pairsmith.load(out), seconds, peak


def tokens(tok: pairsmith.Tokenizer, text: Path | list[str]) -> int:
    if isinstance(text, Path):
        return tok.count_files(text, unknown="drop")["tokens"]
    return len(tok.encode_batch(text, template=False, unknown="drop").ids)


def changes(counts: list[int], baseline: list[int]) -> list[str]:
    return [f"{count:,} ({count / base - 1:+.1%})" for count, base in zip(counts, baseline, strict=True)]


def train_on_the_mix(bench: Bench, variants: list[tuple[object, ...]]) -> None:
    train, held = bench.split("mix")
    texts = (held, bench.ntrex["en"], [line for lines in bench.ntrex.values() for line in lines])
    measure.header("96,000 tokens", "Held-out mix", "NTREX English", "NTREX, all", "Seconds", "s per GB", "Peak MB")
    baseline: list[int] = []
    for options in (RECIPE, *variants):
        tok, seconds, peak = bench.command("train", train, "--vocab-size", 96_000, *options)
        counts = [tokens(tok, text) for text in texts]
        baseline = baseline or counts
        timing = f"{seconds:.1f}", f"{seconds / train.stat().st_size * 1e9:.0f}", f"{peak:,.0f}"
        measure.row(" ".join(map(str, options)) or "defaults", *changes(counts, baseline), *timing)


def superwords(bench: Bench) -> None:
    train_on_the_mix(bench, [(), ("--superwords",)])
    print(f"\nThe fastest published trainer takes {PUBLISHED_SECONDS_PER_GB} s per GB.\n")
    text = bench.scratch / "held.txt"
    with bench.split("mix")[1].open("rb") as lines:
        text.write_bytes(SEPARATOR.join(json.loads(line)["text"] for line in lines).encode())

    def encode(tool: str) -> Measure:
        script, vocabulary = Path(__file__).with_name("encode_tools.py"), bench.scratch / "out/tokenizer.json"
        line = [sys.executable, str(script), tool, "batch", str(vocabulary), str(text)]
        return Measure(*json.loads(measure.run(line, None if tool == "pairsmith" else outside.tokenizers_1())[2]))

    best = measure.best_of({tool: functools.partial(encode, tool) for tool in ("pairsmith", "tokenizers")}, 3)
    ours, theirs = best["pairsmith"].seconds, best["tokenizers"].seconds
    measure.header("Encoding with superwords", "Ours, s", "tokenizers 1.0.1, s", "Ratio")
    measure.row("the held-out mix, equal ids", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}")


def dials(bench: Bench) -> None:
    values = {"start": (0.6, 0.9), "max-words": (2, 8), "sample-mb": (50, 500), "pattern": (BY_LINE,)}
    train_on_the_mix(bench, [("--superwords", f"--superword-{n}", v) for n, some in values.items() for v in some])


def characters(bench: Bench) -> None:
    folder = bench.folder("learn", bench.learn)
    measure.header("32,000 tokens on NTREX", "All tokens", "Partial characters: Hebrew", "Thai", "Chinese")
    for options in ((), ("--whole-characters",)):
        rows = pairsmith.evaluate(bench.command("train", folder, "--lines", *options)[0], bench.test).results[0].rows
        partial = (f"{rows[name].partial_character_ratio:.1%}" for name in ("he", "th", "zh"))
        measure.row(" ".join(options) or "defaults", f"{sum(row.tokens for row in rows.values()):,}", *partial)


def fairness_row(bench: Bench, label: str, tok: pairsmith.Tokenizer, seconds: float) -> None:
    counts = {name: tokens(tok, lines) for name, lines in bench.test.items()}
    total = sum(counts.values())
    gini = sum(abs(one - other) for one in counts.values() for other in counts.values()) / (2 * len(counts) * total)
    measure.row(label, f"{gini:.4f}", f"{counts['en']:,}", f"{total:,}", f"{seconds:.2f}")


def fair(bench: Bench) -> None:
    train, steer = bench.skewed()
    variants = {"plain BPE": (), "--temperature 3": ("--temperature", 3)}
    variants |= {f"--fair-share {share}": ("--fair", steer, "--fair-share", share) for share in (0.5, 0.75, 1)}
    measure.header(f"{FAIR_SIZE:,} tokens", "Gini", "English tokens", "All tokens", "Seconds")
    for label, options in variants.items():
        fairness_row(bench, label, *bench.command("train", train, "--lines", "--vocab-size", FAIR_SIZE, *options)[:2])


def parity(bench: Bench) -> None:
    """The same pattern, text, minimum frequency and number of merges as `fair`."""
    arguments = (patterns.MULTILINGUAL, FAIR_SIZE - 257, *bench.skewed(), bench.scratch / "parity.json")
    seconds = measure.run([sys.executable, "-c", PARITY_TRAINER, *map(str, arguments)])[0]
    fairness_row(bench, "ParityBpeTrainer of tokenizers 0.23.3", pairsmith.load(arguments[-1]), seconds)


def extend(bench: Bench) -> None:
    hindi = bench.folder("learn", bench.learn) / "hi.txt"
    texts = (bench.test["hi"], bench.test["en"], bench.split("code")[1])
    measure.header("4,000 more tokens", "Hindi", "English", "Code", "Seconds")
    for name, options in (("smollm2", ()), ("smollm2", ("--keep-marks",)), ("mistral", ())):
        path = outside.vocabulary(name)
        tok, seconds, _ = bench.command("extend", path, hindi, "--lines", "--add", 4000, *options)
        before, after = ([tokens(each, text) for text in texts] for each in (pairsmith.load(path), tok))
        gain = f"{before[0]:,} to {after[0]:,} ({before[0] / after[0]:.2f}×)"
        others = (f"{new / old - 1:+.2%}" for new, old in zip(after[1:], before[1:], strict=True))
        measure.row(" ".join((name, *options)), gain, *others, f"{seconds:.2f}")


def prune(bench: Bench) -> None:
    train, held = bench.split("prose")
    path, texts = outside.vocabulary("gpt2"), (held, bench.ntrex["en"])
    baseline = [tokens(pairsmith.load(path), text) for text in texts]
    measure.header("GPT-2 to 32,000", "Held-out prose", "NTREX English", "Seconds")
    for label, corpus in (("the last merges", ()), ("by the prose corpus", (train,))):
        tok, seconds, _ = bench.command("prune", path, *corpus, "--vocab-size", 32_000)
        measure.row(label, *changes([tokens(tok, text) for text in texts], baseline), f"{seconds:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder that make_corpus.py wrote")
    parser.add_argument("ntrex", type=Path, help="a folder with NTREX, as en.txt, hi.txt and so on")
    parser.add_argument("--only", default="superwords|characters|fair|extend|prune", help="the parts to run")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pairsmith.PairsmithWarning)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.corpus, options.ntrex, Path(scratch))
        for part in (superwords, dials, characters, fair, parity, extend, prune):
            if re.search(options.only, part.__name__):
                print()
                part(bench)


if __name__ == "__main__":
    main()
