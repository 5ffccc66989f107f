"""Chunks of a text that fit a budget."""

import random
from itertools import accumulate

import pytest
import regex
import tokenizers
from support import SUITE, Floor, random_text, seeds

import pairsmith


@pytest.mark.parametrize("name", ["gpt2", "llama3", "mistral", "bert", "xlm-r"])
def test_chunks_join_to_the_text_and_fit_when_another_library_encodes_them(name, loaded, real):
    tok, theirs = loaded(name), tokenizers.Tokenizer.from_file(str(real(name)))
    for text in [*SUITE.values(), "\n\n".join(SUITE.values()) * 3]:
        for budget in (32, 128):
            chunks = tok.chunks(text, budget)
            assert "".join(chunks) == text and chunks[0] == tok.truncate(text, budget)
            counts = [len(encoding) for encoding in theirs.encode_batch(chunks)]
            assert max(counts) <= budget
            assert sum(counts[:-1]) >= 0.65 * budget * len(counts[:-1])
            edges = {found.end() for found in regex.finditer(r"\X", text)}
            assert edges.issuperset(accumulate(map(len, chunks)))


@pytest.mark.parametrize("name", ["gpt2", "mistral", "bert"])
def test_random_texts_are_covered_whatever_the_budget(name, loaded):
    tok = loaded(name)
    with Floor(0.7) as floor:
        for seed in floor.count(seeds(300)):
            rng = random.Random(seed)
            text, budget = random_text(rng, 200), rng.randint(7, 20)
            chunks = tok.chunks(text, budget)
            assert "".join(chunks) == text and all(chunks)
            overlapping = tok.chunks(text, budget, rng.randint(1, budget - 3))
            assert all(len(tok.encode(chunk)) <= budget for chunk in chunks + overlapping)
            assert covers(overlapping, text)
            floor.tested += len(chunks) > 1


def covers(chunks, text):
    """Whether the chunks can be laid on the text in order, with no gap and each reaching further."""
    ends = {0}
    for chunk in chunks:
        starts = [at for at in range(max(ends, default=-1) + 1) if text.startswith(chunk, at)]
        ends = {at + len(chunk) for at in starts if any(at <= end < at + len(chunk) for end in ends)}
    return len(text) in ends


@pytest.mark.parametrize(
    ("kept", "rest"),
    [
        ("a a a a a a a a a a a a a a a\n\n", "a. a, a a a a a a a"),
        ("a a a a a a a a a a a a a a a.\r\n", "a. a, a a a a a a a"),
        ('a a a a a a a a a a a a a a "a."', " a,\na a a a a a a"),
        ("a a a a a a a a a a a a a a a\n", "  a, a a a a a a a"),
        ("a a a a a a a a a a a a a a a,", " a a a a a a a a"),
        ("a. a a a a a a a a a a a a a a a a a", " 3.14159265358979"),
    ],
)
def test_the_best_boundary_nearby_is_taken(kept, rest, loaded):
    assert loaded("gpt2").truncate(kept + rest, 20) == kept


def test_chinese_is_cut_after_a_sentence_and_its_quotation_mark(loaded):
    sentence = "他说：“今天天气很好。”"
    assert set(loaded("qwen3").chunks(sentence * 20, 30)) <= {sentence * count for count in range(1, 6)}


def test_an_emoji_stays_whole_if_it_fits(loaded):
    tok, family = loaded("gpt2"), "👨‍👩‍👧"
    assert tok.chunks(family * 3, len(tok.encode(family)) + 4) == [family] * 3
    assert "".join(tok.chunks(family, 4)) == family


def test_chunks_overlap_by_whole_words(loaded):
    chunks = loaded("gpt2").chunks("one two three four five six seven eight nine", 5, overlap=2)
    assert chunks == ["one two three four five", " four five six seven eight", " seven eight nine"]


def test_the_template_counts_unless_it_is_left_out(loaded):
    bert = loaded("bert")
    assert (bert.truncate("a b c d e", 4), bert.truncate("a b c d e", 4, template=False)) == ("a b", "a b c d")
    with pytest.raises(pairsmith.UsageError, match="room for a token, beside the 2 that the tokenizer puts around"):
        bert.chunks("a", 2)


def test_a_text_that_fits_or_is_empty_stays(small):
    assert (small.chunks("a b", 9), small.truncate("a b", 9)) == (["a b"], "a b")
    assert (small.chunks("", 9), small.truncate("", 9)) == ([], "")


def test_a_character_that_does_not_fit_is_an_error(small):
    with pytest.raises(pairsmith.EncodeError, match="the character '𝒜' at 2 alone takes 4 tokens, and max_tokens is 2"):
        small.chunks("a 𝒜", 2)
    assert small.truncate("𝒜", 2) == ""


def test_a_fault_is_placed_in_the_whole_text_and_truncate_does_not_get_there(small):
    text = "word " * 5000 + "\ud800"
    with pytest.raises(pairsmith.EncodeError, match=r"surrogate U\+D800 at character 25000"):
        small.chunks(text, 16)
    assert text.startswith(small.truncate(text, 16))


def test_long_stretches_without_tokens_or_boundaries(loaded):
    for name, text in (("bert", "a" + " " * 1_000_000 + "b c d e"), ("gpt2", "a" * 300_000)):
        assert "".join(loaded(name).chunks(text, 6 if name == "bert" else 500)) == text


@pytest.mark.parametrize("overlap", [-1, 5])
def test_an_overlap_must_leave_room(overlap, small):
    with pytest.raises(pairsmith.UsageError, match="overlap must be between 0 and 4"):
        small.chunks("a", 5, overlap)
