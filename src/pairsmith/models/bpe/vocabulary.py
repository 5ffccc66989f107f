"""A vocabulary while it grows, one merge after another. `Pairs` proposes each merge, and this accepts or skips it."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from pairsmith.corpus.corpus import Progress
from pairsmith.models.bpe.pairs import Pairs
from pairsmith.models.bpe.words import Words
from pairsmith.models.rules import Rule
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec

Merge = tuple[int, int, int]
"""The left, the right and the new id."""

_ANY_LENGTH = 2**31
# The first merges are slow, so each is reported. The later ones are too quick for that.
_REPORT_EACH_BELOW = 1024
_REPORT_EVERY = 256


class Vocabulary:
    """It starts with the tokens and merges of a spec, whose added tokens enter it so that their ids stay."""

    def __init__(self, spec: Spec, max_token_length: int | None = None, rules: Iterable[Rule] = ()) -> None:
        self.start = spec.with_pinned_ids().bpe
        self.max_token_length = max_token_length or _ANY_LENGTH
        self.rules = list(rules)
        self.tokens = [text or "" for text in spec.tokens]
        self.ids = dict(self.start.vocab)
        self.new_merges: list[tuple[str, str]] = []
        self.new_counts: list[int] = []
        """How often each new merge applied, in the text that chose it."""

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, token: str) -> int:
        """Return the token's id, which is the next one if the token is new."""
        if token not in self.ids:
            self.ids[token] = len(self.tokens)
            self.tokens.append(token)
        return self.ids[token]

    def choose_merge(self, pairs: Pairs, minimum: int = 1) -> Merge | None:
        """Record the most frequent pair that is allowed as a merge, and return it. The caller applies it."""
        while best := pairs.pop():
            left_id, right_id, count = best
            if count < minimum:
                break
            left, right = self.tokens[left_id], self.tokens[right_id]
            token = left + right
            if len(token) > self.max_token_length or token in self.ids:
                continue
            if self.rules and not all(rule(token) for rule in self.rules):
                continue
            self.new_merges.append((left, right))
            self.new_counts.append(count)
            return left_id, right_id, self.add(token)
        return None

    def grow(self, words: Words, vocab_size: int, min_frequency: int, progress: Progress | None = None) -> None:
        """Merge until the vocabulary has this size, or no pair is frequent enough."""
        # On real text the last merge's count is a little over a hundredth of the symbols per token.
        last_count = words.tokens // vocab_size // 100
        pairs = Pairs(words, len(self), min_frequency, last_count)

        def merge_once() -> bool:
            merge = self.choose_merge(pairs)
            if merge is None:
                return False
            pairs.merge(*merge)
            return True

        self.grow_by(merge_once, vocab_size, progress)

    def grow_by(self, merge_once: Callable[[], bool], vocab_size: int, progress: Progress | None) -> None:
        """`merge_once` makes one merge, or returns False if there is none."""
        while (size := len(self.tokens)) < vocab_size and merge_once():
            if progress and (size < _REPORT_EACH_BELOW or size % _REPORT_EVERY == 0):
                progress("Merging", size, vocab_size, "tokens")

    def to_model(self) -> BPE:
        return replace(self.start, vocab=dict(self.ids), merges=[*self.start.merges, *self.new_merges])
