"""Decoding gives the text of `tokenizers` 0.23.3, whole and streamed."""

import numpy as np
import pytest
from generated import Case, ours, outcome, seeds

from pairsmith.errors import DecodeError
from pairsmith.spec import alphabet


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
        assert tok.decode(ids, skip) == tok.decode(np.array(ids, int), skip) == wanted, ids
        if "\ufffd" not in wanted:
            assert tok.decode_bytes(iter(ids), skip) == wanted.encode(), ids
            try:
                assert streamed(tok, ids, skip) == wanted, ids
            except DecodeError:
                assert any(not wanted.startswith(tok.decode(ids[:end], skip)) for end in range(len(ids))), ids
