"""What is particular to WordPiece. The tests of encoding compare it with `tokenizers` as they do BPE."""

import json
import pickle

import pytest
import tokenizers
from generated import ours, part

import pairsmith
from pairsmith.errors import EncodeError, UsageError

VOCAB = {token: id_ for id_, token in enumerate(["[UNK]", "[CLS]", "un", "##do", "do", "[", "##CLS]", "é", "##é"])}


def document(vocab=VOCAB, **settings):
    special = {"id": vocab["[CLS]"], "content": "[CLS]", "special": True}
    model = part("WordPiece", unk_token="[UNK]", continuing_subword_prefix="##", vocab=vocab, **settings)
    return {"added_tokens": [special], "pre_tokenizer": part("WhitespaceSplit"), "model": model}


def tokens(tok, text, **options):
    return [tok.id_to_token(id_) for id_ in tok.encode(text, **options)]


def test_one_dead_end_makes_a_long_word_unknown():
    """BPE's encoder cuts a long piece where nothing joins, which would keep the start of this one."""
    tok = ours(document())
    assert tokens(tok, "un" + "do" * 20) == ["un", *["##do"] * 20]
    assert tokens(tok, "un" + "do" * 20 + "x undo") == ["[UNK]", "un", "##do"]


def test_the_limit_on_a_word_counts_characters():
    tok = ours(document(max_input_chars_per_word=3))
    assert tokens(tok, "ééé éééé") == ["é", "##é", "##é", "[UNK]"]


def test_a_strangers_text_does_not_become_a_control_token():
    tok = ours(document())
    assert tokens(tok, "[CLS]") == ["[CLS]"]
    assert tokens(tok, "[CLS]", special="text") == ["[", "##CLS]"]


def test_without_an_unknown_token_a_word_is_not_lost_silently():
    tok = ours(document({"un": 0, "[CLS]": 1}))
    with pytest.raises(EncodeError, match=r"the word that starts with 'u' .* at character 3"):
        tok.encode("un unx")
    batch = tok.encode_batch(["un unx"], unknown="drop")
    assert (batch.tolist(), batch.lost) == ([[0]], 3)


def test_unknown_words_are_counted(tmp_path):
    (tmp_path / "a.txt").write_text("undo what undo éx", encoding="utf-8")
    with pytest.warns(pairsmith.PairsmithWarning, match="2 of 6 tokens .* in place of 6 symbols"):
        assert ours(document()).count_files(tmp_path)["unknown_tokens"] == 2


def test_dropout_is_refused_by_name():
    with pytest.raises(UsageError, match="a WordPiece tokenizer has none"):
        ours(document()).encode("undo", dropout=0.1)


def test_a_copy_is_the_same_tokenizer(real, loaded, tmp_path):
    loaded("bert").save(tmp_path)
    saved, original = (
        tokenizers.Tokenizer.from_file(str(path)) for path in (tmp_path / "tokenizer.json", real("bert"))
    )
    assert json.loads(saved.to_str()) == json.loads(original.to_str())
    assert pickle.loads(pickle.dumps(loaded("bert"))).encode("Hello, world") == original.encode("Hello, world").ids
