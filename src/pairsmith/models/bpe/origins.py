"""What the merges alone make of a token's own text, spelled as in the vocabulary.

Whatever its neighbours, a token is always made in the same way: where it comes out, no merge crossed its edges, so its
inside was merged just as it is alone.
"""

import numpy as np

from pairsmith.models.bpe.segmenter import UNMADE
from pairsmith.models.bpe.segmenting import BpeSegmenting
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec


def merged(model: BPE, tokens: list[str]) -> list[list[int]]:
    """The ids that each text is merged into. A symbol that has no token is left out."""
    return _merges_alone(model).segmenter().segment([token.encode() for token in tokens])


def last_joins(model: BPE) -> dict[str, int]:
    """For each token, the character at which the last merge joins it.

    That is 0 for a token that starts out whole, and -1 for one that the merges do not make.
    """
    joins, rights = _merges_alone(model).last_joins
    return dict(zip(model.vocab, np.where(rights == UNMADE, -1, joins.astype(np.int64)).tolist(), strict=True))


def _merges_alone(model: BPE) -> BpeSegmenting:
    return BpeSegmenting(Spec(model=BPE(vocab=model.vocab, merges=model.merges)))
