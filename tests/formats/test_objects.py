"""The tokenizers of other libraries in place of a path, and OpenAI's encodings by their names."""

import sys
from pathlib import Path

import outside
import pytest
import tiktoken
import tiktoken.load
import tokenizers
from documents import document, write
from format_support import TEXTS, refusal
from support import run_with
from transformers import AutoTokenizer

import pairsmith
from pairsmith.formats import locating


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5"])
def test_a_tokenizer_of_tokenizers_with_what_was_added_to_it(real, name):
    theirs = tokenizers.Tokenizer.from_file(str(real(name)))
    theirs.add_tokens(["zorp"])
    texts = ["a zorp", *TEXTS[:23]]
    assert pairsmith.load(theirs).encode_batch(texts).tolist() == [row.ids for row in theirs.encode_batch(texts)]


@pytest.mark.parametrize("name", ["google-t5/t5-small", "FacebookAI/roberta-base", outside.HUB["smollm2"]])
def test_a_tokenizer_of_transformers_with_its_settings(tmp_path, fetch, name):
    theirs = fetch(AutoTokenizer.from_pretrained, name)
    theirs.add_special_tokens({"pad_token": "<|my pad|>"})
    theirs.padding_side = "left"
    theirs(["a", "b c d e f g"], padding=True, truncation=True, max_length=4)  # its backend keeps these
    ours, texts = pairsmith.load(theirs), ["a<|my pad|>b", *TEXTS[:23]]
    assert ours.encode_batch(texts, unknown="drop").tolist() == theirs(texts)["input_ids"]
    assert ours.model_inputs_batch(texts[:3], padding=True).ids.tolist() == theirs(texts[:3], padding=True)["input_ids"]
    assert (ours.name, ours.roles["eos_token"]) == (name, theirs.eos_token)
    ours.save(tmp_path)
    copy = AutoTokenizer.from_pretrained(tmp_path)
    assert (copy.chat_template, copy.pad_token_id) == (theirs.chat_template, theirs.pad_token_id)
    assert copy(texts)["input_ids"] == theirs(texts)["input_ids"]


def test_the_slow_and_fast_tokenizers_of_transformers_4(fetch):
    script = """
sys.path.insert(0, data["source"])
import pairsmith, transformers
found = []
for theirs in (transformers.BertTokenizer(data["bert"]), transformers.BertTokenizerFast(data["bert"]),
               transformers.T5Tokenizer(data["t5"], legacy=True)):
    theirs.add_special_tokens({"additional_special_tokens": ["<mine>"]})
    found.append([pairsmith.load(theirs).encode(data["text"]), theirs(data["text"])["input_ids"]])
print(json.dumps(found))
"""
    data = {
        "source": str(Path(pairsmith.__file__).parents[1]),
        "bert": str(fetch(outside.hub_file, "bert", "vocab.txt")),
        "t5": str(fetch(outside.sentencepiece_model, "t5")),
        "text": "Héllo <mine> World",
    }
    for ours, theirs in run_with(fetch(outside.transformers_4), script, data):
        assert ours == theirs


def test_every_function_takes_one(tmp_path, real):
    theirs = tokenizers.Tokenizer.from_file(str(real("gpt2")))
    corpus = write(tmp_path / "corpus.txt", "zorp blip zorp blip " * 50)
    assert pairsmith.check(theirs).ok
    assert pairsmith.export(theirs, "tiktoken", tmp_path / "out.tiktoken").files
    assert pairsmith.evaluate([theirs], {"en": ["a b"]}, baseline=theirs)
    pairsmith.pack(theirs, corpus, tmp_path / "shards", format="raw")
    pairsmith.tally(corpus, tmp_path / "out.tally", tokenizer=theirs)
    assert pairsmith.extend(theirs, corpus, add=1).vocab_size == 50258
    assert pairsmith.prune(theirs, corpus, vocab_size=300).vocab_size <= 300


def test_what_cannot_be_taken_is_refused(real, small):
    assert "expected a path, or a tokenizer of pairsmith" in refusal(5)
    assert pairsmith.load(small) is small
    assert "loaded already" in refusal(small, preset="gpt2")
    theirs = tokenizers.Tokenizer.from_file(str(real("gpt2")))
    assert "stores its own pattern" in refusal(theirs, preset="gpt2")
    assert "are for hub names" in refusal(theirs, revision="main")
    theirs.decoder = tokenizers.decoders.Decoder.custom(object())
    assert "a part in Python" in refusal(theirs)


@pytest.fixture
def without_downloads(monkeypatch, fetch):
    """tiktoken gets GPT-2's ranks for each file that it would fetch."""
    ranks = fetch(outside.ranks, "gpt2").read_bytes()
    monkeypatch.setattr(tiktoken.registry, "ENCODINGS", {})
    monkeypatch.setattr(tiktoken.load, "read_file_cached", lambda *arguments: ranks)


@pytest.mark.parametrize("name", ["r50k_base", "cl100k_base", "o200k_harmony"])
def test_an_encoding_by_its_name_or_as_an_object(without_downloads, name):
    theirs = tiktoken.get_encoding(name)
    texts = [*TEXTS, "<|endofprompt|><|start|>"]
    for source in (name, theirs):
        tok = pairsmith.load(source)
        assert tok.name == name
        assert tok.encode_batch(texts).tolist() == theirs.encode_batch(texts, allowed_special="all")


def test_the_names_are_tiktokens_and_a_folder_comes_first(without_downloads, tmp_path, monkeypatch, cli):
    assert set(locating.ENCODING_NAMES) == set(tiktoken.list_encoding_names())
    monkeypatch.chdir(tmp_path)
    assert cli("encode", "r50k_base", "Hello world").out == "[15496, 995]\n"
    assert cli("check", "r50k_base").status == 0
    write(tmp_path / "r50k_base/tokenizer.json", document())
    assert pairsmith.load("r50k_base").vocab_size < 300


def test_a_name_without_tiktoken_or_without_its_download(without_downloads, monkeypatch):
    def fail(*arguments):
        raise ConnectionError("no route")

    monkeypatch.setattr(tiktoken.load, "read_file_cached", fail)
    assert refusal("o200k_base") == "tiktoken could not fetch the encoding o200k_base: no route"
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    assert "pip install 'pairsmith[tiktoken]'" in refusal("o200k_base")
