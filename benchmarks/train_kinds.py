"""Training Unigram against sentencepiece, WordPiece against tokenizers 0.23.3, and Unigram superwords against BPE's.

Times are of whole processes. The trainers do not learn the same tokens, so a timed run is checked only for the size of
its vocabulary. The last table has the tokens that each vocabulary needs for held-out text, counted by its own library.
"""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import inputs
import measure
import outside
from inputs import Inputs
from measure import Row, Run

SIZE, SUPERWORD_SIZE = 32_000, 96_000
TRAINING_MB, HELD_OUT_MB = 30, 6
SENTENCEPIECE = "sentencepiece 0.2.3"
COMMON_SCRIPTS = "Latin Cyrillic Greek Arabic Hebrew Devanagari Bengali Tamil Thai Hangul Georgian Armenian".split()
_RUNS = [*(rf"\p{{{script}}}" for script in COMMON_SCRIPTS), r"\p{Han}\p{Hiragana}\p{Katakana}"]
BY_SCRIPT = "▁?(?:" + "".join(rf"[{run}][{run}\p{{Inherited}}]*|" for run in _RUNS) + r"[\p{Common}&&[^▁]]+|[^▁])|▁"
"""No token crosses a cut that sentencepiece's tokens do not cross. The letters of rarer scripts even stay single."""

# Each script takes the text file and the folder to write to, and prints the size of its vocabulary.
PAIRSMITH = """
import sys, pairsmith
tok = pairsmith.train([sys.argv[1]], lines=True, vocab_size={size}, **{options!r})
tok.save(sys.argv[2], force=True)
print(tok.vocab_size)
"""
LIKE_SENTENCEPIECE = {"preset": "sentencepiece", "pattern": BY_SCRIPT, "prefix_space": True, "max_token_length": 16}
SENTENCEPIECE_UNIGRAM = f"""
import os, sys, sentencepiece
sentencepiece.SentencePieceTrainer.train(
    input=sys.argv[1], model_prefix=sys.argv[2] + "/tokenizer", vocab_size={SIZE}, byte_fallback=True,
    character_coverage=1.0, normalization_rule_name="identity", max_sentence_length=1 << 20,
    num_threads=len(os.sched_getaffinity(0)), minloglevel=2,
)
with open(sys.argv[2] + "/tokenizer.vocab", "rb") as entries:
    print(sum(1 for _ in entries))
"""
TOKENIZERS_WORDPIECE = f"""
import sys
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
tok = Tokenizer(models.WordPiece(unk_token="[UNK]", max_input_chars_per_word=1000))
tok.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
trainer = trainers.WordPieceTrainer(vocab_size={SIZE}, min_frequency=2, special_tokens=special, show_progress=False)
tok.train([sys.argv[1]], trainer)
tok.save(sys.argv[2] + "/tokenizer.json")
print(tok.get_vocab_size())
"""


class Trainer(NamedTuple):
    script: str
    count: Callable[[Path, list[str]], int]
    """The tokens that the vocabulary in a folder needs for some texts."""


def count_in_pairsmith(folder: Path, texts: list[str]) -> int:
    import pairsmith

    return len(pairsmith.load(folder).encode_batch(texts).ids)


