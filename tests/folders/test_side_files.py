"""Roles, added tokens and chat templates that only the files beside a tokenizer have."""

import outside
import pytest
from documents import write
from format_support import CLEAN, HELLO, TEXTS, ids_of, reference_ids

import pairsmith


@pytest.mark.parametrize("name", outside.HUB)
def test_a_hub_model_saves_with_its_ids_roles_and_chat_template(fetch, real, name, tmp_path):
    from transformers import AutoTokenizer

    expected = reference_ids(real(name))
    tok = pairsmith.load(outside.HUB[name])
    tok.save(tmp_path)
    original, saved = fetch(AutoTokenizer.from_pretrained, outside.HUB[name]), AutoTokenizer.from_pretrained(tmp_path)
    assert ids_of(tok) == expected == saved(TEXTS)["input_ids"]
    for setting in ("special_tokens_map", "chat_template", "model_max_length", "padding_side"):
        assert getattr(saved, setting) == getattr(original, setting)
    assert (len(saved), set(saved.all_special_tokens)) == (len(original), set(original.all_special_tokens))


@pytest.mark.parametrize("templates", ["{{ 'é' }}", {"default": "{{ 1 }}", "tool_use": "{{ 2 }}"}])
def test_a_folder_that_transformers_wrote(tmp_path, templates):
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    path = str(write(tmp_path / "t.json", CLEAN))
    original = PreTrainedTokenizerFast(
        tokenizer_file=path, eos_token="<|end|>", pad_token="<p>", chat_template=templates
    )
    original.save_pretrained(tmp_path / "theirs")
    pairsmith.load(tmp_path / "theirs").save(tmp_path / "ours")
    saved = AutoTokenizer.from_pretrained(tmp_path / "ours")
    assert (saved.chat_template, saved.eos_token_id, saved.pad_token_id) == (templates, 262, 263)


def test_tokens_and_roles_that_only_the_side_files_have(tmp_path):
    from transformers import AutoTokenizer

    write(tmp_path / "tokenizer.json", CLEAN)
    write(tmp_path / "special_tokens_map.json", {"eos_token": {"content": "<|end|>", "lstrip": False}})
    write(tmp_path / "added_tokens.json", {"<tool>": 263})
    write(tmp_path / "tokenizer_config.json", {"eos_token": "a", "model_max_length": float("inf")})
    tok = pairsmith.load(tmp_path)
    assert tok.encode("a<tool>") == AutoTokenizer.from_pretrained(tmp_path).encode("a<tool>") == [97, 263]
    assert tok.roles == {"eos_token": "<|end|>"}


def test_an_unrelated_config_json_does_not_stop_loading(tmp_path):
    write(tmp_path / "config.json", "// settings")
    with pytest.warns(pairsmith.PairsmithWarning, match="config.json"):
        assert pairsmith.load(write(tmp_path / "tokenizer.json", CLEAN)).encode("hello world<|end|>") == HELLO
