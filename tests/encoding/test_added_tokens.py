"""An added token whose text is how the vocabulary spells other bytes never changes or deletes text."""

import random

import pytest
from documents import added, document, write
from support import SUITE

import pairsmith
from pairsmith.errors import UsageError
from pairsmith.spec.alphabet import SYMBOLS, fallback_token

FALLBACK = [fallback_token(byte) for byte in range(256)]


def with_fallback(**parts):
    decoder = {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]}
    model = {"byte_fallback": True}
    return document(["a b"], [*FALLBACK, "a", "b"], model=model, pre_tokenizer=None, decoder=decoder, **parts)


@pytest.mark.parametrize(("name", "text"), [("gpt2", "§"), ("gpt2", "č"), ("gpt2", "Ġthe"), ("mistral", "<0x0A>")])
def test_such_a_special_token_is_refused(loaded, name, text):
    with pytest.raises(UsageError, match="cannot be a special or added token"):
        loaded(name).with_special_tokens(["<fine>", text])


def test_any_special_token_that_is_taken_leaves_all_text_whole(loaded):
    gpt2, rng, taken = loaded("gpt2"), random.Random(0), []
    for text in ["<§>", "§§§", "café", *rng.sample(SYMBOLS, 20), *rng.sample(sorted(gpt2.vocab), 100)]:
        try:
            gpt2.with_special_tokens([text])
            taken.append(text)
        except UsageError:
            assert not text.isascii()
    tok, texts = gpt2.with_special_tokens(taken), [*SUITE.values(), "大".join(taken)]
    assert 10 < len(taken) < 100 and tok.decode_batch(tok.encode_batch(texts)) == texts


@pytest.mark.parametrize("special", [True, False])
@pytest.mark.parametrize("text", ["č", "§", "Ġw"])
def test_a_file_with_one_keeps_all_text_and_has_an_error(tmp_path, text, special):
    content = document()
    id_ = content["model"]["vocab"][text]
    content["added_tokens"].append(added(id_, text, special=special))
    path = write(tmp_path / "t.json", content)
    with pytest.warns(pairsmith.PairsmithWarning, match="share an id"):
        tok = pairsmith.load(path)
    sample = "čaj\r\n大 § Ġw w"
    assert tok.decode(tok.encode(sample)) == tok.decode(tok.encode(sample), skip_special=True) == sample
    report = pairsmith.check(path, fix=True, output=tmp_path / "fixed")
    assert [(finding.code, finding.ids) for finding in report.errors] == [("ambiguous-tokens", [id_])]
    assert report.repair.remaining == [] and pairsmith.load(tmp_path / "fixed").vocab == tok.vocab


@pytest.mark.parametrize("in_vocabulary", [True, False])
def test_the_symbol_of_a_byte_that_no_text_holds_can_be_an_added_token(tmp_path, in_vocabulary):
    content = document(symbols=SYMBOLS if in_vocabulary else SYMBOLS.replace("ü", ""))
    content["added_tokens"] = [added(content["model"]["vocab"].get("ü", 261), "ü", special=False)]
    tok = pairsmith.load(write(tmp_path / "t.json", content))
    assert len(tok.encode("ü")) == 1 and tok.decode(tok.encode("für")) == "für"


def test_fallback_bytes_flagged_special_are_text(tmp_path):
    flagged = [added(id_, text) for id_, text in enumerate(FALLBACK)]
    path = write(tmp_path / "t.json", with_fallback(added_tokens=[*flagged, added(259, "<s>")]))
    with pytest.warns(pairsmith.PairsmithWarning, match="255 more"):
        tok = pairsmith.load(path)
    assert tok.decode(tok.encode("<s>ab\n€<0x41>"), skip_special=True) == "ab\n€<0x41>"
    assert [finding.code for finding in pairsmith.check(path).errors] == ["ambiguous-tokens"]
