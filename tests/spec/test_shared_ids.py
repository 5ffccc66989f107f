"""An added token may not have an id that the model gives for other text, however the vocabulary marks that."""

import pytest
from documents import added, document, write
from generated_folders import SHAPES

import pairsmith


def spelled(vocab, model, **steps):
    return {"version": "1.0", "model": {"vocab": {text: id_ for id_, text in enumerate(vocab)}, **model}, **steps}


WORDS = {"pre_tokenizer": {"type": "Whitespace"}}
CASES = {
    "▁a": spelled(["▁", "a", "▁a"], {"type": "BPE", "merges": ["▁ a"]}, **SHAPES["LlamaTokenizer"]),
    "▁": spelled(["▁", "a"], {"type": "BPE", "merges": []}, **SHAPES["GemmaTokenizer"]),
    "##ing": spelled(["[UNK]", "go", "##ing"], {"type": "WordPiece"}, **WORDS),
    "##é": spelled(["a", "##é"], {"type": "BPE", "merges": [], "continuing_subword_prefix": "##"}, **WORDS),
    "ab</w>": spelled(
        ["a", "b</w>", "ab</w>"], {"type": "BPE", "merges": ["a b</w>"], "end_of_word_suffix": "</w>"}, **WORDS
    ),
}


def codes(path):
    return {finding.code for finding in pairsmith.check(path).findings}


@pytest.mark.parametrize("text", CASES)
def test_such_a_token_is_refused_or_reported(tmp_path, text):
    content = CASES[text]
    with pytest.raises(pairsmith.PairsmithError, match="cannot be a special or added token"):
        pairsmith.load(write(tmp_path / "sound.json", content)).with_special_tokens([text])
    id_ = content["model"]["vocab"][text]
    path = write(tmp_path / "t.json", content | {"added_tokens": [added(id_, text)]})
    with pytest.warns(pairsmith.PairsmithWarning, match="would share an id"):
        tok = pairsmith.load(path)
    assert tok.decode([0, id_, 0], skip_special=True) == tok.decode([0, id_, 0])
    assert "ambiguous-tokens" in codes(path)


@pytest.mark.filterwarnings("error")
def test_gemmas_runs_and_code_llamas_control_tokens_are_sound(tmp_path):
    content = document(("▁ ▁", "▁ <", "▁< P", "▁<P >"), list("▁<P>"), **SHAPES["GemmaTokenizer"])
    ids = content["model"]["vocab"]
    content["added_tokens"] = [added(ids["▁▁"], "▁▁", special=False), added(ids["▁<P>"], "▁<P>")]
    tok = pairsmith.load(write(tmp_path / "t.json", content))
    assert list(tok.special_tokens) == ["▁<P>"] and "ambiguous-tokens" not in codes(tmp_path / "t.json")
    with pytest.raises(pairsmith.PairsmithError, match="cannot be a special or added token"):
        tok.with_special_tokens(["▁▁"])