def count_in_sentencepiece(folder: Path, texts: list[str]) -> int:
    import sentencepiece

    return sum(map(len, sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model")).encode(texts)))


def count_in_tokenizers(folder: Path, texts: list[str]) -> int:
    import tokenizers

    return sum(map(len, tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode_batch(texts)))


def ours(**options: object) -> Trainer:
    return Trainer(PAIRSMITH.format(size=SIZE, options=options), count_in_pairsmith)


JOBS = {
    f"Unigram, {SIZE:,} tokens on {TRAINING_MB} MB of the mix": {
        measure.OURS: ours(algorithm="unigram", **LIKE_SENTENCEPIECE),
        SENTENCEPIECE: Trainer(SENTENCEPIECE_UNIGRAM, count_in_sentencepiece),
    },
    f"WordPiece, {SIZE:,} tokens on {TRAINING_MB} MB of the mix": {
        measure.OURS: ours(algorithm="wordpiece"),
        inputs.OLDER_TOKENIZERS: Trainer(TOKENIZERS_WORDPIECE, count_in_tokenizers),
    },
}
SUPERWORDS = f"Superwords, {SUPERWORD_SIZE:,} tokens on the mix"


def lines_of(jsonl: Path, megabytes: int) -> list[str]:
    """The documents' lines, with single spaces, since sentencepiece reads lines and drops other spaces."""
    lines, size = [], 0
    for text in inputs.texts_in(jsonl):
        if size >= megabytes * 1e6:
            break
        for line in filter(None, (" ".join(line.split()) for line in text.splitlines())):
            lines.append(line)
            size += len(line.encode()) + 1
    return lines


def timed_rows(data: Inputs, scratch: Path) -> Iterable[Row]:
    """Each tool's last vocabulary stays in `scratch`."""

    def write(path: Path) -> None:
        path.write_bytes("\n".join(lines_of(data.not_held_out("mix"), TRAINING_MB)).encode())

    def run(job: str, tool: str, packages: Path | None = None) -> Run:
        text = outside.made_once(data.derived / f"mix-rest-{TRAINING_MB}-single-spaced.txt", write)
        folder = scratch / job / (measure.BEFORE if packages else tool)
        folder.mkdir(parents=True, exist_ok=True)
        return measure.run("-c", JOBS[job][tool].script, text, folder, packages=packages)

    for job, tools in JOBS.items():
        peers = {tool: partial(run, job, tool) for tool in tools if tool != measure.OURS}
        yield Row(job, partial(run, job, measure.OURS), peers)


def held_out_tokens(data: Inputs, scratch: Path) -> dict[str, dict[str, int]]:
    """For the vocabularies that the timed runs left."""
    texts = lines_of(data.held_out("mix"), HELD_OUT_MB)
    counts: dict[str, dict[str, int]] = {}
    for job, tools in JOBS.items():
        for tool, trainer in tools.items():
            if any((scratch / job / tool).glob("tokenizer.*")):
                counts.setdefault(job, {})[tool] = trainer.count(scratch / job / tool, texts)
    return counts


def superword_tokens(data: Inputs, scratch: Path) -> dict[str, int]:
    """Both have their default options. Each runs once, so its time is only a rough one."""
    texts, counts = list(inputs.texts_in(data.held_out("mix"))), {}
    for algorithm in ("unigram", "bpe"):
        options = ("--algorithm", algorithm, "--superwords", "--vocab-size", SUPERWORD_SIZE, "--no-report")
        run = measure.run("-m", "pairsmith", "train", data.not_held_out("mix"), "-o", scratch / algorithm, *options)
        tool = f"`--algorithm {algorithm}`, in {run.seconds:.0f} s and {run.peak_mb:,.0f} MB"
        counts[tool] = count_in_pairsmith(scratch / algorithm, texts)
    return counts


def report_tokens(counts: dict[str, dict[str, int]], options: argparse.Namespace) -> None:
    """Print the table, and add it to the saved rounds. A job's first tool is the one that is judged."""
    print("\n## Tokens on held-out text\n")
    measure.print_header("Job", "Tool", "Tokens", "The first needs")
    for job, by_tool in counts.items():
        (first_tool, first), *others = by_tool.items()
        measure.print_row(job, first_tool, f"{first:,}", "")
        for tool, count in others:
            measure.print_row("", tool, f"{count:,}", f"{first / count - 1:+.1%}")
    saved = json.loads(options.json.read_bytes()) if options.json.exists() else []
    saved += [{"table": "Tokens on held-out text", "job": job, "tokens": tokens} for job, tokens in counts.items()]
    options.json.write_text(json.dumps(saved))


def main() -> int:
    options = measure.parse_options(__doc__)
    data = Inputs(options.corpus, options.ntrex)
    options.json.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        status = measure.report({"Training Unigram and WordPiece": timed_rows(data, Path(scratch))}, options)
        counts = held_out_tokens(data, Path(scratch))
        if re.search(options.only, SUPERWORDS):
            counts[SUPERWORDS] = superword_tokens(data, Path(scratch))
    report_tokens(counts, options)
    return status


if __name__ == "__main__":
    sys.exit(main())
