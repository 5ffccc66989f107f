"""A hash table from byte strings to lists of 32-bit words, or to 64-bit counts.

Records lie in an arena in the order they came, so the frequent keys, which come early, share cache lines. An index of
64-bit entries points to them. It is probed linearly, and 0 is an empty slot.

    index   [    0    ] [hash | 7] [hash | 3] [    0    ]
    arena   0: no key   3: "the", 41   7: "cat", 2

A lookup is two cache misses, one after the other. To hide them, a batch of keys goes through three passes: prefetch
each one's slot; read each slot and prefetch its record; compare each key with its record and count it.

Every key must be followed by 16 readable bytes, as anything in a Buffer is.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.key_batch import BATCH, KeyBatch
from cython.cimports.pairsmith.native.mixing import golden
from cython.cimports.pairsmith.native.table import (
    COUNT_WORDS,
    SHORT_KEY,
    add_to_count,
    count_of,
    entry_has_hash,
    entry_offset,
    home_slot,
    index_entry,
    key_of,
    record_size,
    value_of,
)
from cython.cimports.pairsmith.native.types import (
    Record,
    i64,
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

_SLOT_BYTES = cython.declare(i64, 8)
_FIRST_SLOTS = cython.declare(i64, 1 << 6)
_MEDIUM_SLOTS = cython.declare(i64, 1 << 16)
_LARGE_SLOTS = cython.declare(i64, 1 << 17)
_LARGE_ROOM = cython.declare(i64, 64 << 20)
_MAX_U32 = cython.declare(i64, 0xFFFF_FFFF)
_MAX_ARENA = cython.declare(i64, 8 * _MAX_U32)  # as far as an entry's offset reaches
# For each size up to 16, the bits of a key's first and second eight bytes that belong to the key.
HEAD_MASKS = [256 ** min(size, 8) - 1 for size in range(17)]
TAIL_MASKS = [256 ** max(size - 8, 0) - 1 for size in range(17)]
_HEAD_MASKS = cython.declare(u64[17], HEAD_MASKS)
_TAIL_MASKS = cython.declare(u64[17], TAIL_MASKS)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(data: p_u8) -> u64:
    """Eight bytes from any address."""
    word = cython.declare(u64)
    memcpy(address(word), data, 8)
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _head(key: p_u8, size: i64) -> u64:
    return _word(key) & _HEAD_MASKS[min(size, SHORT_KEY)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tail(key: p_u8, size: i64) -> u64:
    return _word(key + 8) & _TAIL_MASKS[min(size, SHORT_KEY)]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix(left: u64, right: u64) -> u64:
    """Multiply, and fold the product's two halves together."""
    product: u128 = cast(u128, left) * right
    return cast(u64, product) ^ cast(u64, product >> 64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hash(key: p_u8, size: i64, head: u64, tail: u64, seed: u64) -> u64:
    hashed: u64 = _mix(head ^ seed, (tail ^ golden()) + size)
    at: i64 = SHORT_KEY
    while at < size:
        block: p_u8 = key + min(at, size - 16)  # the last block overlaps the one before, so as to stay inside the key
        hashed = _mix(_word(block) ^ seed, _word(block + 8) ^ hashed)
        at += 16
    return hashed


def hash_bytes(key: p_u8, size: i64, seed: u64) -> u64:
    return _hash(key, size, _head(key, size), _tail(key, size), seed)


def hash_all(lookups: p_Lookup, count: i64, seed: u64) -> cython.void:
    at: i64
    for at in range(count):
        key: p_u8 = lookups[at].key
        size: i64 = lookups[at].size
        lookups[at].hashed = _hash(key, size, _head(key, size), _tail(key, size), seed)


def random_seed() -> int:
    """Results never depend on a seed. Crafted collisions do."""
    return int.from_bytes(os.urandom(8))


def same_bytes(one: p_u8, other: p_u8, size: i64) -> cython.bint:
    """Compare 16 bytes or more."""
    different: u64 = 0
    at: i64 = 0
    while at < size:
        block: i64 = min(at, size - 16)
        different |= _word(one + block) ^ _word(other + block)
        different |= _word(one + block + 8) ^ _word(other + block + 8)
        at += 16
    return different == 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_key(record: p_Record, key: p_u8, size: i64, head: u64, tail: u64) -> cython.bint:
    different: u64 = (record.head ^ head) | (record.tail ^ tail) | (record.key_size ^ size)  # one branch, not three
    if different:
        return False
    return size <= SHORT_KEY or same_bytes(key, key_of(record), size)


class Table:
    """`longest` is the size of the longest key that it ever held."""

    slots: p_u64
    slot_count: i64

    def __init__(self, seed: int | None = None) -> None:
        self.longest = 0
        self.seed = random_seed() if seed is None else seed
        self.index, self.arena = Buffer(), Buffer()
        self._new_index(_FIRST_SLOTS)
        self.clear()

    def clear(self) -> cython.int:
        # An empty slot points to this first record. No key matches it, because an empty key's head is 0.
        blank: p_Record = cast(p_Record, self.arena.zeroed(cython.sizeof(Record)))
        blank.head = 1
        self.count = self.removed = 0
        memset(self.slots, 0, _SLOT_BYTES * self.slot_count)
        return 0

    def trim(self, limit: i64) -> cython.int:
        """Empty the table if it has grown past `limit` bytes."""
        if unlikely(self.memory() > limit):
            if _SLOT_BYTES * self.slot_count > limit // 2:
                self._new_index(_FIRST_SLOTS)
            self.clear()
        return 0

    def memory(self) -> i64:
        return _SLOT_BYTES * self.slot_count + self.arena.size

    def following(self, record: p_Record) -> p_Record:
        """The first record after NULL, then each next one, then NULL."""
        if record == NULL:
            record = cast(p_Record, self.arena.data)
        while True:
            record = cast(p_Record, cast(p_u8, record) + record_size(record.key_size, record.value_size))
            if cast(p_u8, record) >= self.arena.end():
                return NULL
            if record.key_size or not record.head:  # it is not blank
                return record

    def remove(self, record: p_Record) -> cython.void:
        """It becomes blank, as the first record is. Its memory stays in use."""
        record.value_size = (record_size(record.key_size, record.value_size) - record_size(0, 0)) // cython.sizeof(u32)
        record.key_size, record.head = 0, 1
        self.count -= 1
        self.removed += 1

    def find(self, key: p_u8, size: i64) -> p_Record:
        """A key's record, or NULL."""
        return self._probe(key, size, hash_bytes(key, size, self.seed))

    def insert(self, key: p_u8, size: i64, words: i64) -> p_u32:
        """Add a key that is absent, and return where to write its value."""
        return value_of(self._insert(key, size, hash_bytes(key, size, self.seed), words))

    def add_batch(self, batch: KeyBatch) -> cython.int:
        """Add its amount to each key's count, and empty the batch."""
        hash_all(batch.lookups, batch.count, self.seed)
        self.add_hashed(batch.lookups, batch.count)
        batch.count = 0
        return 0

    def add_hashed(self, lookups: p_Lookup, count: i64) -> cython.int:
        """The same for up to BATCH keys that were hashed with this table's seed."""
        guesses = cython.declare(u32[BATCH])
        self._guess_records(lookups, count, guesses)
        at: i64
        for at in range(count):
            key: p_u8 = lookups[at].key
            size: i64 = lookups[at].size
            record: p_Record = cast(p_Record, self.arena.as_u64() + guesses[at])
            if unlikely(not _has_key(record, key, size, _head(key, size), _tail(key, size))):
                record = self._probe(key, size, lookups[at].hashed)
                if record == NULL:
                    record = self._insert(key, size, lookups[at].hashed, COUNT_WORDS)
            add_to_count(record, lookups[at].amount)
        return 0

    def read_batch(self, batch: KeyBatch, counts: Buffer) -> cython.int:
        """Append each key's count, or 0, to `counts`, and empty the batch."""
        lookups: p_Lookup = batch.lookups
        guesses = cython.declare(u32[BATCH])
        hash_all(lookups, batch.count, self.seed)
        self._guess_records(lookups, batch.count, guesses)
        found: p_u64 = counts.extend_u64(batch.count)
        at: i64
        for at in range(batch.count):
            record: p_Record = self._probe(lookups[at].key, lookups[at].size, lookups[at].hashed)
            found[at] = 0 if record == NULL else count_of(record)
        batch.count = 0
        return 0

    def _guess_records(self, lookups: p_Lookup, count: i64, guesses: p_u32) -> cython.void:
        """The first two passes. Note for each key the offset of the record that is probably its own."""
        slots: p_u64 = self.slots
        slot_count: u64 = self.slot_count
        arena: p_u64 = self.arena.as_u64()
        at: i64
        for at in range(count):
            prefetch(slots + home_slot(lookups[at].hashed, slot_count))
        for at in range(count):
            hashed: u64 = lookups[at].hashed
            home: p_u64 = slots + home_slot(hashed, slot_count)
            # These take no branch, because it could not be predicted.
            entry: u64 = home[not entry_has_hash(home[0], hashed)]
            guesses[at] = entry_offset(entry) * entry_has_hash(entry, hashed)
            prefetch(arena + guesses[at])
            prefetch(arena + guesses[at] + 3)  # the count, which may lie in the next cache line

    def _probe(self, key: p_u8, size: i64, hashed: u64) -> p_Record:
        slots: p_u64 = self.slots
        last_slot: u64 = self.slot_count - 1
        head: u64 = _head(key, size)
        tail: u64 = _tail(key, size)
        at: u64 = home_slot(hashed, self.slot_count)
        while slots[at]:
            if entry_has_hash(slots[at], hashed):
                record: p_Record = cast(p_Record, self.arena.as_u64() + entry_offset(slots[at]))
                if _has_key(record, key, size, head, tail):
                    return record
            at = (at + 1) & last_slot
        return NULL

    def _insert(self, key: p_u8, size: i64, hashed: u64, words: i64) -> p_Record:
        """Make a record. If its value is a count, that starts at 0."""
        if unlikely(self.arena.size > _MAX_ARENA or size > _MAX_U32 or words > _MAX_U32):
            raise MemoryError("a table holds 32 GiB, and keys of 4 GiB, at most")
        if 2 * (self.count + self.removed) >= self.slot_count:
            self._grow_index()
        record: p_Record = cast(p_Record, self.arena.reserve(record_size(size, words)))
        self.arena.size += record_size(size, words)
        record.key_size, record.value_size = size, words
        record.head, record.tail = _head(key, size), _tail(key, size)
        if size > SHORT_KEY:
            memcpy(key_of(record) + SHORT_KEY, key + SHORT_KEY, size - SHORT_KEY)
        cast(p_u64, value_of(record))[0] = 0  # where there is no value, this falls in the arena's slack
        self._link(index_entry(hashed, cast(p_u64, record) - self.arena.as_u64()))
        self.count += 1
        self.longest = max(self.longest, size)
        return record

    def _link(self, entry: u64) -> cython.void:
        """Put an entry in the first free slot from its home on."""
        slots: p_u64 = self.slots
        last_slot: u64 = self.slot_count - 1
        at: u64 = home_slot(entry, self.slot_count)
        while slots[at]:
            at = (at + 1) & last_slot
        slots[at] = entry

    def _grow_index(self) -> cython.int:
        """An entry tells its home, so no record is read, and both indexes are gone through in order."""
        if self.slot_count == _LARGE_SLOTS:
            # Untouched memory is free, and moving these later would break up their huge pages.
            self.index.reserve(_LARGE_ROOM)
            self.arena.reserve(_LARGE_ROOM)
            self.slots = self.index.as_u64()
        entries: p_u64 = self.arena.reserve_u64(self.count + self.removed)  # they wait where later records will lie
        count: i64 = 0
        at: i64
        for at in range(self.slot_count):
            entries[count] = self.slots[at]
            count += self.slots[at] != 0  # a branch here could not be predicted
        self._new_index(self.slot_count * (4 if self.slot_count < _MEDIUM_SLOTS else 2))
        for at in range(count):
            self._link(entries[at])
        return 0

    def _new_index(self, slot_count: i64) -> cython.int:
        self.slots = cast(p_u64, self.index.zeroed(_SLOT_BYTES * slot_count))
        self.slot_count = slot_count
        return 0

    # For Python callers.

    def __len__(self) -> int:
        return self.count

    def put_all(self, entries: Any) -> None:
        """Insert (key, word) pairs whose keys are distinct and absent."""
        padded: Buffer = Buffer()
        key: bytes
        for key, word in entries:
            padded.clear()
            padded.append(cast(p_u8, key), len(key))
            self.insert(padded.data, padded.size, 1)[0] = word

    def add_all(self, entries: Any) -> None:
        """Add (key, count) pairs."""
        batch: KeyBatch = KeyBatch()
        for key, amount in entries:
            padded: Buffer = Buffer(key)
            batch.push(padded.data, padded.size, amount)
            self.add_batch(batch)

    def counts(self) -> Iterator[tuple[bytes, int]]:
        """Each key with its count, oldest first. The table must not change meanwhile."""
        record: p_Record = self.following(NULL)
        while record != NULL:
            yield key_of(record)[: record.key_size], count_of(record)
            record = self.following(record)
