"""Whatever the kernel for JSON Lines accepts, it reads as both Python's parser and msgspec do."""

import functools
import json
import random

import msgspec
import pytest
from support import Floor, seeds

from pairsmith.native.json_field import read_field

PARTS = ["a", "text", " ", "x" * 55, "y" * 9, "é", "中", "🙂", "\uffff", "\0", "\x7f", *'"\\/\b\f\n\r\t']
DAMAGE = [
    *(bytes([byte]) for byte in b'"\\{}[]:, \t\r\n\x00\x1f\x0c0-+.eEu\x80\xff'),
    *rb'\ud800 \udc00 \ud83d\uDE42 \u00G0 \u12 \x \/ NaN -Infinity 01 1. nul "text":"b", "te\u0078t":"c",'.split(),
    b"",
    "\ufeff".encode(),
]


def random_string(rng):
    return "".join(rng.choices(PARTS, k=rng.choice([0, 1, 3, 12])))


def random_value(rng, depth):
    kind = rng.randrange(4 if depth else 2)
    if kind == 0:
        return rng.choice([None, True, False, 0, -0.0, -12, 10**30, 1.5, 1e-9, -2e300])
    if kind == 1:
        return random_string(rng)
    values = [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return values if kind == 2 else {random_string(rng): value for value in values}


def random_record(rng, keys):
    if not keys:
        return random_string(rng)
    members = [(random_string(rng), random_value(rng, 2)) for _ in range(rng.randrange(3))]
    members = [member for member in members if member[0] != keys[0]] + [(keys[0], random_record(rng, keys[1:]))]
    rng.shuffle(members)
    return dict(members)


def random_lines(rng, keys):
    separators = rng.choice([(",", ":"), (", ", ": "), (" ,\t", "\t: ")])
    records = [random_record(rng, keys) for _ in range(rng.randint(1, 3))]
    lines = [json.dumps(record, ensure_ascii=rng.random() < 0.5, separators=separators) for record in records]
    return (rng.choice(["\n", "\r\n", "\r", " \n\n "]).join(lines) + rng.choice(["", "\n"])).encode()


def by_python(data, keys):
    def once_each(members):
        return {key: value if [name for name, _ in members].count(key) == 1 else None for key, value in members}

    records = (json.loads(line.decode(), object_pairs_hook=once_each) for line in data.splitlines() if line.strip())
    return [functools.reduce(dict.get, keys, record).encode() for record in records]


def by_msgspec(data, keys):
    records = decoder_of(tuple(keys)).decode_lines(data)
    return [functools.reduce(lambda record, _: record.value, keys, record).encode() for record in records]


@functools.cache
def decoder_of(keys):
    kind = str
    for key in reversed(keys):
        kind = msgspec.defstruct("Record", [("value", kind)], rename={"value": key})
    return msgspec.json.Decoder(kind)


@pytest.mark.parametrize("seed", seeds(10))
def test_sound_records_are_read_and_damaged_ones_never_otherwise(seed):
    rng = random.Random(seed)
    with Floor(0.1) as floor:
        for _ in floor.count(range(1500)):
            keys = rng.choice([["text"], ["text"], ["é", "text"], ["a", "a", "a"]])
            data = random_lines(rng, keys)
            assert list(read_field(data, ".".join(keys))) == by_python(data, keys), data
            for _ in range(rng.choice([1, 1, 2])):
                at = rng.randint(0, len(data))
                data = data[:at] + rng.choice(DAMAGE) + data[at + rng.choice([0, 0, 1, 1, 999]) :]
            if (found := read_field(data, ".".join(keys))) is not None:
                assert list(found) == by_python(data, keys) == by_msgspec(data, keys), data
                floor.tested += 1


@pytest.mark.parametrize(
    "data",
    [
        rb'{"text": "a", "te\u0078t": "b"}',
        rb'{"text": "a"} {"text": "b"}',
        b'{"text":\n"a"}',
        rb'{"text": "a", "b": "\udc00"}',
        rb'{"text": "a", "b": NaN}',
        rb'{"text": "a",}',
        rb'{"text": ["a"]}',
        rb'{"b": {"text": "a"}}',
        b'{"text": "a", "b": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
        rb'"a"',
    ],
    ids=lambda data: "",
)
def test_what_is_unusual_is_refused(data):
    assert read_field(data, "text") is None
