"""Published vocabularies give the results of `tokenizers` 0.23.3."""

import functools
import random

import outside
import pytest
import tokenizers
from support import SUITE, random_text

NAMES = (*outside.REAL, *outside.DERIVED)


@pytest.fixture(scope="module")
def reference(real):
    return functools.cache(lambda name: tokenizers.Tokenizer.from_file(str(real(name))))


def awkward_texts():
    rng = random.Random(0)
    runs = [bit * length for bit in (" ", "a", "\n", "7", "中", "é", " a", "=") for length in (23, 130, 2100)]
    return [*SUITE.values(), *runs, *(random_text(rng) for _ in range(1000))]


@pytest.mark.parametrize("name", NAMES)
def test_ids(name, loaded, reference):
    texts, tok = awkward_texts(), loaded(name)
    wanted = [row.ids for row in reference(name).encode_batch_fast(texts)]
    assert tok.encode_batch(texts, unknown="drop").tolist() == wanted
    assert [tok.encode(text, unknown="drop") for text in texts] == wanted
