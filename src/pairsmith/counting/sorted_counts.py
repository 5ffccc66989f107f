"""Counts as records in the order of their pieces' bytes: the form in which they are stored, sent and added.

A record is the piece's size, the piece and its count. Numbers are LEB128: seven bits a byte, the lowest first, with
the high bit set on all but the last. So b"to" 300 times is 02 74 6f ac 02. A block is any number of whole records.

Only `Checker.take` looks for faults; the other functions trust blocks that it has passed or that were made here.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.stdlib import qsort
from cython.cimports.libc.string import memcmp
from cython.cimports.pairsmith.counting.entries import (
    DIGIT,
    DIGIT_BITS,
    MORE,
    Counted,
    SortKey,
    p_const,
    p_Counted,
    p_SortKey,
)
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.count_table import CountTable, Outbox
from cython.cimports.pairsmith.native.table import Table, count_of, key_of
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8, p_u64, prefetch, u64, u128
from cython.cimports.pairsmith.native.utf8 import is_valid

MAX_BYTES = 2**60
"""The most text that counts may stand for; sums of counts then fit in 64 bits."""
_MAX_BYTES = cython.declare(u64, MAX_BYTES)
BLOCK = 1 << 16
"""About the bytes in a block."""
_BLOCK = cython.declare(i64, BLOCK)
_PREFETCH_AHEAD = cython.declare(i64, 16)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_number(at: p_u8, number: p_u64) -> p_u8:
    """Read a number, of ten bytes at most, and return where it ends."""
    number[0] = at[0] & DIGIT
    shift: i64 = DIGIT_BITS
    while at[0] & MORE and shift < 64:
        at += 1
        number[0] |= cast(u64, at[0] & DIGIT) << shift
        shift += DIGIT_BITS
    return at + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_record(at: p_u8, entry: p_Counted) -> p_u8:
    """Read a record, and return where it ends."""
    entry.key = _read_number(at, address(entry.size))
    return _read_number(entry.key + entry.size, address(entry.count))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def _write_number(out: Buffer, number: u64) -> cython.int:
    at: p_u8 = out.reserve(10)
    while number > DIGIT:
        at[0] = number & DIGIT | MORE
        at += 1
        number >>= DIGIT_BITS
    at[0] = number
    out.set_end(at + 1)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def _write_record(out: Buffer, key: p_u8, size: u64, count: u64) -> cython.int:
    _write_number(out, size)
    out.append(key, size)
    return _write_number(out, count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare(left: p_u8, left_size: u64, right: p_u8, right_size: u64) -> cython.int:
    """Negative if the left piece comes first, 0 if they are the same, and otherwise positive."""
    order: cython.int = memcmp(left, right, min(left_size, right_size))
    if order or left_size == right_size:
        return order
    return -1 if left_size < right_size else 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare_sort_keys(left: p_const, right: p_const) -> cython.int:
    one: p_Record = cast(p_SortKey, left).record
    other: p_Record = cast(p_SortKey, right).record
    return _compare(key_of(one), one.key_size, key_of(other), other.key_size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _prefix_of(record: p_Record) -> u64:
    """A short key is padded with zeros, so it has eight bytes too."""
    prefix: u64 = 0
    at: i64
    for at in range(8):
        prefix = prefix << 8 | key_of(record)[at]
    return prefix


def sort_keys_of(table: Table) -> Any:
    """A row for each piece: a number that sorts as its first eight bytes do, and its address in the table."""
    rows: Buffer = Buffer()
    keys: p_SortKey = cast(p_SortKey, rows.extend(table.count * cython.sizeof(SortKey)))
    record: p_Record = NULL
    at: i64
    with cython.nogil:
        for at in range(table.count):
            record = table.following(record)
            keys[at].prefix, keys[at].record = _prefix_of(record), record
    return rows.array("uint64").reshape(-1, 2)


def blocks_of(sort_keys: Any) -> list[bytes]:
    """The records for rows of `sort_keys_of` that are sorted by their numbers. Their tables must still exist."""
    keys: p_SortKey = cast(p_SortKey, memory_of(sort_keys))
    count: i64 = len(sort_keys)
    out: Buffer = Buffer()
    bounds: Buffer = Buffer()
    start: i64 = 0
    at: i64
    with cython.nogil:
        _break_ties(keys, count)
        bounds.push_i64(0)
        for at in range(count):
            prefetch(keys[min(at + _PREFETCH_AHEAD, count - 1)].record)
            record: p_Record = keys[at].record
            _write_record(out, key_of(record), record.key_size, count_of(record))
            if out.size - start >= _BLOCK or at == count - 1:
                start = out.size
                bounds.push_i64(start)
    return [out.data[bounds.as_i64()[at] : bounds.as_i64()[at + 1]] for at in range(bounds.count_i64() - 1)]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _break_ties(keys: p_SortKey, count: i64) -> cython.void:
    """Sort each stretch of keys that have the same prefix."""
    start: i64 = 0
    end: i64
    for end in range(1, count + 1):
        prefetch(keys[min(end + _PREFETCH_AHEAD, count - 1)].record)
        if end == count or keys[end].prefix != keys[start].prefix:
            if end - start > 1:
                qsort(keys + start, end - start, cython.sizeof(SortKey), _compare_sort_keys)
            start = end


def merge(left_block: bytes, right_block: bytes) -> tuple[bytes, bytes, bytes]:
    """Add two blocks until one runs out. Returns the sum so far, and what is left of each."""
    out: Buffer = Buffer()
    left: p_u8 = left_block
    right: p_u8 = right_block
    left_end: p_u8 = left + len(left_block)
    right_end: p_u8 = right + len(right_block)
    one = cython.declare(Counted)
    other = cython.declare(Counted)
    with cython.nogil:
        out.reserve((left_end - left) + (right_end - right))
        while left < left_end and right < right_end:
            next_left: p_u8 = _read_record(left, address(one))
            next_right: p_u8 = _read_record(right, address(other))
            order: cython.int = _compare(one.key, one.size, other.key, other.size)
            if order == 0:
                _write_record(out, one.key, one.size, one.count + other.count)
                left, right = next_left, next_right
            elif order < 0:
                out.append(left, next_left - left)
                left = next_left
            else:
                out.append(right, next_right - right)
                right = next_right
    return out.data[: out.size], left[: left_end - left], right[: right_end - right]


def add_records(table: CountTable, block: bytes, least: u64) -> None:
    """Add the pieces whose count is at least `least`."""
    padded: Buffer = Buffer(block)
    outbox: Outbox = Outbox(table)
    at: p_u8 = padded.data
    entry = cython.declare(Counted)
    with cython.nogil:
        while at < padded.end():
            at = _read_record(at, address(entry))
            if entry.count >= least:
                outbox.push(entry.key, entry.size, entry.count)
        outbox.send()


def sizes_and_counts(block: bytes) -> Any:
    """A NumPy array with a row for each record."""
    rows: Buffer = Buffer()
    at: p_u8 = block
    end: p_u8 = at + len(block)
    entry = cython.declare(Counted)
    with cython.nogil:
        while at < end:
            at = _read_record(at, address(entry))
            rows.push_u64(entry.size)
            rows.push_u64(entry.count)
    return rows.array("int64").reshape(-1, 2)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_if_whole(at: p_u8, end: p_u8, entry: p_Counted) -> p_u8:
    """Like `_read_record`, but NULL if the record goes on past `end`, where a zero must stand."""
    key: p_u8 = _read_number(at, address(entry.size))
    if key >= end or entry.size >= cast(u64, end - key):
        return NULL
    after: p_u8 = _read_record(at, entry)
    return after if after <= end else NULL


class Checker:
    """Follows a stream of records from outside. `pieces` is their number, and `bytes` the text they stand for."""

    def __init__(self, utf8: cython.bint) -> None:
        self.utf8 = utf8
        self.last = Buffer()
        self.pieces = self.bytes = 0

    def take(self, data: Any) -> int:
        """How many bytes of `data` are whole records, which must follow those of the last call; -1 for a fault."""
        padded: Buffer = Buffer(data)
        at: p_u8 = padded.data
        end: p_u8 = padded.end()
        end[0] = 0  # so that a number that is cut short ends just past the data
        entry = cython.declare(Counted)
        is_sound: cython.bint = True
        with cython.nogil:
            while is_sound and at < end:
                after: p_u8 = _read_if_whole(at, end, address(entry))
                if after == NULL:
                    break
                is_sound = self._accept(address(entry))
                at = after
        return at - padded.data if is_sound else -1

    def _accept(self, entry: p_Counted) -> cython.bint:
        """Count a record, or return False if it has a fault."""
        text_bytes: u128 = cast(u128, entry.size) * entry.count
        if not 0 < text_bytes <= _MAX_BYTES - self.bytes:
            return False
        if self.utf8 and not is_valid(entry.key, entry.size):
            return False
        if _compare(self.last.data, self.last.size, entry.key, entry.size) >= 0:
            return False
        self.last.clear()
        self.last.append_padded(entry.key, entry.size)
        self.pieces += 1
        self.bytes += cast(u64, text_bytes)
        return True
