"""A BPE model's Tables in the form that the kernels read."""

from typing import Any

import cython
from cython import NULL, address
from cython.cimports.pairsmith.models.bpe.lookups import character_entry
from cython.cimports.pairsmith.models.bpe.ranks import Ranks, RankTable, rank_of, result_of
from cython.cimports.pairsmith.models.bpe.symbols import NO_RANK
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.types import i64, p_Record, p_u8, p_u32, u32, u64

from pairsmith.spec.alphabet import SYMBOLS

_BYTE_PAIRS = 256 * 256
_SHORT_CHARACTERS = 0x10000
"""The code points of up to three bytes."""


class Lookups:
    """Threads share it. A byte-level model has two more tables than its Tables have:

    `byte_ranks`   the rank of each pair of single bytes, which saves the first look-ups of every piece
    `characters`   what each character of two or three bytes merges into by itself, filled in as they are met
    """

    def __init__(self, tables: Any, plain_parts: dict[int, list[int]]) -> None:
        """`plain_parts` has the tokens that must not come of text, each with those to give instead."""
        self.tables = tables
        self.ranks = self.all_ranks = Ranks(tables.merges, tables.results)
        self.byte_level, self.has_affixes = tables.byte_level, bool(tables.prefix or tables.suffix)
        self.symbols, self.symbols_in_a_row = Buffer(tables.symbols), tables.symbols.shape[1]
        self.prefix, self.suffix = Buffer(tables.prefix), Buffer(tables.suffix)
        self.fallbacks, self.byte_symbols = Buffer(tables.fallbacks), Buffer(SYMBOLS.encode("utf-32-le"))
        self.unknown_id, self.fuse_unknown = tables.unknown, tables.fuse_unknown
        self.seams, self.characters, self.byte_ranks = Buffer(tables.seams), Buffer(), Buffer()
        self.plain_parts = _by_id(plain_parts) if plain_parts else None
        if self.byte_level:
            self.characters.zeroed_u64(_SHORT_CHARACTERS)
            _rank_byte_pairs(self.ranks.table, self.symbols.as_u32(), self.byte_ranks.zeroed_u32(_BYTE_PAIRS))

    def keep_only(self, merges: Any) -> None:
        """Before threads share it: forget all merges but those that can occur. A smaller table is quicker."""
        self.ranks = self.all_ranks = None
        self.ranks = Ranks(merges, self.tables.results)

    def ranks_for_dropout(self) -> Ranks:
        """By skipping a merge, it can reach all the others."""
        if self.all_ranks is None:
            self.all_ranks = Ranks(self.tables.merges, self.tables.results)
        return self.all_ranks

    def append_plain(self, ids: Buffer, id_: u32) -> cython.int:
        """Append a token, or its `plain_parts` if it has any."""
        key: p_u8 = ids.append(address(id_), cython.sizeof(u32))  # a key needs a Buffer's slack after it
        parts: p_Record = NULL if self.plain_parts is None else self.plain_parts.find(key, cython.sizeof(u32))
        if parts != NULL:
            ids.set_end(key)
            ids.append(value_of(parts), parts.value_size * cython.sizeof(u32))
        return 0

    def merge_character(self, character: p_u8, size: i64) -> u64:
        """The entry of `characters` for two or three bytes. Its rank is NO_RANK if they do not become one token."""
        ids: p_u32 = self.symbols.as_u32()
        table: RankTable = self.ranks.table
        apart: u64 = character_entry(NO_RANK, 0)
        if not (ids[character[0]] and ids[character[1]] and ids[character[size - 1]]):
            return apart
        lead: u32 = ids[character[0]] - 1
        middle: u32 = ids[character[1]] - 1
        end: u32 = ids[character[size - 1]] - 1
        front: u32 = rank_of(table, lead, middle)
        back: u32 = rank_of(table, middle, end) if size == 3 else NO_RANK
        first: u32 = min(front, back)
        last: u32 = first
        if size == 3 and first != NO_RANK:
            if first == front:
                last = rank_of(table, result_of(table, first), end)
            else:
                last = rank_of(table, lead, result_of(table, first))
        if last == NO_RANK:
            return apart
        return character_entry(max(first, last), result_of(table, last) + 1)


@cython.cfunc
def _rank_byte_pairs(table: RankTable, ids: p_u32, ranks: p_u32) -> cython.void:
    left: i64
    right: i64
    for left in range(256):
        for right in range(256):
            if ids[left] and ids[right]:
                ranks[256 * left + right] = rank_of(table, ids[left] - 1, ids[right] - 1)


@cython.cfunc
def _by_id(lists: dict[int, list[int]]) -> Table:
    table: Table = Table()
    key: Buffer = Buffer()
    at: i64
    for id_, members in lists.items():
        key.clear()
        key.push_u32(id_)
        value: p_u32 = table.insert(key.data, key.size, len(members))
        for at, member in enumerate(members):
            value[at] = member
    return table
