"""WordLevel in its plainest form. It is slow, and is here to be read and to be compared with."""

import re
from itertools import groupby

from pairsmith.spec.models import WordLevel


def segment(model: WordLevel, piece: str) -> list[str]:
    """Look each unit up. A run of units that have no token is spelled in bytes, or is one unknown token.

    >>> vocab = {"<unk>": 0, "▁a": 1}
    >>> segment(WordLevel(vocab=vocab, unk_token="<unk>"), "▁a▁big▁cat")
    ['<unk>']
    >>> segment(WordLevel(vocab=vocab, unk_token="<unk>", unit="word"), "▁a▁big▁cat")
    ['▁a', '<unk>']
    """
    byte_tokens = model.byte_tokens()
    tokens: list[str] = []
    for are_known, units in groupby(units_of(model, piece), lambda unit: unit in model.vocab and model.can_match(unit)):
        if are_known:
            tokens += units
        elif byte_tokens:
            tokens += [byte_tokens[byte] for byte in "".join(units).encode()]
        elif model.unk_token in model.vocab:
            tokens.append(model.unk_token)
    return tokens


def units_of(model: WordLevel, piece: str) -> list[str]:
    if model.unit == "piece":
        return [piece] if piece else []
    if model.unit == "word":
        return re.findall("▁[^▁]*|[^▁]+", piece)
    user_defined = [token for token, kind in model.kinds.items() if kind == "user_defined" and token in model.vocab]
    longest_first = sorted(user_defined, key=len, reverse=True)
    return re.findall("|".join([*map(re.escape, longest_first), "."]), piece, re.DOTALL)
