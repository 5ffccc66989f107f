"""sentencepiece's BPE, which has scores and no merges, turned into a list of merges.

It joins the two neighbours that spell the token of highest score, and the leftmost two if scores are equal. So every
way to split a token into two others is a merge, in the order of the scores:

>>> vocab = FlatVocab.of({"a": 0, "b": 1, "ab": 2, "ba": 3, "aba": 4})
>>> model_of_scores(vocab, np.array([-4, -5, -1, -3, -2.0]), Path("example")).merges
[('a', 'b'), ('a', 'ba'), ('ab', 'a'), ('b', 'a')]

That gives the same ids for every text, unless the model has ties, unused tokens or characters that are no tokens.
"""

from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pairsmith.formats import ranks
from pairsmith.native.strings import Strings
from pairsmith.spec.flat import FlatVocab, MergesOfEntries
from pairsmith.spec.models import BPE, ScoredBPE
from pairsmith.spec.scores import FlatScores

_LONGEST_RUN = 64


def model_of_scores(
    vocab: FlatVocab, scores: NDArray[np.float64], path: Path, unused: Collection[str] = (), **options: Any
) -> BPE:
    """No text gives an entry whose score is NaN. An `unused` one is made, and taken apart again at the end."""
    entries = np.flatnonzero(~np.isnan(scores))
    sizes = np.diff(vocab.texts.bounds.array(np.int64))
    # Of equal scores the longer token comes first, so that a token that has begun to grow goes on growing.
    entries = entries[np.lexsort((-sizes[entries], -scores[entries]))]
    tokens = vocab.texts.chosen(entries)
    splits = ranks.all_splits(tokens, path, are_text=True)
    is_unused = np.isin(vocab.ids[entries], [vocab[token] for token in unused])
    obstacle = _obstacle(tokens, scores[entries], splits[:, 2], is_unused)
    unscored = vocab.texts.chosen(np.flatnonzero(np.isnan(scores))).decoded()
    if characters := [text for text in unscored if len(text) == 1]:
        obstacle = f"no text may give the token {characters[0]!r}"
    if obstacle is None:
        return BPE(vocab=vocab, merges=MergesOfEntries(vocab, entries[splits]), fuse_unk=True, **options)
    merges = MergesOfEntries(vocab, entries[splits[~is_unused[splits].any(axis=1)]])
    return ScoredBPE(
        vocab=vocab,
        merges=merges,
        fuse_unk=True,
        scores=FlatScores(tokens, scores[entries]),
        unused=frozenset(unused),
        obstacle=obstacle,
        **options,
    )


def _obstacle(
    tokens: Strings, scores: NDArray[np.float64], results: NDArray[np.uint32], is_unused: NDArray[np.bool_]
) -> str | None:
    """Why the merges may give other ids than the scores. The tokens are in the order of the merges."""
    is_character = tokens.character_counts() == 1
    is_made = np.zeros(len(tokens), bool)
    is_made[results] = True
    if len(culprits := np.flatnonzero(is_unused & (is_made | is_character))):
        return f"there are unused tokens, such as {tokens[culprits[0]].decode()!r}"
    if missing := _missing_character(tokens, is_character):
        return f"tokens hold the character {missing!r}, which is no token"
    made = np.flatnonzero(is_made)
    is_repeat = scores[made[1:]] == scores[made[:-1]]
    tied = [tokens[at].decode() for at in made[np.isin(scores[made], scores[made[1:]][is_repeat])].tolist()]
    if tied and not (scores[made[-len(tied)]] == scores[made[-1]] and _are_harmless_runs(tied, tokens.chosen(made))):
        return f"tokens such as {tied[0]!r} and {tied[1]!r} have the same score"
    return None


def _missing_character(tokens: Strings, is_character: NDArray[np.bool_]) -> str | None:
    points = tokens.code_points()
    is_token = np.zeros(points.max(initial=0) + 1, bool)
    is_token[tokens.chosen(np.flatnonzero(is_character)).code_points()] = True
    is_known = is_token[points]
    return None if is_known.all() else chr(points[is_known.argmin()])


def _are_harmless_runs(tied: list[str], made: Strings) -> bool:
    """Whether the last tokens are runs of one character that no other token has twice, as Llama 2's spaces are.

    Those merge when all else is done. If the longest forms at the left end of a run in the same steps by scores and by
    merges, then so does the next, and so does what is left over.
    """
    character, lengths = tied[0][0], set(map(len, tied))
    others = made.chosen(np.arange(len(made) - len(tied)))
    if "".join(tied).strip(character) or max(lengths) > _LONGEST_RUN or _holds_twice(others, character):
        return False
    for count in range(max(lengths) + 2, 1, -1):
        run = [1] * count
        while possible := [
            (left + right, at) for at, (left, right) in enumerate(pairwise(run)) if left + right in lengths
        ]:
            length, at = possible[0]
            if length < max(possible)[0]:  # by merges, that one would come first
                return False
            run[at : at + 2] = [length]
        if count >= max(lengths) and run[0] != max(lengths):
            return False
    return True


def _holds_twice(tokens: Strings, character: str) -> bool:
    is_it = tokens.code_points() == ord(character)
    goes_on = np.ones(len(is_it), bool)
    goes_on[np.cumsum(tokens.character_counts(), dtype=np.int64) - 1] = False
    return bool((is_it & goes_on)[:-1][is_it[1:]].any())
