"""Removing tokens so that every token that stays can still be made.

Whatever its neighbours, a token is always made by the same merge: the last one that applies to its text alone. So the
tokens form trees, and a leaf is a token of which no other is made. Removing a leaf turns each use of it into its
parts, and the cheapest leaf goes first. Among equals, and so without a corpus, the one made by the latest merge goes.
"""

import heapq
from collections import Counter
from typing import NamedTuple

import numpy as np

from pairsmith.adaptation import styles
from pairsmith.errors import PairsmithError
from pairsmith.models.bpe.origins import last_joins, merged
from pairsmith.native.table import Table
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import template_of
from pairsmith.training.pieces import PieceEncoder


class Origin(NamedTuple):
    """What the merges make of a token's text, short of the token itself."""

    rank: int
    """Of the merge that joins the parts; past the last if none does."""
    parts: list[str]


def uses_of_tokens(spec: Spec, pieces: Table, threads: int | None) -> dict[str, float]:
    uses = np.zeros(len(spec.tokens))
    for batch, counts in PieceEncoder(spec, threads).batches(pieces):
        uses += np.bincount(batch.ids, np.repeat(counts.astype(float), batch.lengths), len(uses))
    return dict(zip(spec.model.vocab, uses[list(spec.model.vocab.values())].tolist(), strict=True))


def protected(spec: Spec) -> set[str]:
    """The alphabet, added tokens, and whatever else the file names."""
    template = template_of(spec.post_processor)
    ids = [item.id for item in (*template.single, *template.pair) if item.sequence is None]
    ids += [spec.padding.pad_id] if spec.padding else []
    named = {*(spec.tokens[id_] for id_ in ids if id_ < len(spec.tokens)), *spec.roles.values()}
    named |= {token.content for token in spec.added} | styles.stand_ins(spec)
    return {token for token in spec.ids if len(token) == 1 or token in named}


class Forest:
    """The tokens that the model can give, and the parts of each."""

    def __init__(self, spec: Spec) -> None:
        self.protected = protected(spec)
        self.ids = spec.ids
        self.origins = _origins(spec.bpe)

    def require_room(self, vocab_size: int) -> None:
        needed, waiting = set(), list(self.protected)
        while waiting:
            if (token := waiting.pop()) not in needed and token in self.ids:
                needed.add(token)
                waiting += self.origins[token].parts if token in self.origins else ()
        if vocab_size < len(needed):
            raise PairsmithError(
                f"cannot prune to {vocab_size:,} tokens: the alphabet and the added tokens need {len(needed):,}"
            )

    def survivors(self, vocab_size: int, uses: dict[str, float]) -> set[str]:
        """At most `vocab_size` tokens. `uses` says how often the corpus has each."""
        kept, uses = self.protected | self.origins.keys(), dict.fromkeys(self.ids, 0.0) | uses
        dependants = Counter(part for origin in self.origins.values() for part in origin.parts)

        def entry(token: str) -> tuple[float, int, int, str]:
            rank, parts = self.origins[token]
            return uses[token] * (len(parts) - 1), -rank, -self.ids[token], token

        leaves = [entry(token) for token in self.origins if not dependants[token] and token not in self.protected]
        heapq.heapify(leaves)
        while len(kept) > vocab_size:
            token = heapq.heappop(leaves)[-1]
            kept.remove(token)
            for part in self.origins[token].parts:
                uses[part] = uses.get(part, 0) + uses[token]
                dependants[part] -= 1
                if not dependants[part] and part in self.origins and part not in self.protected:
                    heapq.heappush(leaves, entry(part))
        return kept


def _origins(model: BPE) -> dict[str, Origin]:
    tokens = [token for token in model.vocab if len(token) > 1]
    spellings = [token.encode() for token in tokens]
    ranks = {merge: rank for rank, merge in enumerate(model.merges)}
    found = last_joins(model)
    joins = [found[token] for token in tokens]
    unmade = [token for token in tokens if found[token] <= 0 and model.ignore_merges]
    ids = dict(zip(unmade, merged(model, unmade), strict=True))
    texts = {id_: token for token, id_ in model.vocab.items()}
    origins = {}
    for token, spelling, join in zip(tokens, spellings, joins, strict=True):
        if join > 0:
            halves = spelling[:join].decode(), spelling[join:].decode()
            origins[token] = Origin(ranks[halves], list(halves))
        elif model.ignore_merges:
            parts = [texts[id_] for id_ in ids[token]]
            origins[token] = Origin(len(model.merges), parts if len(parts) > 1 else list(token))
    return origins
