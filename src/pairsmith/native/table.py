"""A hash table from byte strings to lists of 32-bit words, or to 64-bit counts.

Records lie in an arena in the order they came, so the frequent keys, which come early, share cache lines.
The index holds `hash's high half | record's offset / 8` and is probed linearly; 0 is an empty slot.

A lookup is two dependent cache misses. To hide them, many keys go through three passes together:

    prepare   hash every key and prefetch its slot; then read every slot and prefetch its record
    gather    compare each key with its record and copy the value (or `tally`: add one to it)

Every key must be followed by 16 readable bytes, as anything in a Buffer is.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import (
    Record,
    i64,
    p_Keys,
    p_Record,
    p_u8,
    p_u32,
    p_u64,
    prefetch,
    u32,
    u64,
    u128,
    unlikely,
)

_FIRST_SLOTS = cython.declare(i64, 1024)
_MAX_ARENA = cython.declare(i64, 8 * 0xFFFF_FFFF)
_HEAD_MASKS = cython.declare(u64[17], [(1 << 8 * min(size, 8)) - 1 for size in range(17)])
_TAIL_MASKS = cython.declare(u64[17], [(1 << 8 * max(size - 8, 0)) - 1 for size in range(17)])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(data: p_u8) -> u64:
    word = cython.declare(u64)
    memcpy(address(word), data, 8)
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix(left: u64, right: u64) -> u64:
    product: u128 = cast(u128, left) * right
    return cast(u64, product) ^ cast(u64, product >> 64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hash(key: p_u8, size: i64, head: u64, tail: u64, seed: u64) -> u64:
    hashed: u64 = _mix(head ^ seed, (tail ^ cast(u64, 0x9E3779B97F4A7C15)) + size)
    at: i64 = 16
    while at < size:
        last: p_u8 = key + min(at, size - 16)
        hashed = _mix(_word(last) ^ seed, _word(last + 8) ^ hashed)
        at += 16
    return hashed


def hash_bytes(key: p_u8, size: i64, seed: u64) -> u64:
    short: i64 = min(size, 16)
    return _hash(key, size, _word(key) & _HEAD_MASKS[short], _word(key + 8) & _TAIL_MASKS[short], seed)


def key_of(record: p_Record) -> p_u8:
    return cast(p_u8, address(record.head))


def value_of(record: p_Record) -> p_u32:
    return cast(p_u32, key_of(record) + _padded(record.key_size))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _padded(key_size: i64) -> i64:
    return max((key_size + 7) & -8, 16)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _prepared_value(keys: p_Keys, at: i64, record: p_Record) -> p_u32:
    """The value of the record that `prepare` chose for a key, or NULL if it is another key's."""
    size: i64 = keys.bounds[at + 1] - keys.bounds[at]
    if unlikely(((record.head ^ keys.heads[at]) | (record.tail ^ keys.tails[at]) | (record.key_size ^ size)) != 0):
        return NULL
    if size <= 16:
        return cast(p_u32, record + 1)
    key: p_u8 = keys.text + keys.bounds[at]
    different: u64 = 0
    offset: i64 = 16
    while offset < size:
        last: i64 = min(offset, size - 16)
        different |= _word(key + last) ^ _word(key_of(record) + last)
        different |= _word(key + last + 8) ^ _word(key_of(record) + last + 8)
        offset += 16
    return NULL if different else value_of(record)


