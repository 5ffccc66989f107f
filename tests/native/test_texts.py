"""Texts and the UTF-8 kernels agree with Python's codecs and regular expressions."""

import itertools
import random
import re

import pytest
from compiled import drivers
from support import seeds

from pairsmith.native.buffer import Buffer
from pairsmith.native.texts import NotText, SurrogateFound, Texts, find_separator, is_utf8

# Python stores a str with one, two or four bytes for each character, as its highest needs.
ALPHABETS = ["a\0\x7f", "a\x80\xff", "a\xe9\u07ff\u0800\ud7ff\ue000\uffff", "a\xe9中\U00010000\U0010ffff"]
EDGES_OF_UTF8 = bytes.fromhex("00 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 e1 ec ed ee ef f0 f1 f3 f4 f5 ff")


def random_str(rng):
    """It has runs of ASCII, which are copied 16 characters at a time."""
    alphabet = rng.choice(ALPHABETS)
    return "".join(rng.choice(alphabet) * rng.choice([1, 1, 15, 16, 33]) for _ in range(rng.randint(0, 6)))


def loaded(texts):
    return [drivers().load(texts, index) for index in range(len(texts))]


@pytest.mark.parametrize("seed", seeds(10))
def test_texts_their_parts_and_a_selection_load_as_their_utf8(seed):
    rng = random.Random(seed)
    texts, wanted, continued = Texts(), [], []
    for _ in range(200):
        text = random_str(rng)
        text = rng.choice([text, text.encode()])
        start, end = sorted(rng.randint(0, len(text)) for _ in range(2))
        texts.append(text)
        texts.append_part(text, start, end)
        wanted += [text, text[start:end]]
        continued += [False, start > 0]
    encoded = [text.encode() if isinstance(text, str) else text for text in wanted]
    assert loaded(texts) == list(texts) == encoded
    assert (texts.length, texts.bytes_read) == (sum(map(len, wanted)), sum(map(len, encoded)))
    assert [texts.is_continued(index) for index in range(len(texts))] == continued

    indices = rng.choices(range(len(texts)), k=50)
    chosen = texts.select(indices)
    del texts, wanted  # the selection keeps them alive
    assert loaded(chosen) == [encoded[index] for index in indices]


@pytest.mark.parametrize("surrogate", ["\ud800", "\udfff"])
def test_a_surrogate_is_found_anywhere(surrogate):
    rng = random.Random(0)
    for _ in range(100):
        with pytest.raises(SurrogateFound, match="1"):
            loaded(Texts(["a", random_str(rng) + surrogate + random_str(rng)]))


@pytest.mark.parametrize(
    ("separator", "pattern"),
    [
        (None, rb"[\r\n]"),
        (b"a", rb"a"),
        (b"aab", rb"aab"),
        (b"\n\n", rb"\r?\n\r?\n"),
        (b"a\nb", rb"a\r?\nb"),
        (b"\r\n", rb"\r\n"),
    ],
)
def test_splitting(separator, pattern):
    rng = random.Random(0)
    for _ in range(500):
        data = b"".join(rng.choices([b"a", b"a", b"b", b"\n", b"\r", b"\r\n"], k=rng.randint(0, 20)))
        texts = Texts()
        texts.split(rng.choice([data, bytearray(data)]), separator, separator is None, False)
        assert list(texts) == [part for part in re.split(pattern, data) if part], data
        if separator:
            start = rng.randint(0, len(data))
            found = re.compile(pattern).search(data, start)
            assert find_separator(data, separator, start) == (found and found.span()), (data, start)


def test_taking_stops_at_the_budget_and_hands_back_a_text_that_is_too_long():
    source, texts = iter(["a" * 50, "b" * 50, "c" * 101, *[""] * 100]), Texts()
    assert (texts.take(source, 100), len(texts)) == (None, 2)
    assert Texts().take(source, 100) == "c" * 101
    assert Texts().take(source, 100) is None
    assert len(list(source)) > 50  # empty texts use the budget up too


def test_what_is_no_text_or_lies_outside_is_refused():
    with pytest.raises(NotText, match="Give the field"):
        Texts([{"text": "a"}])
    with pytest.raises(IndexError):
        Texts().append_part("abc", 2, 4)
    with pytest.raises(IndexError):
        Texts(["a"]).select([1])


def test_a_fault_is_found_at_any_place_in_a_long_text():
    rng = random.Random(0)
    for _ in range(30_000):
        before, after = (rng.choice(["a", "é", "中a", "🙂"]) * rng.choice([0, *range(28, 135)]) for _ in range(2))
        middle = bytes([rng.choice(EDGES_OF_UTF8), *rng.choices(EDGES_OF_UTF8[:9], k=rng.randint(0, 3))])
        data = b"a" * rng.randrange(4) + before.encode() + middle + after.encode()
        assert is_utf8(data) == (data.decode(errors="ignore").encode() == data), data


def test_any_bytes_are_read_and_checked_as_python_does():
    rng = random.Random(0)
    for _ in range(20_000):
        data = b"a" * rng.choice([0, 30]) + bytes([rng.choice(EDGES_OF_UTF8), *rng.choices(EDGES_OF_UTF8[:9], k=4)])
        size = len(data) - rng.randint(0, 4)  # what lies beyond must not count
        text = data[:size].decode(errors="surrogateescape")
        *starts, _ = itertools.accumulate((len(each.encode(errors="surrogateescape")) for each in text), initial=0)
        assert drivers().characters(Buffer(data), size) == list(zip(starts, map(ord, text), strict=True)), data
        assert drivers().start_of_previous(Buffer(data), size) == starts[-1], data
        assert is_utf8(data[:size]) == (data[:size].decode(errors="ignore") == text), data


@pytest.mark.parametrize(
    ("length", "step", "expected"),
    [(2, 4, ["ab", "é", "f", "中j"]), (3, 9, ["abc", "j"]), (50, 10, ["abcdé", "fgh中j"])],
)
def test_stretches_run_on_into_the_next_text(length, step, expected):
    assert Texts(["abcdé", "", "fgh中j"]).stretches(length, step) == [text.encode() for text in expected]
