"""A vocabulary of ranks, as tiktoken and tekken.json have it, turned into a list of merges.

Such a vocabulary has no merges. A piece that is a token is that token. In any other piece, the two neighbours that
spell the token of lowest rank are joined, again and again. So every way to split a token into two others is a merge,
with the rank of that token:

>>> model_of_ranks({"a": 0, "b": 1, "ab": 2, "ba": 3, "aba": 4}, Path("example")).merges
[('a', 'b'), ('b', 'a'), ('a', 'ba'), ('ab', 'a')]
"""

from pathlib import Path

from pairsmith.errors import TokenizerFileError
from pairsmith.spec.models import BPE, MAX_MERGES

MAX_TOKEN_BYTES = 4096
"""Every split of a token is tried, which takes time by the square of its length."""


def model_of_ranks(vocab: dict[str, int], path: Path) -> BPE:
    """The tokens are spelled in the byte alphabet, and their ids are in the order of their ranks."""
    lengths = set(map(len, vocab))
    merges = [
        (left, right)
        for token in sorted(vocab, key=vocab.__getitem__)
        for cut in range(1, len(token))
        if cut in lengths and (left := token[:cut]) in vocab and (right := token[cut:]) in vocab
    ]
    if len(merges) > MAX_MERGES:
        raise TokenizerFileError(f"{path} implies {len(merges):,} merges, more than the limit of {MAX_MERGES:,}")
    return BPE(vocab=vocab, merges=merges, ignore_merges=True)
