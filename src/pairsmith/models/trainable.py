"""What `train` must know of each algorithm before there is a model: its defaults, its limits, and its empty model."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec import Struct

from pairsmith.spec.models import BPE, Model, Unigram, WordPiece

_LONGEST_WORD = 1000
"""Ten times BERT's limit. The time that `tokenizers` takes for a word grows as the cube of its length."""
_ANY_LENGTH = 2**31 - 1


class Outset(Struct, frozen=True, kw_only=True):
    """What a model starts with."""

    vocab: dict[str, int]
    unk_token: str | None = None
    byte_fallback: bool = False
    drops_spaces: bool = False
    """The pieces do not show where a word starts."""
    dropout: float | None = None


class Trainable(NamedTuple):
    untrained: Callable[[Outset], Model]
    """A model that has learned nothing. Its type decides which algorithm trains it."""
    preset: str
    """The default."""
    refused: Mapping[str, str] = {}
    """The options that have no meaning for it, each with the reason."""
    always_needs_unknown_token: bool = False


def _bpe(outset: Outset) -> BPE:
    return BPE(
        vocab=outset.vocab,
        merges=[],
        unk_token=outset.unk_token,
        byte_fallback=outset.byte_fallback,
        fuse_unk=outset.byte_fallback,
        dropout=outset.dropout,
    )


def _unigram(outset: Outset) -> Unigram:
    scores = dict.fromkeys(outset.vocab, 0.0)
    return Unigram(vocab=outset.vocab, scores=scores, unk_token=outset.unk_token, byte_fallback=outset.byte_fallback)


def _wordpiece(outset: Outset) -> WordPiece:
    """Where the pieces keep their spaces, no token needs a prefix, and no word is given up for its length."""
    assert outset.unk_token is not None
    return WordPiece(
        vocab=outset.vocab,
        unk_token=outset.unk_token,
        continuing_subword_prefix="##" if outset.drops_spaces else "",
        max_input_chars_per_word=_LONGEST_WORD if outset.drops_spaces else _ANY_LENGTH,
    )


_NO_MERGES = "it has no merges to skip"
TRAINABLE = {
    "bpe": Trainable(_bpe, "multilingual"),
    "unigram": Trainable(
        _unigram,
        "characters",
        {"bpe_dropout": _NO_MERGES, "fair": "it chooses its tokens all at once, not one for a language at a time"},
    ),
    "wordpiece": Trainable(
        _wordpiece,
        "bert",
        {"bpe_dropout": _NO_MERGES, "superwords": "one unknown character would lose a whole run of words"},
        always_needs_unknown_token=True,
    ),
}


def untrained_model(algorithm: str = "bpe", outset: Outset | None = None) -> Model:
    return TRAINABLE[algorithm].untrained(outset or Outset(vocab={}))
