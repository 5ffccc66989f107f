import pytest
from support import SUITE

import pairsmith

pytestmark = pytest.mark.filterwarnings("ignore:.*llama.cpp")


def straddling(tok, text):
    """The tokens that are neither whole characters nor inside one."""
    found, at, data = [], 0, text.encode()
    starts = {at for at, byte in enumerate(data) if byte & 0xC0 != 0x80} | {len(data)}
    for token in (tok.decode_bytes([id_]) for id_ in tok.encode(text)):
        if not {at, at + len(token)} <= starts and starts & set(range(at + 1, at + len(token))):
            found.append(token)
        at += len(token)
    return found


@pytest.mark.parametrize("options", [{}, {"superwords": True}])
def test_no_token_mixes_part_of_a_character_with_another(small, options):
    text = "".join(SUITE.values()) + " 🙂🙃𝒜" * 20
    tok = pairsmith.train(texts=[text], vocab_size=2000, whole_characters=True, **options)
    assert straddling(small, text)
    assert not straddling(tok, text)
    assert tok.vocab_size == 2000
    assert tok.count("🙂") == tok.count("ה") == 1


def test_ascii_text_trains_as_without_it():
    texts = [SUITE["python"].encode("ascii", "ignore")]
    assert pairsmith.train(texts=texts, vocab_size=400, whole_characters=True).vocab == (
        pairsmith.train(texts=texts, vocab_size=400).vocab
    )


def test_extend_keeps_to_it_too():
    english = pairsmith.train(texts=[SUITE["en"]], vocab_size=400)
    assert straddling(pairsmith.extend(english, texts=[SUITE["he"]], add=100), SUITE["he"])
    assert not straddling(pairsmith.extend(english, texts=[SUITE["he"]], add=100, whole_characters=True), SUITE["he"])
