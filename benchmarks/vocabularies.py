"""What superwords, whole characters, fairness, extend and prune gain, always on held-out text.

The figures are counts of tokens, so each command runs once. The part `agreement` sets the built-in suite against NTREX.
The parts `dials` and `parity` take minutes, and run only if --only names them.
"""

import re
import tempfile
import warnings
from pathlib import Path

import measure
import numpy as np
import outside
from inputs import Inputs

import pairsmith

RECIPE = ("--preset", "llama3", "--single-digit", "--max-token-length", 16)
FAIR_SIZE = 32_000
FAIR_COLUMNS = (f"{FAIR_SIZE:,} tokens", "Gini", "English tokens", "All tokens")
BYTES_AND_END_TOKEN = 257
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


def made_by(*arguments: object) -> pairsmith.Tokenizer:
    """The tokenizer that a command writes."""
    with tempfile.TemporaryDirectory() as out:
        measure.run("-m", "pairsmith", *arguments, "-o", out, "--no-report")
        return pairsmith.load(out)


def tokens(tok: pairsmith.Tokenizer, text: Path | list[str]) -> int:
    if isinstance(text, Path):
        return tok.count_files(text, unknown="drop")["tokens"]
    return len(tok.encode_batch(text, template=False, unknown="drop").ids)


def changes(counts: list[int], baseline: list[int]) -> list[str]:
    return [f"{count:,} ({count / base - 1:+.1%})" for count, base in zip(counts, baseline, strict=True)]


def train_on_the_mix(data: Inputs, variants: list[tuple[object, ...]]) -> None:
    ntrex = data.ntrex_lines()
    texts = (data.held_out("mix"), ntrex["en"], [line for lines in ntrex.values() for line in lines])
    measure.print_header("96,000 tokens", "Held-out mix", "NTREX English", "NTREX, all")
    baseline: list[int] = []
    for options in (RECIPE, *variants):
        tok = made_by("train", data.not_held_out("mix"), "--vocab-size", 96_000, *options)
        counts = [tokens(tok, text) for text in texts]
        baseline = baseline or counts
        measure.print_row(" ".join(map(str, options)) or "defaults", *changes(counts, baseline))


def superwords(data: Inputs) -> None:
    train_on_the_mix(data, [(), ("--superwords",)])


def dials(data: Inputs) -> None:
    settings = {"start": (0.6, 0.9), "max-words": (2, 8), "sample-mb": (50, 500), "pattern": (BY_LINE,)}
    variants = [("--superwords", f"--superword-{name}", value) for name in settings for value in settings[name]]
    train_on_the_mix(data, variants)


def characters(data: Inputs) -> None:
    measure.print_header("32,000 tokens on NTREX", "All tokens", "Partial characters: Hebrew", "Thai", "Chinese")
    for options in ((), ("--whole-characters",)):
        tok = made_by("train", data.ntrex_folder("train"), "--lines", *options)
        rows = pairsmith.evaluate(tok, data.ntrex_part("test")).results[0].rows
        partial = (f"{rows[name].partial_character_ratio:.1%}" for name in ("he", "th", "zh"))
        measure.print_row(" ".join(options) or "defaults", f"{sum(row.tokens for row in rows.values()):,}", *partial)


def print_fairness(data: Inputs, label: str, tok: pairsmith.Tokenizer) -> None:
    counts = {language: tokens(tok, lines) for language, lines in data.ntrex_part("test").items()}
    total = sum(counts.values())
    gaps = sum(abs(one - other) for one in counts.values() for other in counts.values())
    gini = gaps / (2 * len(counts) * total)
    measure.print_row(label, f"{gini:.4f}", f"{counts['en']:,}", f"{total:,}")


def fair(data: Inputs) -> None:
    variants = {"plain BPE": (), "--temperature 3": ("--temperature", 3)}
    for share in (0.5, 0.75, 1):
        variants[f"--fair-share {share}"] = ("--fair", data.ntrex_folder("steer"), "--fair-share", share)
    measure.print_header(*FAIR_COLUMNS)
    for label, options in variants.items():
        tok = made_by("train", data.ntrex_with_more_english(), "--lines", "--vocab-size", FAIR_SIZE, *options)
        print_fairness(data, label, tok)


def parity(data: Inputs) -> None:
    """The same pattern, text, minimum frequency and number of merges as `fair`."""
    texts = (data.ntrex_with_more_english(), data.ntrex_folder("steer"))
    measure.print_header(*FAIR_COLUMNS)
    with tempfile.TemporaryDirectory() as scratch:
        made_by("train", data.ntrex_folder("steer"), "--lines").save(scratch)
        pattern = outside.split_pattern(Path(scratch, "tokenizer.json"))
        out = Path(scratch, "parity.json")
        measure.run("-c", PARITY_TRAINER, pattern, FAIR_SIZE - BYTES_AND_END_TOKEN, *texts, out)
        print_fairness(data, "ParityBpeTrainer of tokenizers 0.23.3", pairsmith.load(out))


def extend(data: Inputs) -> None:
    hindi, test = data.ntrex_folder("train") / "hi.txt", data.ntrex_part("test")
    texts = (test["hi"], test["en"], data.held_out("code"))
    measure.print_header("4,000 more tokens", "Hindi", "English", "Code")
    for name, options in (("smollm2", ()), ("smollm2", ("--keep-marks",)), ("mistral", ())):
        original = pairsmith.load(outside.vocabulary(name))
        extended = made_by("extend", outside.vocabulary(name), hindi, "--lines", "--add", 4000, *options)
        before = [tokens(original, text) for text in texts]
        after = [tokens(extended, text) for text in texts]
        gain = f"{before[0]:,} to {after[0]:,} ({before[0] / after[0]:.2f}×)"
        others = (f"{new / old - 1:+.2%}" for new, old in zip(after[1:], before[1:], strict=True))
        measure.print_row(" ".join((name, *options)), gain, *others)


def prune(data: Inputs) -> None:
    path, texts = outside.vocabulary("gpt2"), (data.held_out("prose"), data.ntrex_lines()["en"])
    baseline = [tokens(pairsmith.load(path), text) for text in texts]
    measure.print_header("GPT-2 to 32,000", "Held-out prose", "NTREX English")
    for label, corpus in (("the last merges", ()), ("by the prose corpus", (data.not_held_out("prose"),))):
        tok = made_by("prune", path, *corpus, "--vocab-size", 32_000)
        measure.print_row(label, *changes([tokens(tok, text) for text in texts], baseline))


def agreement(data: Inputs) -> None:
    """Whether the built-in suite ranks the languages by their tokens as NTREX does."""
    measure.print_header("Vocabulary", "Spearman's coefficient")
    for name in ("gpt2", "llama3"):
        tok = pairsmith.load(outside.vocabulary(name))
        small, large = (pairsmith.evaluate(tok, suite).results[0] for suite in (None, data.ntrex))
        costs = [[result.rows[language].tokens for language in small.suite.parallel] for result in (small, large)]
        ranks = np.argsort(np.argsort(costs))
        measure.print_row(name, f"{np.corrcoef(ranks)[0, 1]:.3f}")


def main() -> None:
    parser = measure.corpus_parser(__doc__)
    parser.add_argument("--only", default="superwords|characters|fair|extend|prune|agreement", help="the parts to run")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pairsmith.PairsmithWarning)
    for part in (superwords, dials, characters, fair, parity, extend, prune, agreement):
        if re.search(options.only, part.__name__):
            print()
            part(Inputs(options.corpus, options.ntrex))


if __name__ == "__main__":
    main()
