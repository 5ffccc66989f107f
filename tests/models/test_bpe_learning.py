"""The fast learner against the plain one, on counts alone."""

import random
from array import array
from collections import Counter

import pytest
from msgspec.structs import replace
from support import SUITE

from pairsmith.corpus.resources import Resources
from pairsmith.models.bpe import hands, reference_learning
from pairsmith.models.bpe.pairs import Pairs
from pairsmith.models.bpe.vocabulary import Vocabulary
from pairsmith.models.bpe.words import Words
from pairsmith.models.learning import TrainingCounts
from pairsmith.native.count_table import CountTable
from pairsmith.spec import alphabet
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec
from pairsmith.training import presets
from pairsmith.training.handover import learner_for
from pairsmith.training.settings import TrainingOptions


def grown(words, vocab_size, min_frequency=1, max_token_length=64):
    table = CountTable()
    table.add_all((word.encode(), count) for word, count in words.items())
    options = TrainingOptions(preset="whitespace", min_frequency=min_frequency, max_token_length=max_token_length)
    spec = presets.skeleton(options)
    spec = replace(spec, model=learner_for(spec, options, Resources()).add_alphabet(table, all_bytes=False))
    return learner_for(spec, options, Resources()).train(TrainingCounts(table), vocab_size).model


def merged_bytes(counts, vocab_size, minimum=1, floor=0, threads=None, unused_ids=0):
    """The merges of a vocabulary that starts with the bytes, and the count of each."""
    table = CountTable()
    table.add_all(counts.items())
    words = Words()
    words.add_pieces(table, array("I", range(256)), True)
    tokens = [*alphabet.SYMBOLS, *(f"<{number}>" for number in range(unused_ids))]
    vocabulary = Vocabulary(Spec(model=BPE(vocab={token: id_ for id_, token in enumerate(tokens)}, merges=[])))
    vocabulary.add_merges(Pairs(words, len(tokens), minimum, floor, threads), vocab_size + unused_ids)
    return list(vocabulary.to_model().merges), vocabulary.merge_counts


@pytest.mark.parametrize("seed", range(300))
def test_merges_are_those_of_recounting_everything(seed):
    rng = random.Random(seed)
    letters = rng.choice(["a", "ab", "abc", "abcdé中"])
    top = rng.choice([3, 2000, 2**40])
    words = {
        "".join(rng.choices(letters, k=rng.randint(1, 14))): rng.randint(1, top) for _ in range(rng.randint(1, 25))
    }
    limits = rng.randint(10, 70), rng.randint(1, 4), rng.choice([1, 2, 3, 5, 64])
    model = grown(words, *limits)
    expected = reference_learning.train(words, ["<|endoftext|>", "[UNK]", *sorted(set("".join(words)))], *limits)
    assert (sorted(model.vocab, key=model.vocab.get), model.merges) == expected


@pytest.mark.parametrize("seed", range(60))
def test_batches_on_threads_give_the_merges_of_one_after_another(seed, monkeypatch):
    """Many pairs tie, and many are passed over because their token is there from the start."""
    monkeypatch.setattr(hands, "CELLS_FOR_A_THREAD", 1)
    monkeypatch.setattr(hands, "thread_count", lambda threads: threads or 4)
    rng = random.Random(seed)
    letters = "abcdefghijkl"[: rng.choice([3, 6, 12])]
    words = {"".join(rng.choices(letters, k=rng.randint(1, 9))): rng.randint(1, 1 + seed % 3) for _ in range(150)}
    taken = {"".join(rng.choices(letters, k=rng.randint(2, 3))) for _ in range(rng.choice([0, 5, 40]))}
    tokens, longest = [*letters, *sorted(taken)], rng.choice([3, 64])
    table = CountTable()
    table.add_all((word.encode(), count) for word, count in words.items())
    cells = Words()
    cells.add_pieces(table, array("I", [max(byte - ord("a"), 0) for byte in range(256)]), True)
    vocabulary = Vocabulary(Spec(model=BPE(vocab={token: id_ for id_, token in enumerate(tokens)}, merges=[])), longest)
    pairs = Pairs(cells, len(tokens), 1, rng.choice([0, 4]), rng.choice([1, 2, 4]))
    for size in [*sorted(rng.sample(range(250), 2)), 250]:
        vocabulary.add_merges(pairs, size)
    assert vocabulary.to_model().merges == reference_learning.train(words, tokens, 250, 1, longest)[1]


def test_counts_do_not_overflow():
    assert grown({"ab": 1, "yz": 2_200_000_000}, 7).merges == [("y", "z")]
    assert grown({"ab": 2**62, "yz": 2**62 + 1}, 7).merges == [("y", "z")]


@pytest.mark.parametrize("floor", [0, 3, 50, 10**9])
def test_the_guess_at_the_last_count_changes_nothing(floor):
    counts = Counter(SUITE["en"].encode().split())
    merges, found = merged_bytes(counts, 10**6, minimum=2, floor=floor)
    spelled = {alphabet.to_symbols(word): count for word, count in counts.items()}
    assert merges == reference_learning.train(spelled, alphabet.SYMBOLS, 10**6, 2)[1]
    assert found == sorted(found, reverse=True)


def test_threads_and_both_ways_of_finding_the_first_pairs_agree():
    """The words fill several tasks. With many ids there is no grid, and a high floor makes it search again."""
    rng = random.Random(0)
    counts = {bytes(rng.choices(b"aabcdefg", k=rng.randint(1, 200))): rng.randint(1, 3000) for _ in range(8000)}
    expected = merged_bytes(counts, 600, threads=1)
    assert merged_bytes(counts, 600, threads=5) == expected
    assert merged_bytes(counts, 600, threads=5, unused_ids=300) == expected
    assert merged_bytes(counts, 600, threads=5, floor=expected[1][100]) == expected


def test_a_merge_never_spells_a_special_token():
    words = {"[UNK]": 9, "[UNK]s": 2}
    model = grown(words, 30)
    tokens, merges = reference_learning.train(words, ["<|endoftext|>", "[UNK]", *sorted("[UNK]s")], 30)
    assert (list(model.vocab), model.merges) == (tokens, merges)
    assert merges and "[UNK]" not in map("".join, merges)


@pytest.mark.parametrize("bits", range(1, 64))
def test_a_count_stays_exact_on_both_sides_of_each_power_of_two(bits):
    for count in (2**bits - 1, 2**bits, 2**bits + 1):
        assert merged_bytes({b"ab": count}, 257) == ([("a", "b")], [count])
