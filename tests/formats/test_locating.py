"""Which names are sent to the hub."""

import pytest
from documents import write
from format_support import CLEAN, refusal

import pairsmith
from pairsmith.folders import hub


@pytest.mark.parametrize(
    "source",
    ["", "llama", "./me/tok", "me/tok/", "/me/tok", "a/b/c", "~nobody/x", "me/tokenizer.json",
     "out/tok", "Models/x", "runs2/x", "mine/other", "mien/llama", "mine2/llama", "a\0b"],
)  # fmt: skip
def test_a_mistyped_path_never_goes_to_the_hub(tmp_path, monkeypatch, source):
    write(tmp_path / "mine/llama/tokenizer.json", CLEAN)
    write(tmp_path / "tokenizer.json", CLEAN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "download", pytest.fail)
    assert ("no such file" if source else "empty") in refusal(source)


def test_a_copy_named_after_a_model_does_not_hide_it(tmp_path, monkeypatch):
    copy = write(tmp_path / "models/gpt2/tokenizer.json", CLEAN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "download", lambda *arguments: copy.parent)
    assert pairsmith.load("openai-community/gpt2").name == "openai-community/gpt2"
    assert "Did you mean models/gpt2? For the Hugging Face hub, write hf://modles/gpt2" in refusal("modles/gpt2")
    assert pairsmith.load("hf://modles/gpt2").name == "modles/gpt2"
