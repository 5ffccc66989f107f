"""A hash table from byte strings to lists of 32-bit words, or to 64-bit counts.

Records lie in an arena in the order they came, so the frequent keys, which come early, share cache lines. An index of
64-bit entries points to them. It is probed linearly, and 0 is an empty slot.

    index   [    0    ] [hash | 7] [hash | 3] [    0    ]
    arena   0: no key   3: "the", 41   7: "cat", 2

A lookup is two cache misses, one after the other. To hide them, a batch of keys goes through three passes: hash each
and prefetch its slot; read each slot and prefetch its record; compare each key with its record and count it.

Every key must be followed by 16 readable bytes, as anything in a Buffer is.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.key_batch import KeyBatch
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
    Lookup,
    Record,
    i64,
    key_at,
    key_size_at,
    p_Keys,
    p_Lookup,
    p_Record,
    p_u8,
    p_u32,
    p_u64,
    prefetch,
    u64,
    u128,
    unlikely,
)

_SLOT_BYTES = cython.declare(i64, 8)
_FIRST_SLOTS = cython.declare(i64, 1 << 10)
_MEDIUM_SLOTS = cython.declare(i64, 1 << 16)
_LARGE_SLOTS = cython.declare(i64, 1 << 20)
_MEDIUM_ARENA = cython.declare(i64, 64 << 20)
_MAX_U32 = cython.declare(i64, 0xFFFF_FFFF)
_MAX_ARENA = cython.declare(i64, 8 * _MAX_U32)  # as far as an entry's offset reaches
# For each size up to 16, the bits of a key's first and second eight bytes that belong to the key.
_HEAD_MASKS = cython.declare(u64[17], [256 ** min(size, 8) - 1 for size in range(17)])
_TAIL_MASKS = cython.declare(u64[17], [256 ** max(size - 8, 0) - 1 for size in range(17)])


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
        # An empty slot points to this first record. No key matches it, because an empty key's head is 0.
        blank: p_Record = cast(p_Record, self.arena.zeroed(cython.sizeof(Record)))
        blank.head = 1
        self.count = 0
        return self._reindex(self.slot_count)

    def trim(self, limit: i64) -> cython.int:
        """Empty the table if it has grown past `limit` bytes."""
        if unlikely(self.memory() > limit):
            if _SLOT_BYTES * self.slot_count > limit // 2:
                self.slot_count = _FIRST_SLOTS
            self.clear()
        return 0

    def memory(self) -> i64:
        return _SLOT_BYTES * self.slot_count + self.arena.size

    def following(self, record: p_Record) -> p_Record:
        """The first record after NULL, then each next one, then NULL."""
        if record == NULL:
            record = cast(p_Record, self.arena.data)
        after: p_u8 = cast(p_u8, record) + record_size(record.key_size, record.value_size)
        return cast(p_Record, after) if after < self.arena.end() else NULL

    def find(self, key: p_u8, size: i64) -> p_Record:
        """A key's record, or NULL."""
        return self._probe(key, size, hash_bytes(key, size, self.seed))

    def insert(self, key: p_u8, size: i64, words: i64) -> p_u32:
        """Add a key that is absent, and return where to write its value."""
        return value_of(self._insert(key, size, hash_bytes(key, size, self.seed), words))

    def add(self, key: p_u8, size: i64, amount: u64) -> cython.int:
        """Add to a key's count."""
        hashed: u64 = hash_bytes(key, size, self.seed)
        record: p_Record = self._probe(key, size, hashed)
        if record == NULL:
            record = self._insert(key, size, hashed, COUNT_WORDS)
        add_to_count(record, amount)
        return 0

    def add_batch(self, batch: KeyBatch) -> cython.int:
        """Add its amount to each key's count, and empty the batch."""
        keys: p_Keys = address(batch.keys)
        lookups: p_Lookup = self._prepare(keys)
        at: i64
        for at in range(keys.count):
            key: p_u8 = key_at(keys, at)
            size: i64 = key_size_at(keys, at)
            lookup: p_Lookup = lookups + at
            record: p_Record = cast(p_Record, self.arena.as_u64() + lookup.offset)
            if unlikely(not _has_key(record, key, size, lookup.head, lookup.tail)):
                record = self._probe(key, size, lookup.hashed)
                if record == NULL:
                    record = self._insert(key, size, lookup.hashed, COUNT_WORDS)
            add_to_count(record, batch.amounts[at])
        batch.clear()
        return 0

    def read_batch(self, batch: KeyBatch, counts: Buffer) -> cython.int:
        """Append each key's count, or 0, to `counts`, and empty the batch."""
        keys: p_Keys = address(batch.keys)
        lookups: p_Lookup = self._prepare(keys)
        found: p_u64 = counts.extend_u64(keys.count)
        at: i64
        for at in range(keys.count):
            record: p_Record = self._probe(key_at(keys, at), key_size_at(keys, at), lookups[at].hashed)
            found[at] = 0 if record == NULL else count_of(record)
        batch.clear()
        return 0

    def _prepare(self, keys: p_Keys) -> p_Lookup:
        """The first two passes over a batch."""
        lookups: p_Lookup = cast(p_Lookup, self.lookups.reserve(cython.sizeof(Lookup) * keys.count))
        self._hash_keys(keys, lookups)
        self._guess_records(lookups, keys.count)
        return lookups

    def _hash_keys(self, keys: p_Keys, lookups: p_Lookup) -> cython.void:
        """Hash each key, and prefetch its slot."""
        slots: p_u64 = self.slots
        slot_count: u64 = self.slot_count
        seed: u64 = self.seed
        at: i64
        for at in range(keys.count):
            key: p_u8 = key_at(keys, at)
            size: i64 = key_size_at(keys, at)
            head: u64 = _head(key, size)
            tail: u64 = _tail(key, size)
            hashed: u64 = _hash(key, size, head, tail, seed)
            lookups[at].head, lookups[at].tail, lookups[at].hashed = head, tail, hashed
            prefetch(slots + home_slot(hashed, slot_count))

    def _guess_records(self, lookups: p_Lookup, count: i64) -> cython.void:
        """Note for each key the record that is probably its own, and prefetch it."""
        slots: p_u64 = self.slots
        slot_count: u64 = self.slot_count
        arena: p_u64 = self.arena.as_u64()
        at: i64
        for at in range(count):
            home: p_u64 = slots + home_slot(lookups[at].hashed, slot_count)
            is_second: cython.bint = not entry_has_hash(home[0], lookups[at].hashed)
            offset: u64 = entry_offset(home[is_second])  # no branch, because it could not be predicted
            prefetch(arena + offset)
            prefetch(arena + offset + 3)  # the count, which may lie in the next cache line
            lookups[at].offset = offset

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
        if 2 * self.count >= self.slot_count:
            self._grow_index()
        record: p_Record = cast(p_Record, self.arena.extend(record_size(size, words)))
        record.key_size, record.value_size = size, words
        record.head, record.tail = _head(key, size), _tail(key, size)
        if size > SHORT_KEY:
            memcpy(key_of(record) + SHORT_KEY, key + SHORT_KEY, size - SHORT_KEY)
        cast(p_u64, value_of(record))[0] = 0  # where there is no value, this falls in the arena's slack
        self._link(hashed, record)
        self.count += 1
        self.longest = max(self.longest, size)
        return record

    def _link(self, hashed: u64, record: p_Record) -> cython.void:
        """Enter a record in the first free slot from its home on."""
        slots: p_u64 = self.slots
        last_slot: u64 = self.slot_count - 1
        at: u64 = home_slot(hashed, self.slot_count)
        while slots[at]:
            at = (at + 1) & last_slot
        slots[at] = index_entry(hashed, cast(p_u64, record) - self.arena.as_u64())

    def _grow_index(self) -> cython.int:
        """Grow in large steps while that costs little memory, because each step links every record again."""
        factor: i64 = 4 if self.slot_count < _LARGE_SLOTS else 2
        return self._reindex(factor * self.slot_count)

    def _reindex(self, slot_count: i64) -> cython.int:
        """Link the records anew, oldest first, so that the frequent ones get their home slots."""
        self.slots = cast(p_u64, self.index.fresh(_SLOT_BYTES * slot_count))
        self.slot_count = slot_count
        if _MEDIUM_SLOTS <= slot_count <= _LARGE_SLOTS:
            # Untouched memory is free, and moving the arena later would break up its huge pages.
            self.arena.reserve(max(_MEDIUM_ARENA - self.arena.size, 0))
        record: p_Record = self.following(NULL)
        while record != NULL:
            record = self._link_some(record)
        return 0

    def _link_some(self, record: p_Record) -> p_Record:
        """Link up to 64 records from this one on, with their slots prefetched together. Returns the next one."""
        hashes = cython.declare(u64[64])
        records = cython.declare(p_Record[64])
        waiting: i64 = 0
        while record != NULL and waiting < 64:
            records[waiting] = record
            hashes[waiting] = hash_bytes(key_of(record), record.key_size, self.seed)
            prefetch(self.slots + home_slot(hashes[waiting], self.slot_count))
            waiting += 1
            record = self.following(record)
        at: i64
        for at in range(waiting):
            self._link(hashes[at], records[at])
        return record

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
        padded: Buffer = Buffer()
        key: bytes
        for key, amount in entries:
            padded.clear()
            padded.append(cast(p_u8, key), len(key))
            self.add(padded.data, padded.size, amount)

    def absorb(self, other: Table) -> None:
        """Add another table's counts."""
        batch: KeyBatch = KeyBatch()
        with cython.nogil:
            record: p_Record = other.following(NULL)
            while record != NULL:
                batch.push(key_of(record), record.key_size, count_of(record))
                if batch.is_full():
                    self.add_batch(batch)
                record = other.following(record)
            self.add_batch(batch)

    def counts(self) -> Iterator[tuple[bytes, int]]:
        """Each key with its count, oldest first. The table must not change meanwhile."""
        record: p_Record = self.following(NULL)
        while record != NULL:
            yield key_of(record)[: record.key_size], count_of(record)
            record = self.following(record)