class Table:
    """`gather` and `tally` leave keys of more than `longest` bytes to their caller."""

    def __init__(self, longest: i64 = 2**32 - 1) -> None:
        self.longest = longest
        self.seed = int.from_bytes(os.urandom(8))  # results never depend on it; crafted collisions do
        self.index = Buffer()
        self.arena = Buffer()
        self.count = 0
        self.slot_count = _FIRST_SLOTS
        self.clear()

    def clear(self) -> cython.int:
        self.arena.zeroed(cython.sizeof(Record))  # the record of an empty slot; no key matches it
        cast(p_Record, self.arena.data).head = 1
        self.count = 0
        return self._reindex(self.slot_count)

    def trim(self, limit: i64) -> cython.int:
        """Empty the table if it has grown past `limit` bytes. Keys prepared before are stale."""
        if unlikely(self.memory() > limit):
            self.slot_count = _FIRST_SLOTS if self.index.size > limit // 2 else self.slot_count
            self.clear()
        return 0

    def memory(self) -> i64:
        return self.index.size + self.arena.size

    def following(self, record: p_Record) -> p_Record:
        """The first record after NULL, then each next one, then NULL."""
        after: p_u8 = self.arena.data + cython.sizeof(Record)
        if record != NULL:
            after = cast(p_u8, value_of(record) + ((record.value_size + 1) & -2))
        return cast(p_Record, after) if after < self.arena.data + self.arena.size else NULL

    def find(self, key: p_u8, size: i64) -> p_Record:
        return self._probe(key, size, hash_bytes(key, size, self.seed))

    def insert(self, key: p_u8, size: i64, words: i64) -> p_u32:
        """Add a key that is absent, and return where to write its value."""
        return self._insert(key, size, hash_bytes(key, size, self.seed), words)

    def add(self, key: p_u8, size: i64, amount: u64) -> cython.int:
        """Add to a key's count."""
        hashed: u64 = hash_bytes(key, size, self.seed)
        record: p_Record = self._probe(key, size, hashed)
        if record == NULL:
            cast(p_u64, self._insert(key, size, hashed, 2))[0] = amount
        else:
            cast(p_u64, value_of(record))[0] += amount
        return 0

    def prepare(self, keys: p_Keys) -> cython.void:
        slots: p_u64 = cast(p_u64, self.index.data)
        arena: p_u64 = cast(p_u64, self.arena.data)
        text: p_u8 = keys.text
        mask: u64 = self.slot_count - 1
        seed: u64 = self.seed
        longest: i64 = self.longest
        count: i64 = keys.count
        at: i64
        for at in range(count):
            key: p_u8 = text + keys.bounds[at]
            size: i64 = keys.bounds[at + 1] - keys.bounds[at]
            head: u64 = _word(key) & _HEAD_MASKS[min(size, 16)]
            tail: u64 = _word(key + 8) & _TAIL_MASKS[min(size, 16)]
            hashed: u64 = _hash(key, min(size, longest), head, tail, seed)
            keys.heads[at], keys.tails[at], keys.hashes[at] = head, tail, hashed
            prefetch(slots + (hashed & mask))
        for at in range(count):
            hashed = keys.hashes[at]
            home: u64 = slots[hashed & mask]
            neighbour: u64 = slots[(hashed + 1) & mask]
            offset: u32 = cast(u32, neighbour if (home ^ hashed) >> 32 else home)
            keys.records[at] = offset
            prefetch(arena + offset)
            prefetch(arena + offset + 4)

    def gather(self, keys: p_Keys, first: i64, out: Buffer) -> i64:
        """Append the values of prepared keys to `out`. Stop at the first absent key and return its number."""
        arena: p_u64 = cast(p_u64, self.arena.data)
        count: i64 = keys.count
        target: p_u8 = out.reserve(16 * (count - first))
        at: i64 = first
        while at < count:
            record: p_Record = cast(p_Record, arena + keys.records[at])
            value: p_u32 = _prepared_value(keys, at, record)
            if unlikely(value == NULL):
                record = self._probe(
                    keys.text + keys.bounds[at], keys.bounds[at + 1] - keys.bounds[at], keys.hashes[at]
                )
                if record == NULL:
                    break
                value = value_of(record)
            size: i64 = 4 * cast(i64, record.value_size)
            if size > 16:
                if unlikely(target + size + 16 * (count - at) > out.data + out.capacity):
                    out.size = target - out.data
                    target = out.reserve(size + 16 * (count - at))
                copied: i64 = 16
                while copied < size:
                    memcpy(target + copied, cast(p_u8, value) + copied, 48)
                    copied += 48
            memcpy(target, value, 16)
            target += size
            at += 1
        out.size = target - out.data
        return at

    def tally(self, keys: p_Keys, first: i64) -> i64:
        """Count prepared keys. Stop at the first that is too long and return its number."""
        arena: p_u64 = cast(p_u64, self.arena.data)
        at: i64
        for at in range(first, keys.count):
            value: p_u32 = _prepared_value(keys, at, cast(p_Record, arena + keys.records[at]))
            if unlikely(value == NULL):
                size: i64 = keys.bounds[at + 1] - keys.bounds[at]
                if size > self.longest:
                    return at
                self.add(keys.text + keys.bounds[at], size, 1)
                arena = cast(p_u64, self.arena.data)
            else:
                cast(p_u64, value)[0] += 1
        return keys.count

    def _probe(self, key: p_u8, size: i64, hashed: u64) -> p_Record:
        slots: p_u64 = cast(p_u64, self.index.data)
        mask: u64 = self.slot_count - 1
        at: u64 = hashed & mask
        while slots[at]:
            if not (slots[at] ^ hashed) >> 32:
                record: p_Record = cast(p_Record, cast(p_u64, self.arena.data) + cast(u32, slots[at]))
                if record.key_size == size and memcmp(key_of(record), key, size) == 0:
                    return record
            at = (at + 1) & mask
        return NULL

    def _insert(self, key: p_u8, size: i64, hashed: u64, words: i64) -> p_u32:
        if unlikely(self.arena.size > _MAX_ARENA or (size | words) >> 32 != 0):
            raise MemoryError("a table holds 32 GiB, and keys of 4 GiB, at most")
        if 2 * self.count >= self.slot_count:
            self._reindex(self.slot_count * (4 if self.slot_count < 1 << 20 else 2))
        record: p_Record = cast(p_Record, self.arena.extend(8 + _padded(size) + 4 * ((words + 1) & -2)))
        record.key_size, record.value_size = size, words
        record.head = _word(key) & _HEAD_MASKS[min(size, 16)]
        record.tail = _word(key + 8) & _TAIL_MASKS[min(size, 16)]
        if size > 16:
            memcpy(key_of(record) + 16, key + 16, size - 16)
        self._link(hashed, record)
        self.count += 1
        return value_of(record)

    def _link(self, hashed: u64, record: p_Record) -> cython.void:
        slots: p_u64 = cast(p_u64, self.index.data)
        mask: u64 = self.slot_count - 1
        at: u64 = hashed & mask
        while slots[at]:
            at = (at + 1) & mask
        slots[at] = (hashed >> 32 << 32) | (cast(p_u64, record) - cast(p_u64, self.arena.data))

    def _reindex(self, slot_count: i64) -> cython.int:
        """Link the records anew, oldest first, so that the frequent ones get their home slots."""
        slots: p_u64 = cast(p_u64, self.index.zeroed(8 * slot_count))
        self.slot_count = slot_count
        hashes = cython.declare(u64[64])
        records = cython.declare(p_Record[64])
        record: p_Record = self.following(NULL)
        at: i64
        while record != NULL:
            waiting: i64 = 0
            while record != NULL and waiting < 64:
                hashes[waiting], records[waiting] = hash_bytes(key_of(record), record.key_size, self.seed), record
                prefetch(slots + (hashes[waiting] & (slot_count - 1)))
                waiting += 1
                record = self.following(record)
            for at in range(waiting):
                self._link(hashes[at], records[at])
        return 0

    # For Python callers.

    def __len__(self) -> int:
        return self.count

    def put_all(self, entries: object) -> None:
        """Insert (key, word) pairs whose keys are distinct and absent."""
        padded: Buffer = Buffer()
        key: bytes
        for key, word in entries:  # type: ignore[attr-defined]
            padded.size = 0
            self.insert(padded.append(cast(p_u8, key), len(key)), len(key), 1)[0] = word

    def add_all(self, entries: object) -> None:
        """Add (key, count) pairs."""
        padded: Buffer = Buffer()
        key: bytes
        for key, amount in entries:  # type: ignore[attr-defined]
            padded.size = 0
            self.add(padded.append(cast(p_u8, key), len(key)), len(key), amount)

    def absorb(self, other: Table) -> None:
        """Add another table's counts."""
        with cython.nogil:
            record: p_Record = other.following(NULL)
            while record != NULL:
                self.add(key_of(record), record.key_size, cast(p_u64, value_of(record))[0])
                record = other.following(record)

    def counts(self) -> Iterator[tuple[bytes, int]]:
        """Each key with its count, oldest first. The table must not change meanwhile."""
        record: p_Record = self.following(NULL)
        while record != NULL:
            yield key_of(record)[: record.key_size], cast(p_u64, value_of(record))[0]
            record = self.following(record)
