"""A kernel through which the tests reach what only other kernels can call. compiled.py compiles it."""

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.draft import Draft
from cython.cimports.pairsmith.native.key_batch import KeyBatch
from cython.cimports.pairsmith.native.probes import CacheSlot
from cython.cimports.pairsmith.native.shared_cache import SharedCache
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import Keys, p_Record, p_u8, p_u32, u32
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


def look_up_and_fill(draft: Draft, windows, value_of_key):
    """The keys that the draft asked for, and then its words and its marks. It leaves the GIL as the encoder does."""
    keys = cython.declare(Keys)
    draft.cache.open()
    for window in windows:
        text: Buffer = Buffer(b"".join(window))
        keys.text, keys.count, keys.bounds[0] = text.data, len(window), 0
        for at, key in enumerate(window):
            keys.bounds[at + 1] = keys.bounds[at] + len(key)
        with cython.nogil:
            draft.look_up(address(keys))
    asked, kept_alive = [], []
    for at in range(draft.asked):
        asked.append(draft.question_key(at)[: draft.question(at).size])
        answer: Buffer = Buffer()
        for word in value_of_key(asked[-1]):
            answer.push_u32(word)
        draft.question(at).value.words, draft.question(at).value.count = answer.as_u32(), answer.count_u32()
        kept_alive.append(answer)
    words: Buffer = Buffer()
    marks: Buffer = Buffer()
    with cython.nogil:
        draft.fill(words, marks)
        draft.cache.keep_up()
    draft.cache.close()
    return asked, items(words, "u4"), items(marks, "i8")


def cache_bytes(cache: SharedCache):
    return cache.current.slot_count * cython.sizeof(CacheSlot) + cache.current.arena.capacity * cython.sizeof(u32)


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
