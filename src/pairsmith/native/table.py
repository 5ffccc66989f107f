"""A hash table from byte strings to lists of 32-bit words, or to 64-bit counts.

Records lie in an arena in the order they came, so the frequent keys, which come early, share cache lines.
The index holds `hash's high half | record's offset / 8` and is probed linearly; 0 is an empty slot.

A lookup is two dependent cache misses. To hide them, `tally` takes many keys through three passes: hash each and
prefetch its slot; read each slot and prefetch its record; compare each key with its record and count it.

Every key must be followed by 16 readable bytes, as anything in a Buffer is.
"""

from __future__ import annotations

import os
from collections.abc import Iterator

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import key_of, padded_size, value_of
from cython.cimports.pairsmith.native.types import (
    Keys,
    Lookup,
    Record,
    i64,
    p_Keys,
    p_Lookup,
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


def same_bytes(one: p_u8, other: p_u8, size: i64) -> cython.bint:
    """For 16 bytes or more."""
    different: u64 = 0
    at: i64 = 0
    while at < size:
        last: i64 = min(at, size - 16)
        different |= (_word(one + last) ^ _word(other + last)) | (_word(one + last + 8) ^ _word(other + last + 8))
        at += 16
    return different == 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_key(record: p_Record, key: p_u8, size: i64, head: u64, tail: u64) -> cython.bint:
    if (record.head ^ head) | (record.tail ^ tail) | (record.key_size ^ size):
        return False
    return size <= 16 or same_bytes(key, key_of(record), size)


class Table:
    """`longest` is the size of the longest key that it ever held."""

    def __init__(self) -> None:
        self.longest = 0
        self.lookups = Buffer()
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
            self.slot_count = _FIRST_SLOTS if 8 * self.slot_count > limit // 2 else self.slot_count
            self.clear()
        return 0

    def memory(self) -> i64:
        return 8 * self.slot_count + self.arena.size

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

    def tally(self, keys: p_Keys, amounts: p_u64) -> cython.int:
        """Add its amount to each key's count; without amounts, one."""
        lookups: p_Lookup = self._prepare(keys)
        arena: p_u64 = cast(p_u64, self.arena.data)
        at: i64
        for at in range(keys.count):
            key: p_u8 = keys.text + keys.bounds[at]
            size: i64 = keys.bounds[at + 1] - keys.bounds[at]
            amount: u64 = 1 if amounts == NULL else amounts[at]
            record: p_Record = cast(p_Record, arena + lookups[at].offset)
            if unlikely(not _is_key(record, key, size, lookups[at].head, lookups[at].tail)):
                record = self._probe(key, size, lookups[at].hashed)
                if record == NULL:
                    cast(p_u64, self._insert(key, size, lookups[at].hashed, 2))[0] = amount
                    arena = cast(p_u64, self.arena.data)
                    continue
            cast(p_u64, value_of(record))[0] += amount
        return 0

    def read(self, keys: p_Keys, counts: p_u64) -> cython.int:
        """Write each key's count, or 0."""
        lookups: p_Lookup = self._prepare(keys)
        at: i64
        for at in range(keys.count):
            size: i64 = keys.bounds[at + 1] - keys.bounds[at]
            record: p_Record = self._probe(keys.text + keys.bounds[at], size, lookups[at].hashed)
            counts[at] = 0 if record == NULL else cast(p_u64, value_of(record))[0]
        return 0

    def _prepare(self, keys: p_Keys) -> p_Lookup:
        lookups: p_Lookup = cast(p_Lookup, self.lookups.reserve(cython.sizeof(Lookup) * keys.count))
        end: p_Lookup = lookups + keys.count
        slots: p_u64 = self.slots
        arena: p_u64 = cast(p_u64, self.arena.data)
        text: p_u8 = keys.text
        bound: p_u32 = keys.bounds
        mask: u64 = self.slot_count - 2  # a key starts at an even slot, so that the next is in the same line
        seed: u64 = self.seed
        lookup: p_Lookup = lookups
        while lookup < end:
            key: p_u8 = text + bound[0]
            size: i64 = bound[1] - bound[0]
            head: u64 = _word(key) & _HEAD_MASKS[min(size, 16)]
            tail: u64 = _word(key + 8) & _TAIL_MASKS[min(size, 16)]
            hashed: u64 = _hash(key, size, head, tail, seed)
            lookup.head, lookup.tail, lookup.hashed = head, tail, hashed
            prefetch(slots + (hashed & mask))
            lookup, bound = lookup + 1, bound + 1
        lookup = lookups
        while lookup < end:
            home: p_u64 = slots + (lookup.hashed & mask)
            offset: u64 = cast(u32, home[(home[0] ^ lookup.hashed) >> 32 != 0])
            prefetch(arena + offset)
            prefetch(arena + offset + 3)
            lookup.offset = offset
            lookup += 1
        return lookups

    def _probe(self, key: p_u8, size: i64, hashed: u64) -> p_Record:
        slots: p_u64 = self.slots
        mask: u64 = self.slot_count - 1
        at: u64 = hashed & (mask - 1)
        head: u64 = _word(key) & _HEAD_MASKS[min(size, 16)]
        tail: u64 = _word(key + 8) & _TAIL_MASKS[min(size, 16)]
        while slots[at]:
            if not (slots[at] ^ hashed) >> 32:
                record: p_Record = cast(p_Record, cast(p_u64, self.arena.data) + cast(u32, slots[at]))
                if _is_key(record, key, size, head, tail):
                    return record
            at = (at + 1) & mask
        return NULL

    def _insert(self, key: p_u8, size: i64, hashed: u64, words: i64) -> p_u32:
        if unlikely(self.arena.size > _MAX_ARENA or (size | words) >> 32 != 0):
            raise MemoryError("a table holds 32 GiB, and keys of 4 GiB, at most")
        if 2 * self.count >= self.slot_count:
            self._reindex(self.slot_count * (4 if self.slot_count < 1 << 20 else 2))
        record: p_Record = cast(p_Record, self.arena.extend(8 + padded_size(size) + 4 * ((words + 1) & -2)))
        record.key_size, record.value_size = size, words
        record.head = _word(key) & _HEAD_MASKS[min(size, 16)]
        record.tail = _word(key + 8) & _TAIL_MASKS[min(size, 16)]
        if size > 16:
            memcpy(key_of(record) + 16, key + 16, size - 16)
        self._link(hashed, record)
        self.count, self.longest = self.count + 1, max(self.longest, size)
        return value_of(record)

    def _link(self, hashed: u64, record: p_Record) -> cython.void:
        slots: p_u64 = self.slots
        mask: u64 = self.slot_count - 1
        at: u64 = hashed & (mask - 1)
        while slots[at]:
            at = (at + 1) & mask
        slots[at] = (hashed >> 32 << 32) | (cast(p_u64, record) - cast(p_u64, self.arena.data))

    def _reindex(self, slot_count: i64) -> cython.int:
        """Link the records anew, oldest first, so that the frequent ones get their home slots."""
        slots: p_u64 = cast(p_u64, self.index.fresh(8 * slot_count))
        self.slots, self.slot_count = slots, slot_count
        if 1 << 16 <= slot_count <= 1 << 20:  # untouched memory is free, and moving later would break up huge pages
            self.arena.reserve(max((1 << 26) - self.arena.size, 0))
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
        text: Buffer = Buffer()
        keys = cython.declare(Keys)
        amounts = cython.declare(u64[256])
        with cython.nogil:
            record: p_Record = other.following(NULL)
            while record != NULL:
                keys.count = keys.bounds[0] = text.size = 0
                while record != NULL and keys.count < 256:
                    text.append(key_of(record), record.key_size)
                    amounts[keys.count] = cast(p_u64, value_of(record))[0]
                    keys.count += 1
                    keys.bounds[keys.count] = text.size
                    record = other.following(record)
                keys.text = text.data
                self.tally(address(keys), amounts)

    def counts(self) -> Iterator[tuple[bytes, int]]:
        """Each key with its count, oldest first. The table must not change meanwhile."""
        record: p_Record = self.following(NULL)
        while record != NULL:
            yield key_of(record)[: record.key_size], cast(p_u64, value_of(record))[0]
            record = self.following(record)
