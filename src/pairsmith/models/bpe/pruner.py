"""Removing tokens so that every token that stays can still be made.

Whatever its neighbours, a token is always made by the same merge: the last one that applies to its text alone. So the
tokens form trees, and a leaf is a token of which no other is made. Removing a leaf turns each use of it into its
parts, and the cheapest leaf goes first. Among equals, and so without a corpus, the one made by the latest merge goes.
"""

import heapq
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from pairsmith.models.bpe.origins import last_joins, merged
from pairsmith.models.counted_pieces import count_uses
from pairsmith.models.learning import LearningTools
from pairsmith.native.count_table import CountTable
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec


class Origin(NamedTuple):
    """What the merges make of a token's text, short of the token itself."""

    rank: int
    """The rank of the merge that joins the parts, or one past the last if none does."""
    parts: list[str]


class BpePruner:
    """`models.pruning.Pruner` says what each public method does."""

    def __init__(self, spec: Spec, protected: set[str]) -> None:
        self.spec = spec
        self.protected = protected
        self.origins = _origins(spec.bpe)

    def smallest_size(self) -> int:
        needed = set()
        waiting = list(self.protected)
        while waiting:
            token = waiting.pop()
            if token in self.spec.ids and token not in needed:
                needed.add(token)
                if token in self.origins:
                    waiting += self.origins[token].parts
        return len(needed)

    def prune(self, pieces: CountTable, vocab_size: int, tools: LearningTools) -> BPE:
        kept = self._remove_leaves(count_uses(self.spec, pieces, tools.make_encoder), vocab_size)
        model = self.spec.bpe
        vocab = {token: id_ for token, id_ in model.vocab.items() if token in kept}
        merges = [(left, right) for left, right in model.merges if left + right in kept and {left, right} <= kept]
        return replace(model, vocab=vocab, merges=merges)

    def _remove_leaves(self, uses: dict[str, float], vocab_size: int) -> set[str]:
        """Return the tokens that stay. Those that no text can give are never among them."""
        origins, protected, ids = self.origins, self.protected, self.spec.ids
        kept = protected | origins.keys()
        dependants = Counter(part for origin in origins.values() for part in origin.parts)

        def is_removable(token: str) -> bool:
            return not dependants[token] and token in origins and token not in protected

        def heap_entry(token: str) -> tuple[float, int, int, str]:
            rank, parts = origins[token]
            extra_tokens = uses[token] * (len(parts) - 1)  # what the corpus would need without it
            return extra_tokens, -rank, -ids[token], token

        leaves = [heap_entry(token) for token in origins if is_removable(token)]
        heapq.heapify(leaves)
        while len(kept) > vocab_size:
            token = heapq.heappop(leaves)[-1]
            kept.remove(token)
            for part in origins[token].parts:
                uses[part] = uses.get(part, 0) + uses[token]
                dependants[part] -= 1
                if is_removable(part):
                    heapq.heappush(leaves, heap_entry(part))
        return kept


def _origins(model: BPE) -> dict[str, Origin]:
    """The origin of each token of two or more symbols that the model can give."""
    ranks = {merge: rank for rank, merge in enumerate(model.merges)}
    origins = {}
    never_merged = []
    for token, join in last_joins(model).items():
        if join > 0:
            left, right = token[:join], token[join:]
            origins[token] = Origin(ranks[left, right], [left, right])
        elif len(token) > 1:
            never_merged.append(token)

    if model.ignore_merges and never_merged:  # it gives those too, for a piece that is spelled just so
        token_of = {id_: token for token, id_ in model.vocab.items()}
        for token, ids in zip(never_merged, merged(model, never_merged), strict=True):
            parts = [token_of[id_] for id_ in ids] if len(ids) > 1 else list(token)
            origins[token] = Origin(len(model.merges), parts)
    return origins
