"""A Unigram vocabulary is read as `tokenizers` reads it, and written so that it is read the same again."""

import json
import pickle
import random
from pathlib import Path

import numpy as np
import outside
import pytest
import tokenizers
from documents import added
from msgspec.structs import replace
from support import seeds

import pairsmith
from pairsmith.errors import TokenizerFileError
from pairsmith.formats import tokenizer_json
from pairsmith.spec.components import AddedToken
from pairsmith.spec.models import Unigram
from pairsmith.spec.spec import Spec


def document(vocab, members='"unk_id": null'):
    return f'{{"version": "1.0", "model": {{{members}, "vocab": {vocab}}}}}'


def parsed(text):
    return tokenizer_json.parse(text.encode(), Path("t.json"))


def written(spec):
    return tokenizer_json.write(spec)["tokenizer.json"].decode()


def entries_in_tokenizers(text):
    return [tuple(entry) for entry in json.loads(tokenizers.Tokenizer.from_str(text).to_str())["model"]["vocab"]]


def random_number(rng):
    def digits(most):
        return "".join(rng.choices("0123456789", k=rng.randint(1, most)))

    usual = -rng.uniform(0, 20)
    odd = rng.choice(["", "-"]) + str(int(digits(24))) + rng.choice(["", "." + digits(30)])
    exponent = rng.choice(["", "", f"e-{rng.randint(0, 30)}", "E+3", "e0", "e-999"])
    return rng.choice([repr(usual), repr(float(np.float32(usual))), odd + exponent])


def test_any_number_is_read_as_tokenizers_reads_it_and_survives_saving():
    for seed in seeds(10):
        rng = random.Random(seed)
        text = document("[" + ", ".join(f'["t{at}", {random_number(rng)}]' for at in range(2000)) + "]")
        wanted, spec = entries_in_tokenizers(text), parsed(text)
        assert list(spec.model.scores.items()) == wanted, seed
        assert wanted != [tuple(entry) for entry in json.loads(text)["model"]["vocab"]]
        saved = written(spec)
        assert written(parsed(saved)) == saved, seed
        assert entries_in_tokenizers(saved) == wanted, seed


@pytest.mark.parametrize("name", outside.UNIGRAM)
def test_a_copy_has_the_digits_of_the_published_file(name, real, loaded):
    saved, original = json.loads(written(loaded(name).spec)), json.loads(real(name).read_bytes())
    assert saved["model"]["vocab"] == original["model"]["vocab"]
    assert saved["model"]["unk_id"] == original["model"]["unk_id"]


def test_a_pickled_tokenizer_keeps_its_library():
    model = Unigram.of({"<unk>": 0.0, "a": -1.0, "b": -1.0}, unk_token="<unk>", kinds={"b": "unused"})
    tok = pairsmith.Tokenizer(Spec(model=replace(model, library="sentencepiece")))
    assert pickle.loads(pickle.dumps(tok)).encode("ab") == [1, 0]


def test_a_repeated_text_keeps_its_entry_and_counts_for_added_tokens():
    content = json.loads(document('[["<unk>", 0], ["a", -30], ["b", -2], ["a", -1], ["c?", -3]]', '"unk_id": 0'))
    text = json.dumps(content | {"added_tokens": [added(5, "<s>")]})
    for version in (text, written(parsed(text))):
        theirs = tokenizers.Tokenizer.from_str(version)
        assert (
            pairsmith.Tokenizer(parsed(version)).encode("abc?c<s>") == theirs.encode("abc?c<s>").ids == [3, 2, 4, 0, 5]
        )
        assert entries_in_tokenizers(version) == entries_in_tokenizers(text)


def test_a_hole_before_an_added_token_gets_a_placeholder():
    spec = Spec(model=Unigram.of({"a": -1.0}), added_tokens=(AddedToken(2, "<s>"),)).with_pinned_ids({"<s>": 2})
    assert tokenizers.Tokenizer.from_str(written(spec)).encode("a<s>").ids == [0, 2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (document('[["a", "low"]]'), "got `str` - at `$.model.vocab[0][1]`"),
        (document('[["a", -1], ["b"]]'), "at `$.model.vocab[1]`"),
        (document('[["a", -1, 2]]'), "at `$.model.vocab[0]`"),
        (document('[["a", -1], 3]'), "at `$.model.vocab[1]`"),
        (document("[[]]"), "at `$.model.vocab[0]`"),
        (document('[["a", null]]'), "at `$.model.vocab[0][1]`"),
        (document('[["\\ud800", -1]]'), "line 1, column 64"),
        (document('{"a": 0}', '"type": "Unigram"'), "Expected `array`, got `object` - at `$.model.vocab`"),
        (document('[["a", -1], ["b", -1e31]]'), "`$.model.vocab[1]` is beyond the limit"),
        (document('[["a", 1e999999999999999999999]]'), "`$.model.vocab[0]` is beyond the limit"),
        (document('[["a", -1]]', '"unk_id": 1'), "`$.model.unk_id` is 1, but the vocabulary has only 1 token"),
        (document('[["a", -1]]', '"unk_id": -1'), "at `$.model.unk_id`"),
    ],
)
def test_a_fault_is_named_with_its_place(text, words):
    with pytest.raises(TokenizerFileError) as caught:
        parsed(text)
    assert words in str(caught.value)
