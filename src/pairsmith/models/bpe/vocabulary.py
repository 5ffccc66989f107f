"""From counts to a vocabulary: the alphabet, then one merge after another."""

from array import array
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from pairsmith.corpus.corpus import Progress
from pairsmith.errors import PairsmithError
from pairsmith.models.bpe.pairs import Pairs
from pairsmith.models.bpe.rules import Rule
from pairsmith.models.bpe.words import Words, symbols_seen
from pairsmith.native.table import Table
from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec

Merge = tuple[int, int, int]
"""The left, the right and the new id."""


class Vocabulary:
    """A spec's vocabulary and merges while they grow."""

    def __init__(self, spec: Spec, max_token_length: int | None, rules: Iterable[Rule] = ()) -> None:
        self.spec, self.rules = spec, list(rules)
        self.max_token_length = max_token_length or 2**31
        self.tokens = [text or "" for text in spec.tokens]
        self.ids = dict(spec.ids)
        self.merges = list(spec.bpe.merges)
        self.counts: list[int] = []
        """How often each new merge applied, in the text that chose it."""

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, token: str) -> int:
        """The token's id, which is the next one if it is new."""
        if token not in self.ids:
            self.ids[token] = len(self.tokens)
            self.tokens.append(token)
        return self.ids[token]

    def add_alphabet(self, tables: Iterable[Table], *, all_bytes: bool) -> "array[int]":
        """Add the symbols in order of code point, and return the id of each byte or character."""
        byte_level = self.spec.byte_level
        seen = range(256) if byte_level and all_bytes else {p for t in tables for p in symbols_seen(t, byte_level)}
        ids = array("I", bytes(4 * max(seen, default=0) + 4))
        for symbol, point in sorted((alphabet.SYMBOLS[point] if byte_level else chr(point), point) for point in seen):
            ids[point] = self.add(symbol)
        return ids

    def require_room(self, vocab_size: int) -> None:
        if len(self) > vocab_size:
            special = len(self.spec.added)
            raise PairsmithError(
                f"a vocabulary size of {vocab_size:,} is below the alphabet: {len(self) - special:,} symbols and "
                f"{special} special token{'s' * (special != 1)} need at least {len(self):,}"
            )

    def next_merge(self, pairs: Pairs, minimum: int = 1) -> Merge | None:
        """Record the best allowed pair as a merge. The caller applies it."""
        while (best := pairs.pop()) and best[2] >= minimum:
            left, right = self.tokens[best[0]], self.tokens[best[1]]
            token = left + right
            fits = len(token) <= self.max_token_length and token not in self.ids
            if fits and (not self.rules or all(rule(token) for rule in self.rules)):
                self.merges.append((left, right))
                self.counts.append(best[2])
                return best[0], best[1], self.add(token)
        return None

    def grow(self, words: Words, vocab_size: int, min_frequency: int, progress: Progress | None = None) -> None:
        """Merge until the vocabulary has this size, or no pair is frequent enough."""
        # On real text the last merge's count is a little over a hundredth of the symbols per token.
        pairs = Pairs(words, len(self), min_frequency, words.tokens // vocab_size // 100)

        def step() -> bool:
            if merge := self.next_merge(pairs):
                pairs.merge(*merge)
            return merge is not None

        self.grow_by(step, vocab_size, progress)

    def grow_by(self, step: Callable[[], bool], vocab_size: int, progress: Progress | None) -> None:
        """`step` makes one merge, or says that there is none."""
        while (size := len(self.tokens)) < vocab_size and step():
            if progress and (size < 1024 or size % 256 == 0):
                progress("Merging", size, vocab_size, "tokens")

    def to_spec(self) -> Spec:
        return replace(self.spec, model=replace(self.spec.model, vocab=dict(self.ids), merges=list(self.merges)))
