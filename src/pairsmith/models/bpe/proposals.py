"""Tokens that could be added to a model, with what each is worth. Every algorithm learns from these.

A symbol that the vocabulary lacks competes with the merges for a place. All such symbols are added for a trial run of
merges, and then the best of both kinds are kept. A symbol is at least as frequent as any pair that has it, so no kept
merge lacks a part.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from pairsmith.models import rules
from pairsmith.models.bpe.words import symbol_counts
from pairsmith.models.learning import Fairness
from pairsmith.native.count_table import CountTable
from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec

INDISPENSABLE = math.inf
"""The worth of a symbol without which text is lost. It wins against any merge."""


class Proposals(NamedTuple):
    symbols: dict[str, float]
    """With their worth, the best first."""
    joined: dict[str, int]
    """The token of each new merge, in the order of the merges, and how often it applied."""
    merges: Sequence[tuple[str, str]]
    """The old merges and the new ones."""
    fairness: Fairness | None = None

    def best(self, count: int) -> tuple[list[str], list[str]]:
        """The symbols and the joined tokens that win so many places. A symbol wins a tie.

        >>> Proposals({"é": 5, "ß": 2}, {"ab": 9, "abé": 5}, []).best(2)
        (['é'], ['ab'])
        """
        count = max(count, 0)
        if not self.symbols:
            return [], list(islice(self.joined, count))
        ranked = heapq.merge(self.symbols.items(), self.joined.items(), key=lambda entry: -entry[1])
        winners = [token for token, _ in islice(ranked, count)]
        symbols = [token for token in winners if token in self.symbols]
        return symbols, [token for token in winners if token in self.joined]


def symbols_in(spec: Spec, pieces: CountTable) -> dict[str, int]:
    """How often each byte or character occurs, spelled as in the vocabulary. The lowest comes first."""
    spell = alphabet.SYMBOLS.__getitem__ if spec.byte_level else chr
    return {spell(symbol): count for symbol, count in symbol_counts(pieces, spec.byte_level).items()}


def by_count(symbols: dict[str, int]) -> dict[str, int]:
    """The most frequent first."""
    return dict(sorted(symbols.items(), key=lambda entry: -entry[1]))


def missing_symbols(spec: Spec, pieces: CountTable, min_frequency: int) -> dict[str, float]:
    """The symbols that occur and have no token, for `extend`."""
    missing = {symbol: count for symbol, count in symbols_in(spec, pieces).items() if symbol not in spec.ids}
    if spec.byte_level:
        return dict.fromkeys(missing, INDISPENSABLE)
    stand_ins = rules.stand_ins(spec)
    # An ASCII character that falls back to its byte is one token already.
    as_bytes = {chr(byte) for byte in range(128) if alphabet.fallback_token(byte) in stand_ins}
    left_out = as_bytes | rules.always_in_bytes(spec)
    ranked = by_count(missing).items()
    return {character: count for character, count in ranked if count >= min_frequency and character not in left_out}
