"""The compiled code in front of `encode` and `decode` cannot be told from a method."""

import inspect
import pickle

import pytest

import pairsmith


@pytest.mark.parametrize("name", ["encode", "decode"])
def test_it_takes_what_the_method_takes(name):
    def parameters(**options):
        signature = inspect.signature(getattr(pairsmith.Tokenizer, name), **options)
        return [(each.name, each.kind, each.default) for each in signature.parameters.values()]

    assert parameters(follow_wrapped=False) == parameters()
    assert ">>> " in inspect.getsource(getattr(pairsmith.Tokenizer, name))


def test_bound_methods_pickle(small):
    encode, decode = pickle.loads(pickle.dumps((small.encode, small.decode)))
    assert decode(ids=encode(text="Hello", template=False)) == "Hello"


def test_a_subclass_overrides_them(small):
    class Shouting(pairsmith.Tokenizer):
        def encode(self, text, *args):
            return super().encode(text.upper(), *args)

        def decode(self, ids):
            return super().decode(ids) + "!"

    tok = Shouting(small.spec)
    for _ in range(2):
        assert tok.decode(tok.encode("hello")) == "HELLO!"
        assert tok.count("hello") == small.count("HELLO")
