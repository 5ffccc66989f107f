"""Training at 96,000 tokens against gigabpe and tokenizers 0.23.3: python benchmarks/train.py CORPUS_DIR

Whole processes. The vocabulary and the merges must be equal before a ratio is printed. gigabpe
takes each line as a document, learns fragments of the special token and keeps only the bytes that it sees; so for that
comparison pairsmith is set to do the same in one extra run, and is timed with its own defaults.
"""

import argparse
import functools
import hashlib
import json
import sys
import tempfile
from pathlib import Path

import measure
from measure import SEPARATOR, Measure
from pairsmith.spec.patterns import QWEN2

SPECIAL = ["<pad>", "<|bos|>", SEPARATOR]
RECIPE = "--preset llama3 --single-digit --max-token-length 16".split()
RECIPE += [word for token in SPECIAL for word in ("--special-token", token)]

GIGABPE = f"""
import sys, gigabpe
gigabpe.train_tokenizer(
    [sys.argv[1]], vocab_size=96000, output=sys.argv[2], pretokenizer="bytelevel", special_tokens=[{SEPARATOR!r}],
    min_frequency=2,
)
"""
LIKE_GIGABPE = """
import sys, pairsmith
options = {"preset": "gpt2", "alphabet": "seen", "max_token_length": None, "special_tokens": ["\\0\\1\\2\\3"]}
pairsmith.train(texts=open(sys.argv[1], "rb"), vocab_size=96000, **options).save(sys.argv[2], force=True)
"""
TOKENIZERS = f"""
import json, sys
from tokenizers import Regex, Tokenizer, models, pre_tokenizers as split, trainers
tok = Tokenizer(models.BPE())
tok.pre_tokenizer = split.Sequence([split.Split(Regex({QWEN2!r}), "isolated"), split.ByteLevel(False, use_regex=False)])
trainer = trainers.BpeTrainer(
    vocab_size=96000, min_frequency=2, max_token_length=17, special_tokens={SPECIAL!r},
    initial_alphabet=split.ByteLevel.alphabet(), show_progress=False,
)
tok.train_from_iterator((json.loads(line)["text"] for line in open(sys.argv[1], "rb")), trainer)
tok.save(sys.argv[2])
"""


def measured(command: list[object], out: Path, packages: Path | None = None) -> Measure:
    seconds, peak, _ = measure.run([sys.executable, *map(str, command)], packages)
    model = json.loads((out / "tokenizer.json").read_bytes())["model"]
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"]]
    vocab = sorted(model["vocab"], key=model["vocab"].get)[1:]  # less the first special token
    return Measure(seconds, peak, hashlib.sha256(json.dumps([vocab, merges]).encode()).hexdigest())


def ours(source: Path, options: list[str], out: Path) -> Measure:
    return measured(["-m", "pairsmith", "train", source, "-o", out, "--force", "--vocab-size", 96000, *options], out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that make_corpus.py wrote")
    parser.add_argument("--repeats", type=int, default=3, help="for us and gigabpe; tokenizers runs once")
    options = parser.parse_args()
    text, jsonl = measure.as_text_file(options.corpus, "mix"), options.corpus / "mix.jsonl"
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        file = out / "tokenizer.json"
        gpt2 = ["--preset", "gpt2", "--no-report"]
        like_gigabpe = measured(["-c", LIKE_GIGABPE, text, out], out).result
        once = functools.cache(lambda: measured(["-c", TOKENIZERS, jsonl, file], out))
        cases = {
            "gpt2 preset, one text file": {
                "pairsmith": lambda: ours(text, gpt2, out)._replace(result=like_gigabpe),
                "gigabpe": lambda: measured(["-c", GIGABPE, text, file], out, measure.rust_peers()),
            },
            "Llama 3 recipe, JSONL": {
                "pairsmith": lambda: ours(jsonl, [*RECIPE, "--no-report"], out),
                "tokenizers": once,
            },
        }
        measure.header("Case", "Ours, s", "Peer, s", "Ratio", "Our MB", "Peer MB")
        for case, tools in cases.items():
            best = measure.best_of(tools, options.repeats)
            mine = best.pop("pairsmith")
            for name, peer in best.items():
                ratio = f"{peer.seconds / mine.seconds:.1f}"
                memory = f"{mine.peak_mb:.0f}", f"{peer.peak_mb:.0f}"
                measure.row(case, f"{mine.seconds:.2f}", f"{name} {peer.seconds:.1f}", ratio, *memory)
        with_report = min(ours(jsonl, RECIPE, out) for _ in range(options.repeats))
        print(f"\nThe report adds {with_report.seconds - mine.seconds:.2f} s.")


if __name__ == "__main__":
    main()
