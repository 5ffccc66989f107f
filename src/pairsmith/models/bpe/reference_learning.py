"""BPE training, plain and slow: count every pair again before each merge. The tests compare the fast one with this.

Take the words "hug" 5 times, "hugs" twice and "bug" 3 times. Their letters get the ids b=0, g=1, h=2, s=3 and u=4.

    words                            counts of pairs                    merge
    h u g  | h u g s | b u g         u g 10,  h u 7,  b u 3,  g s 2     u g
    h ug   | h ug s  | b ug          h ug 7,  b ug 3,  ug s 2           h ug
    hug    | hug s   | b ug          b ug 3,  hug s 2                   b ug

>>> tokens, merges = train({"hug": 5, "hugs": 2, "bug": 3}, ["b", "g", "h", "s", "u"], vocab_size=8)
>>> merges
[('u', 'g'), ('h', 'ug'), ('b', 'ug')]
>>> tokens
['b', 'g', 'h', 's', 'u', 'ug', 'hug', 'bug']
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

TokenPair = tuple[str, str]
CountedWords = list[tuple[list[str], int]]
"""Each word as its tokens so far, and how often it occurs."""


def train(
    counts: Mapping[str, int],
    first_tokens: Sequence[str],
    vocab_size: int,
    min_frequency: int = 1,
    max_token_length: int | None = None,
) -> tuple[list[str], list[TokenPair]]:
    """Return the tokens in the order of their ids, and the merges. `first_tokens` has every symbol of the words."""
    tokens = list(first_tokens)
    merges = []
    words = [(list(word), count) for word, count in counts.items()]  # at first, each symbol is a token
    while len(tokens) < vocab_size:
        ids = {token: id_ for id_, token in enumerate(tokens)}
        candidates = []
        for (left, right), count in count_pairs(words).items():
            too_long = max_token_length is not None and len(left + right) > max_token_length
            taken = left + right in ids  # for example by a special token
            if count >= min_frequency and not too_long and not taken:
                # The highest count sorts first. A tie goes to the lower left id, and then to the lower right id.
                candidates.append((-count, ids[left], ids[right]))
        if not candidates:
            break
        _, left_id, right_id = min(candidates)
        left, right = tokens[left_id], tokens[right_id]
        merges.append((left, right))
        tokens.append(left + right)
        words = [(merge_pair(word, left, right), count) for word, count in words]
    return tokens, merges


def count_pairs(words: CountedWords) -> Counter[TokenPair]:
    """How often each two tokens stand side by side. No pair spans two words."""
    counts: Counter[TokenPair] = Counter()
    for word, count in words:
        for pair in pairwise(word):
            counts[pair] += count
    return counts


def merge_pair(word: list[str], left: str, right: str) -> list[str]:
    """Join the pair wherever it stands, from left to right.

    >>> merge_pair(["a", "a", "a"], "a", "a")
    ['aa', 'a']
    """
    merged = []
    at = 0
    while at < len(word):
        if word[at : at + 2] == [left, right]:
            merged.append(left + right)
            at += 2
        else:
            merged.append(word[at])
            at += 1
    return merged
