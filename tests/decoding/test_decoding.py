"""Decoding gives the text of `tokenizers` 0.23.3, whole and streamed."""

import numpy as np
import pytest
from generated import Case, ours, outcome, part, replace, seeds

from pairsmith.errors import DecodeError
from pairsmith.spec import alphabet
from pairsmith.spec.components import ByteFallback, flatten


def rows_of(case, tok):
    """Ids of texts, and ids at random; none that docs/differences.md lists as garbled there."""
    garbled = {
        token.id
        for token in tok.spec.added
        if tok.spec.byte_level and alphabet.to_bytes(text := tok.decoder.tokens[token.id]) not in (None, text.encode())
    }
    rows = [tok.encode(case.text(), unknown="drop") for _ in range(10)]
    rows += [case.rng.choices(range(tok.vocab_size), k=case.rng.randint(0, 30)) for _ in range(10)]
    return [[id_ for id_ in row if id_ not in garbled and id_ < tok.vocab_size] for row in rows]


def streamed(tok, ids, skip_special=False):
    stream = tok.decode_stream(skip_special)
    return "".join(map(stream.step, ids)) + stream.flush()


@pytest.mark.parametrize("seed", seeds(200))
def test_generated_decoders(seed):
    case = Case.comparable(f"decode {seed}")
    tok = ours(case.document)
    for ids in rows_of(case, tok):
        skip = case.chance() and not (tok.spec.normalizer and any(token.normalized for token in tok.spec.added))
        if (wanted := outcome(case.theirs.decode, ids, skip)) is None:
            continue
        text = tok.decode(ids, skip)
        assert tok.decode(np.array(ids, int), skip) == text
        if "\ufffd" in wanted and ByteFallback() in flatten(tok.spec.decoder):
            assert "\ufffd" in text, ids  # `tokenizers` also gives up the whole characters beside a broken one
            continue
        assert text == wanted, ids
        if "\ufffd" not in wanted:
            assert tok.decode_bytes(iter(ids), skip) == wanted.encode(), ids
            try:
                assert streamed(tok, ids, skip) == wanted, ids
            except DecodeError:
                assert any(not wanted.startswith(tok.decode(ids[:end], skip)) for end in range(len(ids))), ids


def with_decoders(tokens, *decoders):
    model = part("BPE", vocab={token: id_ for id_, token in enumerate(tokens)}, merges=[])
    return ours({"decoder": part("Sequence", decoders=decoders), "model": model})


def test_a_stream_waits_for_fallback_bytes_that_no_fuse_follows():
    tok = with_decoders(["<0xC3>", "<0xA9>", "▁a"], part("ByteFallback"), part("Metaspace", replacement="▁"))
    assert streamed(tok, [2, 0, 1] * 20) == tok.decode([2, 0, 1] * 20) == " ".join(["aé"] * 20)


def test_a_stream_refuses_to_take_text_back():
    with pytest.raises(DecodeError, match="rewrites text"):
        streamed(with_decoders("ab", part("Fuse"), replace("ab", "c")), [0, 1])


@pytest.mark.parametrize("name", ["gpt2", "mistral"])
def test_part_of_a_character_is_kept_as_bytes_held_back_and_flushed(name, loaded):
    tok = loaded(name)
    ids, stream = tok.encode("ꙮ", template=False)[:-1], tok.decode_stream()
    assert tok.decode_bytes(ids) == "ꙮ".encode()[:-1]
    assert (stream.step(ids), stream.flush(), stream.step(tok.encode("a", template=False))) == ("", "\ufffd", "a")


def test_whole_characters_stay_beside_fallback_bytes_that_end_inside_one(loaded):
    tok = loaded("mistral")
    ids = tok.encode("a\nꙮꙮ", template=False)[:-1]
    assert tok.decode(ids) == streamed(tok, ids) == "a\nꙮ\ufffd"
    tok = with_decoders(["<0xC3>", "<0xA9>", "▁a"], part("ByteFallback"), part("Metaspace", replacement="▁"))
    assert tok.decode([0, 1, 0, 2]) == streamed(tok, [0, 1, 0, 2]) == "é\ufffd a"
