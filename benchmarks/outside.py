"""What tests and benchmarks take from outside: real vocabularies, and packages that need a place of their own.

Everything is fetched once, from the Hugging Face hub or from its makers' packages, into PAIRSMITH_CACHE (.bench/).
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("PAIRSMITH_CACHE", Path(__file__).parent.parent / ".bench"))

HUB = {
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "whisper": "openai/whisper-tiny",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "modernbert": "answerdotai/ModernBERT-base",
}
REAL = (*HUB, "llama3", "llama4", "tekken", "mistral", "mistral-legacy")
DERIVED = ("chain", "custom")
"""Llama 3's vocabulary behind a DeepSeek-style chain of splits, and behind a pattern that no peer knows."""

_BERT = {
    "bert": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "bert-multilingual": "google-bert/bert-base-multilingual-cased",
}
WORDPIECE = tuple(_BERT)

_CHAIN = [
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
]
_CUSTOM = r" ?[\p{L}\p{M}]+(?:'\p{L}+)?|\p{N}{1,4}| ?[^\s\p{L}\p{M}\p{N}]{1,8}|\s+(?!\S)|\s"


def packages(name: str, *requirements: str) -> Path:
    """A folder to put on PYTHONPATH, with these packages installed."""
    folder = CACHE / f"packages-{sys.implementation.cache_tag}" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.mkdtemp(dir=folder.parent)
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--target", scratch, *requirements]
        subprocess.run(command, check=True, capture_output=True)
        os.rename(scratch, folder)
    return folder


def tokenizers_1() -> Path:
    return packages("tokenizers-1", "--no-deps", "tokenizers==1.0.1")


def transformers_4() -> Path:
    """With the versions of `tokenizers` and the hub's client that it needs."""
    return packages(
        "transformers-4", "--no-deps", "transformers==4.57.6", "tokenizers==0.22.2", "huggingface_hub==0.36.2"
    )


def makers_file(path: str) -> Path:
    """A data file of llama-models or mistral-common."""
    return packages("makers", "--no-deps", "llama-models==0.3.0", "mistral-common==1.13.1") / path


def vocabulary(name: str) -> Path:
    """The tokenizer.json of one of REAL, DERIVED or WORDPIECE. pairsmith has no part in making it."""
    path = CACHE / "vocabularies" / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_text(_build(name), encoding="utf-8")
        partial.rename(path)
    return path


def _build(name: str) -> str:
    from huggingface_hub import hf_hub_download

    from pairsmith.spec import patterns

    if repository := (HUB | _BERT).get(name):
        return Path(hf_hub_download(repository, "tokenizer.json")).read_text(encoding="utf-8")
    if name in ("llama3", "llama4"):
        ranks = makers_file(f"llama_models/{name}/tokenizer.model").read_text()
        pattern = patterns.LLAMA3 if name == "llama3" else patterns.O200K
        return _from_ranks(ranks, pattern, ["<|begin_of_text|>", "<|end_of_text|>"])
    if name == "tekken":
        tekken = json.loads(makers_file("mistral_common/data/tekken_240911.json").read_bytes())
        ranks = "".join(f"{entry['token_bytes']} {entry['rank']}\n" for entry in tekken["vocab"][:130_072])
        return _from_ranks(ranks, tekken["config"]["pattern"], ["<s>", "</s>"])
    if name == "mistral":
        return _from_sentencepiece(makers_file("mistral_common/data/tokenizer.model.v1"))
    document = json.loads(vocabulary("mistral" if name == "mistral-legacy" else "llama3").read_bytes())
    if name == "mistral-legacy":  # as Llama 2 and Mistral 7B were first published
        steps = [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]
        document |= {"normalizer": {"type": "Sequence", "normalizers": steps}, "pre_tokenizer": None}
    else:
        chain = document["pre_tokenizer"]["pretokenizers"]
        chain[:1] = [chain[0] | {"pattern": {"Regex": regex}} for regex in (_CHAIN if name == "chain" else [_CUSTOM])]
        document["model"]["ignore_merges"] = False
    return json.dumps(document, ensure_ascii=False)


def _from_ranks(ranks: str, pattern: str, special: list[str]) -> str:
    from transformers.convert_slow_tokenizer import TikTokenConverter

    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "ranks").write_text(ranks)
        converter = TikTokenConverter(f"{scratch}/ranks", pattern=pattern, extra_special_tokens=special)
        return converter.converted().to_str()


def _from_sentencepiece(model: Path) -> str:
    from transformers import LlamaTokenizer

    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(model, f"{scratch}/tokenizer.model")
        return LlamaTokenizer.from_pretrained(scratch, add_bos_token=True).backend_tokenizer.to_str()
