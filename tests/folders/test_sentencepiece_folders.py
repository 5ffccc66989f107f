"""Folders of Unigram and SentencePiece-style models, with a tokenizer.json and with only the slow files."""

import shutil
import warnings

import outside
import pytest
from documents import write
from format_support import refusal
from sentencepiece_support import warnings_of
from support import SUITE, run_with
from transformers import AutoTokenizer

import pairsmith

TEXTS = [*SUITE["en"].splitlines(), *SUITE["de"].splitlines(), "a <mask> b</s> c <extra_id_7> en_XX 𓀀", "zorp"]
IN_TRANSFORMERS_4 = """
import transformers
found = []
for folder, name in data[1]:
    slow = getattr(transformers, name).from_pretrained(folder)
    found.append([slow(data[0])["input_ids"], slow("a", "b")["input_ids"]])
print(json.dumps(found))
"""
NLLB_LANGUAGES = {
    "added_tokens_decoder": {
        "32001": {"content": "eng_Latn", "special": True},
        "32002": {"content": "<mask>", "special": True},
    }
}
SLOW = {
    "T5Tokenizer": ("t5", "spiece.model", {}),
    "XLMRobertaTokenizer": ("xlm-r", "sentencepiece.bpe.model", {}),
    "MBartTokenizer": ("llama2", "sentencepiece.bpe.model", {"src_lang": "de_DE"}),
    "MBart50Tokenizer": ("llama2", "sentencepiece.bpe.model", {}),
    "NllbTokenizer": ("llama2", "sentencepiece.bpe.model", NLLB_LANGUAGES),
    "CamembertTokenizer": ("llama2", "sentencepiece.bpe.model", {}),
    "LlamaTokenizer": ("llama2", "tokenizer.model", {"legacy": False, "add_eos_token": True}),
    "GemmaTokenizer": (
        "gemma3",
        "tokenizer.model",
        {"added_tokens_decoder": {"138": {"content": "▁▁", "normalized": False}}},
    ),
}


def slow_folder(fetch, folder, name, **more):
    model, file, config = SLOW[name]
    write(folder / "tokenizer_config.json", {"tokenizer_class": name} | config | more)
    shutil.copy(fetch(outside.sentencepiece_model, model), folder / file)
    return folder


def test_each_class_gives_the_ids_of_its_slow_form_in_transformers_4(tmp_path, fetch):
    folders = [(str(slow_folder(fetch, tmp_path / name, name)), name) for name in SLOW]
    # With BPE, a space beside an added token shows, and the slow classes differ on whether they keep it.
    texts = [*TEXTS[:-2], "zorp  𓀀", "a</s>b"]
    found = run_with(fetch(outside.transformers_4), IN_TRANSFORMERS_4, [texts, folders])
    for (folder, name), (rows, pair) in zip(folders, found, strict=True):
        tok = pairsmith.load(folder)
        assert tok.encode_batch(texts).tolist() == rows, name
        assert tok.model_inputs("a", "b").ids == pair, name


@pytest.mark.parametrize(("name", "model"), [("T5Tokenizer", "t5"), ("XLMRobertaTokenizer", "xlm-r")])
def test_the_slow_files_give_the_ids_of_the_published_tokenizer_json(tmp_path, fetch, loaded, name, model):
    tok = pairsmith.load(slow_folder(fetch, tmp_path, name))
    assert tok.vocab == loaded(model).vocab and tok.special_tokens == loaded(model).special_tokens
    assert tok.encode_batch(TEXTS).tolist() == loaded(model).encode_batch(TEXTS).tolist()


def test_the_tokens_after_the_files_own(tmp_path, fetch):
    def ids(name, *tokens, **config):
        folder = slow_folder(fetch, tmp_path / f"{name}{len(config)}", name, **config)
        return list(map(pairsmith.load(folder).token_to_id, tokens))

    assert ids("MBartTokenizer", "ar_AR", "zh_CN", "<mask>") == [32001, 32025, 32026]
    assert ids("CamembertTokenizer", "<unk>", "<s>", "</s>", "<mask>") == [3, 5, 6, 32004]
    assert ids("NllbTokenizer", "ace_Arab", "eng_Latn", "<mask>", added_tokens_decoder={}) == [32001, 32047, 32203]
    assert ids("T5Tokenizer", "<extra_id_0>", "<extra_id_3>", extra_ids=3) == [32002, None]
    after_a_gap = {"32010": {"content": "<|user|>", "special": True}}
    assert ids("LlamaTokenizer", "<|user|>", added_tokens_decoder=after_a_gap) == [32010]


def test_the_file_itself_gives_the_ids_of_sentencepiece_and_says_that_the_model_has_others(tmp_path, fetch):
    path = slow_folder(fetch, tmp_path, "MBartTokenizer") / "sentencepiece.bpe.model"
    assert "For the model's, load the folder" in warnings_of(pairsmith.load, path)
    with warnings.catch_warnings(action="ignore"):
        assert pairsmith.load(path).encode("Hello")[0] + 1 == pairsmith.load(tmp_path).encode("Hello")[0]


def test_a_class_that_is_not_known_to_leave_the_file_alone_is_refused(tmp_path, fetch):
    slow_folder(fetch, tmp_path, "T5Tokenizer", tokenizer_class="PegasusTokenizer")
    assert "PegasusTokenizer, may change the text or the ids" in refusal(tmp_path)


@pytest.mark.parametrize("name", ["T5Tokenizer", "LlamaTokenizer", "MBartTokenizer"])
def test_a_copy_of_the_slow_files_gives_their_ids_in_transformers(tmp_path, fetch, name):
    tok = pairsmith.load(slow_folder(fetch, tmp_path / "slow", name))
    warnings_of(tok.save, tmp_path / "copy")
    assert AutoTokenizer.from_pretrained(tmp_path / "copy")(TEXTS)["input_ids"] == tok.encode_batch(TEXTS).tolist()


def test_a_published_folder_and_its_copy_are_as_in_transformers(tmp_path, fetch):
    name = "google-t5/t5-small"
    tok, theirs = fetch(pairsmith.load, name), AutoTokenizer.from_pretrained(name)
    assert tok.roles == {role: text for role, text in theirs.special_tokens_map.items() if role.endswith("_token")}
    assert tok.encode_batch(TEXTS).tolist() == theirs(TEXTS)["input_ids"]
    assert not [finding for finding in pairsmith.check(tok).findings if finding.code == "transformers-swaps-pattern"]
    tok.save(tmp_path)
    copy = AutoTokenizer.from_pretrained(tmp_path)
    assert (type(copy), copy(TEXTS)["input_ids"]) == (type(theirs), theirs(TEXTS)["input_ids"])


def test_saving_over_the_tokenizer_of_a_model_says_if_its_ids_change(tmp_path, small, loaded):
    write(tmp_path / "config.json", {"model_type": "gpt2"})
    small.save(tmp_path)
    assert "stays as it is" in warnings_of(loaded("t5").save, tmp_path, force=True)
    assert "stays as it is" not in warnings_of(loaded("t5").save, tmp_path, force=True)
    assert "stays as it is" in warnings_of(small.save, tmp_path, force=True)
