"""BPE by scores in its plainest form. It is slow, and is here to be read and to be compared with."""

from itertools import pairwise

from pairsmith.spec import alphabet
from pairsmith.spec.models import ScoredBPE


def segment(model: ScoredBPE, piece: str) -> list[str]:
    """Start from characters, and join the two neighbours that spell the token of highest score, until none do.

    >>> scores = {"b": -3.0, "c": -3.0, "ab": -1.0, "bc": -1.0}
    >>> vocab = {token: id_ for id_, token in enumerate(["<unk>", *scores])}
    >>> model = ScoredBPE(vocab=vocab, merges=[], unk_token="<unk>", scores=scores, obstacle="")
    >>> segment(model, "abc")
    ['ab', 'c']

    Of equal scores the leftmost wins, and `a` can be a part although it is no token.
    """
    symbols = [[character] for character in piece]  # each as the tokens that it will give
    while True:
        texts = ["".join(left + right) for left, right in pairwise(symbols)]
        possible = [(-model.scores[text], at) for at, text in enumerate(texts) if text in model.scores]
        if not possible:
            return _spelled(model, [token for symbol in symbols for token in symbol])
        _, at = min(possible)
        joined = symbols[at] + symbols[at + 1] if texts[at] in model.unused else [texts[at]]
        symbols[at : at + 2] = [joined]


def _spelled(model: ScoredBPE, parts: list[str]) -> list[str]:
    """A character that is no token is spelled in bytes, or a run of such becomes one unknown token."""
    tokens: list[str] = []
    for part in parts:
        if part in model.scores and part not in model.unused:
            tokens.append(part)
        elif model.byte_fallback:
            tokens += map(alphabet.fallback_token, part.encode())
        elif model.unk_token is not None and tokens[-1:] != [model.unk_token]:
            tokens.append(model.unk_token)
    return tokens
