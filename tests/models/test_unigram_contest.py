"""The kernel that prices Unigram's candidates, against a search through every path."""

import random

import numpy as np
import pytest
from support import seeds

from pairsmith.models.learning import LearningTools
from pairsmith.models.unigram.contest import Contest, CopiedPieces
from pairsmith.native.count_table import CountTable
from pairsmith.spec import alphabet


def paths(word, tokens, start=0):
    """Each is a list of steps, and a step is a place and a token."""
    if start == len(word):
        yield []
    for token in tokens:
        if word.startswith(token, start):
            yield from ([(start, token), *rest] for rest in paths(word, tokens, start + len(token)))


def plain_needs(words, scores):
    def rank(path):
        return -sum(scores[token] for _, token in path), len(path), [-len(token) for _, token in path]

    uses, extra_tokens = dict.fromkeys(scores, 0), dict.fromkeys(scores, 0)
    for word, count in words.items():
        best, *others = sorted(paths(word, scores), key=rank)
        for step in best:
            detour = next((path for path in others if step not in path), best)
            uses[step[1]] += count
            extra_tokens[step[1]] += count * (len(detour) - len(best))
    return uses, extra_tokens


@pytest.mark.parametrize("seed", seeds(60))
def test_uses_and_detours_are_those_of_a_plain_search(seed):
    rng = random.Random(seed)
    byte_level = seed % 2 == 1
    symbols = "aÃ©" if byte_level else "aé中"

    def texts(count, longest):
        return {"".join(rng.choices(symbols, k=rng.randint(2, longest))): rng.randint(1, 2**40) for _ in range(count)}

    words, tokens = texts(rng.randint(1, 80), 9), [*symbols, *texts(30, 5)]
    scores = np.array([-rng.randint(0, rng.choice([2, 900])) / 128 for _ in tokens])
    table = CountTable()
    table.add_all(zip(alphabet.spellings(words, byte_level), words.values(), strict=True))
    contest = Contest(tokens, CopiedPieces(table, byte_level, LearningTools(None, threads=2)))
    contest.is_left[3:] = [rng.random() < 0.7 for _ in tokens[3:]]

    left = {token: score for token, score, is_left in zip(tokens, scores, contest.is_left, strict=True) if is_left}
    expected = [[sums.get(token, 0) for token in tokens] for sums in plain_needs(words, left)]
    assert [sums.tolist() for sums in contest.needs(scores, with_detours=True)] == expected


def test_of_two_tokens_that_stand_in_for_each_other_one_stays():
    table = CountTable()
    table.add_all([(b"abc", 100), (b"cc", 20)])
    tokens = ["a", "b", "c", "ab", "bc", "cc", "ca"]
    contest = Contest(tokens, CopiedPieces(table, False, LearningTools(None)))
    for size in contest.rounds(4, 8):
        contest.reduce_to(size, np.zeros(7), np.arange(7) >= 3)
    assert np.array(tokens)[contest.is_left].tolist() == ["a", "b", "c", "ab"]
