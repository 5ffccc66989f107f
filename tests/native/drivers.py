"""A kernel through which the tests reach what only other kernels can call. compiled.py compiles it."""

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.cache import Cache
from cython.cimports.pairsmith.native.key_batch import KeyBatch
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import Keys, p_Question, p_Record, p_u8, p_u32, u32
from cython.cimports.pairsmith.native.utf8 import previous_character, read_character


def append(buffer: Buffer, source: Buffer):
    buffer.append(source.data, source.size)


def append_padded(buffer: Buffer, source: Buffer):
    buffer.append_padded(source.data, source.size)


def push(buffer: Buffer, kind, value):
    if kind == "u4":
        buffer.push_u32(value)
    elif kind == "i8":
        buffer.push_i64(value)
    else:
        buffer.push_u64(value)


def items(buffer: Buffer, kind):
    if kind == "u4":
        return [buffer.as_u32()[at] for at in range(buffer.count_u32())]
    if kind == "i8":
        return [buffer.as_i64()[at] for at in range(buffer.count_i64())]
    return [buffer.as_u64()[at] for at in range(buffer.count_u64())]


def zeroed(buffer: Buffer, size):
    buffer.zeroed(size)


def fresh(buffer: Buffer, size):
    """The address and the content of the new memory."""
    start: p_u8 = buffer.fresh(size)
    return cast(cython.size_t, start), start[:size]


def insert(table: Table, key: Buffer, words):
    value: p_u32 = table.insert(key.data, key.size, len(words))
    for at, word in enumerate(words):
        value[at] = word


def find(table: Table, key: Buffer):
    record: p_Record = table.find(key.data, key.size)
    return None if record == NULL else [value_of(record)[at] for at in range(record.value_size)]


def trim(table: Table, limit):
    table.trim(limit)


def add_in_batches(table: Table, entries):
    batch: KeyBatch = KeyBatch()
    key: Buffer
    for key, amount in entries:
        batch.push(key.data, key.size, amount)
        if batch.is_full():
            table.add_batch(batch)
    table.add_batch(batch)


def look_up(cache: Cache, wanted):
    """One window of keys."""
    text: Buffer = Buffer(b"".join(wanted))
    keys = cython.declare(Keys)
    keys.text, keys.count, keys.bounds[0] = text.data, len(wanted), 0
    for at, key in enumerate(wanted):
        keys.bounds[at + 1] = keys.bounds[at] + len(key)
    cache.look_up(address(keys))


def answer_and_fill(cache: Cache, value_of_key):
    """The keys that the cache asked for, and then its words and its marks."""
    asked, kept_alive = [], []
    for at in range(cache.asked):
        question: p_Question = cast(p_Question, cache.questions.data) + cast(cython.long, at)
        asked.append(cache.texts.data[question.start : question.start + question.size])
        answer: Buffer = Buffer()
        for word in value_of_key(asked[-1]):
            answer.push_u32(word)
        question.answer, question.count = answer.as_u32(), answer.count_u32()
        kept_alive.append(answer)
    words: Buffer = Buffer()
    marks: Buffer = Buffer()
    cache.fill(words, marks)
    return asked, items(words, "u4"), items(marks, "i8")


def load(texts: Texts, index):
    text: Buffer = Buffer()
    texts.load(index, text)
    return bytes(text)


def characters(text: Buffer, size):
    """The start and the code point of each character in a buffer's first bytes."""
    found = []
    point = cython.declare(u32)
    at: cython.long = 0
    while at < size:
        start = at
        at += read_character(text.data + at, size - at, address(point))
        found.append((start, point))
    return found


def start_of_previous(text: Buffer, position):
    return previous_character(text.data, 0, position)
