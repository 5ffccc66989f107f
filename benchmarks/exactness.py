"""Ids, decoded text and model inputs against tokenizers 0.23.3, for every real vocabulary.

A `.model` file's ids and decoded text are compared with those of sentencepiece 0.2.3, and tekken.json's ids with those
of mistral-common. `llama-tokenize` takes one text at a time, so a GGUF file gets a tenth of the texts, joined in 200s.
It takes all of NTREX and every Nth document of the mixed corpus; with `--every 1`, `tokenizers` needs half an hour.
Model inputs are compared on a tenth of those texts. Exits with 1 on any difference.
"""

import itertools
import json
import os
import subprocess
import sys
import warnings
from collections import Counter

import inputs
import measure
import outside
import sentencepiece
import tokenizers
from model_inputs import FIELDS

import pairsmith

TEXTS_AT_ONCE = 2000
DIFFERENCES = ("Ids", "Decoded", "Model inputs")
NOT_COMPARED = "Model inputs not compared"
"""Where a character has no token and is left out, the offsets of `tokenizers` slip. sentencepiece has none."""
TEXTS_JOINED = 200
NAMES = (
    *(*outside.REAL, *outside.UNIGRAM, *outside.WORDPIECE),
    *(f"{name}.model" for name in outside.SENTENCEPIECE),
    "tekken.json",
    *(f"{name}.gguf" for name in ("llama-bpe", "llama-spm", "deepseek-llm", "falcon", "nomic-bert-moe")),
)
IN_MISTRAL_COMMON = """
import json, sys
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
theirs = Tekkenizer.from_file(sys.argv[1])
json.dump([theirs.encode(text, bos=True, eos=False) for text in json.load(sys.stdin)], sys.stdout)
"""


def compare_with_tokenizers(name: str, texts: list[str]) -> Counter[str]:
    """The number of texts under each of DIFFERENCES, and under NOT_COMPARED."""
    path = outside.vocabulary(name)
    ours, theirs = pairsmith.load(path), tokenizers.Tokenizer.from_file(str(path))
    found: Counter[str] = Counter()
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        some = texts[start : start + TEXTS_AT_ONCE]
        rows = [encoding.ids for encoding in theirs.encode_batch_fast(some)]
        found["Ids"] += unequal(ours.encode_batch(some, unknown="drop").tolist(), rows)
        found["Decoded"] += unequal(ours.decode_batch(rows), theirs.decode_batch(rows, skip_special_tokens=False))
        tenth = some[::10]
        lossless = [text for text in tenth if not ours.encode_batch([text], unknown="drop").lost]
        found[NOT_COMPARED] += len(tenth) - len(lossless)
        for got, wanted in zip(ours.model_inputs_batch(lossless), theirs.encode_batch(lossless), strict=True):
            # For Unigram's unknown token, `tokenizers` lists the text that it stands for.
            has_unknown = name in outside.UNIGRAM and "<unk>" in got.tokens
            fields = [field for field in FIELDS if field != "tokens" or not has_unknown]
            found["Model inputs"] += any(getattr(got, field) != getattr(wanted, field) for field in fields)
    return found


def compare_with_sentencepiece(name: str, texts: list[str]) -> Counter[str]:
    path = outside.sentencepiece_model(name.removesuffix(".model"))
    ours, theirs = pairsmith.load(path), sentencepiece.SentencePieceProcessor(str(path))
    found = Counter({NOT_COMPARED: len(texts[::10])})
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        some = texts[start : start + TEXTS_AT_ONCE]
        rows = theirs.encode(some)
        found["Ids"] += unequal(ours.encode_batch(some, template=False).tolist(), rows)
        found["Decoded"] += unequal(ours.decode_batch(rows, skip_special=True), theirs.decode(rows))
    return found


def compare_with_mistral_common(name: str, texts: list[str]) -> Counter[str]:
    path = outside.makers_file("mistral_common/data/tekken_240911.json")
    environment = os.environ | {"PYTHONPATH": str(outside.mistral_common())}
    rows = ids_from([sys.executable, "-c", IN_MISTRAL_COMMON, path], json.dumps(texts), environment)
    ours = pairsmith.load(path)
    found = Counter({NOT_COMPARED: len(texts[::10])})
    found["Ids"] = unequal(ours.encode_batch(texts).tolist(), rows)
    found["Decoded"] = unequal(ours.decode_batch(rows, skip_special=True), texts)
    return found


def compare_with_llama_cpp(name: str, texts: list[str]) -> Counter[str]:
    path, tenth = outside.gguf(name.removesuffix(".gguf")), texts[::10]
    joined = ["\n".join(tenth[start : start + TEXTS_JOINED]) for start in range(0, len(tenth), TEXTS_JOINED)]
    command = ["llama-tokenize", "--model", path, "--ids", "--stdin", "--no-escape", "--log-disable"]
    ours = pairsmith.load(path).encode_batch(joined, unknown="drop").tolist()
    return Counter({"Ids": unequal(ours, [ids_from(command, text) for text in joined]), NOT_COMPARED: len(tenth)})


def ids_from(command: list, text: str, environment: dict[str, str] | None = None) -> list:
    done = subprocess.run(command, input=text.encode(), env=environment, capture_output=True, check=True)
    return json.loads(done.stdout)


def unequal(ours: list, theirs: list) -> int:
    return sum(one != other for one, other in zip(ours, theirs, strict=True))


def main() -> int:
    parser = measure.corpus_parser(__doc__)
    parser.add_argument("--every", type=int, default=20, metavar="N")
    parser.add_argument("--names", nargs="+", choices=NAMES, default=NAMES, metavar="NAME")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pairsmith.PairsmithWarning)
    data = inputs.Inputs(options.corpus, options.ntrex)
    texts = list(itertools.islice(inputs.texts_in(data.jsonl("mix")), 0, None, options.every))
    texts += itertools.chain.from_iterable(data.ntrex_lines().values())
    print(f"{len(texts):,} texts, {sum(len(text.encode()) for text in texts) / 1e6:.0f} MB\n")
    columns = (*DIFFERENCES, NOT_COMPARED)
    measure.print_header("Texts that differ", *columns)
    by_ending = {
        "model": compare_with_sentencepiece,
        "json": compare_with_mistral_common,
        "gguf": compare_with_llama_cpp,
    }
    status = 0
    for name in options.names:
        found = by_ending.get(name.partition(".")[2], compare_with_tokenizers)(name, texts)
        measure.print_row(name, *(found[column] for column in columns))
        if any(found[column] for column in DIFFERENCES):
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
