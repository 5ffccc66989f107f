"""Counts as records in the order of their pieces' bytes: the form in which they are stored, sent and added.

A record is the piece's size, the piece and its count. Numbers are LEB128: seven bits a byte, the lowest first, with
the high bit set on all but the last. So b"to" 300 times is 02 74 6f ac 02. A block is any number of whole records.

Only `Checker.take` looks for faults; the other functions trust blocks that it has passed or that were made here.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.stdlib import qsort
from cython.cimports.libc.string import memcmp, memset
from cython.cimports.pairsmith.counting.entries import Entry, Place, p_const, p_Entry, p_Place
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, key_of, value_of
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8, p_u64, prefetch, u64, u128
from cython.cimports.pairsmith.native.utf8 import is_valid

MAX_BYTES = 2**60
"""The most text that counts may stand for; sums of counts then fit in 64 bits."""


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read_number(at: p_u8, number: p_u64) -> p_u8:
    """Reads ten bytes at most."""
    number[0] = at[0] & 127
    shift: i64 = 7
    while at[0] & 128 and shift < 64:
        at += 1
        number[0] |= cast(u64, at[0] & 127) << shift
        shift += 7
    return at + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read(at: p_u8, entry: p_Entry) -> p_u8:
    entry.key = _read_number(at, address(entry.size))
    return _read_number(entry.key + entry.size, address(entry.count))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def _write_number(out: Buffer, number: u64) -> cython.int:
    while number >= 128:
        out.extend(1)[0] = number & 127 | 128
        number >>= 7
    out.extend(1)[0] = number
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1)
def _write(out: Buffer, key: p_u8, size: u64, count: u64) -> cython.int:
    _write_number(out, size)
    out.append(key, size)
    return _write_number(out, count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare(left: p_u8, left_size: u64, right: p_u8, right_size: u64) -> cython.int:
    order: cython.int = memcmp(left, right, min(left_size, right_size))
    return order if order else (left_size > right_size) - (left_size < right_size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare_places(left: p_const, right: p_const) -> cython.int:
    one: p_Place = cast(p_Place, left)
    other: p_Place = cast(p_Place, right)
    if one.start != other.start:
        return -1 if one.start < other.start else 1
    return _compare(key_of(one.record), one.record.key_size, key_of(other.record), other.record.key_size)


def records_of(table: Table) -> bytes:
    order: Buffer = Buffer()
    out: Buffer = Buffer()
    at: i64
    byte: i64
    with cython.nogil:
        places: p_Place = cast(p_Place, order.extend(table.count * cython.sizeof(Place)))
        record: p_Record = NULL
        for at in range(table.count):
            record = table.following(record)
            places[at].start, places[at].record = 0, record
            for byte in range(8):  # keys are padded with zeros
                places[at].start = places[at].start << 8 | key_of(record)[byte]
        qsort(places, table.count, cython.sizeof(Place), _compare_places)
        for at in range(table.count):
            prefetch(places[min(at + 16, table.count - 1)].record)
            record = places[at].record
            _write(out, key_of(record), record.key_size, cast(p_u64, value_of(record))[0])
    order.size = 0
    order.resize(0)
    return out.data[: out.size]


def merge(left: bytes, right: bytes) -> tuple[bytes, bytes, bytes]:
    """Add two blocks until one runs out. Returns the sum so far, and what is left of each."""
    out: Buffer = Buffer()
    a: p_u8 = left
    b: p_u8 = right
    a_end: p_u8 = a + len(left)
    b_end: p_u8 = b + len(right)
    one = cython.declare(Entry)
    other = cython.declare(Entry)
    with cython.nogil:
        out.reserve((a_end - a) + (b_end - b))
        while a < a_end and b < b_end:
            after_a: p_u8 = _read(a, address(one))
            after_b: p_u8 = _read(b, address(other))
            order: cython.int = _compare(one.key, one.size, other.key, other.size)
            if order == 0:
                _write(out, one.key, one.size, one.count + other.count)
            elif order < 0:
                out.append(a, after_a - a)
            else:
                out.append(b, after_b - b)
            a = after_a if order <= 0 else a
            b = after_b if order >= 0 else b
    return out.data[: out.size], a[: a_end - a], b[: b_end - b]


def add_records(table: Table, block: bytes, least: u64) -> None:
    """Add the pieces whose count is at least `least`."""
    padded: Buffer = Buffer(block)
    at: p_u8 = padded.data
    entry = cython.declare(Entry)
    with cython.nogil:
        while at < padded.data + padded.size:
            at = _read(at, address(entry))
            if entry.count >= least:
                table.add(entry.key, entry.size, entry.count)


def sizes_and_counts(block: bytes) -> Any:
    """A NumPy array with a row for each record."""
    rows: Buffer = Buffer()
    at: p_u8 = block
    end: p_u8 = at + len(block)
    entry = cython.declare(Entry)
    with cython.nogil:
        while at < end:
            at = _read(at, address(entry))
            row: p_u64 = cast(p_u64, rows.extend(16))
            row[0], row[1] = entry.size, entry.count
    return rows.array("int64").reshape(-1, 2)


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
        end: p_u8 = at + padded.size
        entry = cython.declare(Entry)
        room: u64 = MAX_BYTES
        memset(end, 0, 8)  # so that a number that is cut short ends just past the data
        sound: cython.bint = True
        with cython.nogil:
            while sound and at < end:
                key: p_u8 = _read_number(at, address(entry.size))
                if key >= end or entry.size >= cast(u64, end - key) or _read(at, address(entry)) > end:
                    break
                weight: u128 = cast(u128, entry.size) * entry.count
                sound = 0 < weight <= room - self.bytes and (not self.utf8 or is_valid(key, entry.size))
                sound = sound and _compare(self.last.data, self.last.size, key, entry.size) < 0
                self.last.size = 0
                self.last.append(key, entry.size)
                self.pieces += 1
                self.bytes += cast(u64, weight)
                at = _read(at, address(entry))
        return at - padded.data if sound else -1
