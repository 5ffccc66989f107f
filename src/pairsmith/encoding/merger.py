"""BPE itself: one piece to tokens, by merging the lowest-ranked pair, leftmost first, until none is left.

The symbols form a linked list between two sentinels. A tournament tree has a leaf for each symbol, holding
`rank of the pair that starts there << 32 | position`, so its root is the next merge. A merge changes three leaves:

    h e l l o      ranks 0 - 1 2 -     merge h e
    he  l l o      ranks 9   1 2 -     merge l l
    he  ll  o      ranks -   10  -     merge ll o

That is O(n log n) for a piece of any length, with hardly a branch to mispredict.
"""

from typing import Any

import cython
from cython import address, cast
from cython.cimports.pairsmith.encoding.symbols import NO_RANK, NO_TOKEN, Symbol, p_Symbol
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, p_u64, u32, u64, unlikely
from cython.cimports.pairsmith.native.utf8 import write_character
from cython.cimports.pairsmith.splitting.matcher import read_character

from pairsmith.spec.alphabet import SYMBOLS

_EMPTY = cython.declare(u64, 0xFFFF_FFFF_FFFF_FFFF)
_NO_MERGE = cython.declare(u64, cast(u64, NO_RANK) << 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bucket(ranks: p_u64, buckets: u64, key: u64) -> p_u64:
    return ranks + 4 * ((key * cast(u64, 0x9E3779B97F4A7C15) >> 32) * buckets >> 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rank(ranks: p_u64, buckets: u64, left: u64, right: u64) -> u64:
    """A slot is `left << 43 | right << 22 | rank`, so XOR with the key leaves a small number only on a match."""
    key: u64 = left << 21 | right
    slots: p_u64 = _bucket(ranks, buckets, key)
    key <<= 22
    while True:
        rank: u64 = min(min(slots[0] ^ key, slots[1] ^ key), min(slots[2] ^ key, slots[3] ^ key))
        if not unlikely((slots[3] != _EMPTY) & (rank > NO_RANK)):
            return min(rank, cast(u64, NO_RANK))
        slots += 4


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _aligned(buffer: Buffer) -> p_u64:
    return cast(p_u64, (cast(u64, buffer.data) + 31) & ~cast(u64, 31))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_leaf(tree: p_u64, leaves: u64, position: u64, rank: u64) -> cython.void:
    node: u64 = leaves + position
    best: u64 = rank << 32 | position
    while node > 1:
        tree[node] = best
        best = min(best, tree[node ^ 1])
        node >>= 1
    tree[1] = best


class Rules:
    """A model's Tables in the form that the merger reads. Threads share it."""

    def __init__(self, tables: Any) -> None:
        self.byte_level, self.whole = tables.byte_level, tables.whole
        self.symbols, self.symbol_count = Buffer(tables.symbols), tables.symbols.shape[1]
        self.prefix, self.suffix, self.fallbacks = (
            Buffer(tables.prefix),
            Buffer(tables.suffix),
            Buffer(tables.fallbacks),
        )
        self.unknown, self.fuse_unknown = tables.unknown, tables.fuse_unknown
        self.plain = not tables.prefix and not tables.suffix
        self.seams = Buffer(tables.seams)
        self.results = Buffer(tables.merges[:, 2].copy())
        self.byte_symbols = Buffer(SYMBOLS.encode("utf-32-le"))
        self.characters = Buffer()
        self.characters.zeroed(8 * 0x10000 * self.byte_level)
        count: i64 = len(tables.merges)
        self.buckets = count * 3 // 4 + 1
        self.ranks = Buffer()
        self.ranks.reserve(32 * self.buckets + 8 * count + 64)  # a run of full buckets may spill past the last
        ranks: p_u64 = _aligned(self.ranks)
        ready: p_u64 = ranks
        merges: Buffer = Buffer(tables.merges)
        rank: i64
        for rank in range(count):
            merge: p_u32 = cast(p_u32, merges.data) + 3 * rank
            key: u64 = cast(u64, merge[0]) << 21 | merge[1]
            slot: p_u64 = _bucket(ranks, self.buckets, key)
            ready = _empty_until(ready, ranks + 4 * self.buckets + 4)
            while slot[0] != _EMPTY and slot[0] >> 22 != key:  # of a pair listed twice, the later rank counts
                slot += 1
            slot[0] = key << 22 | rank
            ready = _empty_until(ready, slot + 5)
        _empty_until(ready, ranks + 4 * self.buckets + 4)


@cython.cfunc
def _empty_until(slot: p_u64, end: p_u64) -> p_u64:
    while slot < end:
        slot[0] = _EMPTY
        slot += 1
    return slot


class Merger:
    """One thread's scratch space. `lost` counts the symbols that had no token and were left out."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.symbols, self.tree, self.skipped, self.spelling = Buffer(), Buffer(), Buffer(), Buffer()
        self.count = self.highest = self.lost = self.first_lost = self.pending_start = self.pending_end = 0
        self.dropout = 0.0
        self.random = 0

    def merge(self, piece: p_u8, size: i64) -> p_Symbol:
        """The first sentinel. Follow `next` from it up to the symbol whose id is NO_TOKEN."""
        if unlikely(size >> 31 != 0):
            raise MemoryError("one piece is longer than the limit of 2 GiB")
        self.symbols.size = self.count = 0
        self.symbols.reserve(cython.sizeof(Symbol) * (size + 2))
        if not (
            self.rules.byte_level and self.rules.plain and not self.dropout and self._start_from_bytes(piece, size)
        ):
            self._start_carefully(piece, size)
        return self._merge_symbols()

    def _start_from_bytes(self, piece: p_u8, size: i64) -> cython.int:
        """Write a symbol for each byte, or for a whole character where that cannot change the result.

        It cannot if all merges inside the character rank below all that could reach across its two edges:
        they would have come first anyway. Returns 0 if a byte has no token.
        """
        ids: p_u32 = cast(p_u32, self.rules.symbols.data)
        seams: p_u32 = cast(p_u32, self.rules.seams.data)
        characters: p_u64 = cast(p_u64, self.rules.characters.data)
        symbol: p_Symbol = cast(p_Symbol, self.symbols.data) + 1
        point = cython.declare(u32)
        at: i64 = 0
        while at < size:
            id_: u32 = ids[piece[at]]
            end: i64 = at + 1
            if piece[at] >= 0xC2:
                after: i64 = at + read_character(piece + at, size - at, address(point))
                if after > end and point < 0x10000:
                    known: u64 = characters[point]  # highest rank inside << 32 | id + 1
                    if unlikely(not known):
                        characters[point] = self._learn_character(piece + at, after - at)
                        symbol, at = cast(p_Symbol, self.symbols.data) + 1, 0
                        continue
                    left: u32 = seams[piece[at - 1] << 8 | piece[at]] if at else NO_RANK
                    right: u32 = seams[piece[after - 1] << 8 | piece[after]] if after < size else NO_RANK
                    if known >> 32 < min(left, right):
                        id_, end = cast(u32, known), after
            if unlikely(not id_):
                return 0
            symbol.id, symbol.start, symbol.end = id_ - 1, at, end
            symbol, at = symbol + 1, end
        self.count = symbol - cast(p_Symbol, self.symbols.data) - 1
        return 1

    def _learn_character(self, character: p_u8, size: i64) -> u64:
        at: i64
        self.count = 0
        for at in range(size):
            id_: u32 = cast(p_u32, self.rules.symbols.data)[character[at]]
            if not id_:
                return _NO_MERGE
            self._add(id_ - 1, at, at + 1)
        only: p_Symbol = self._merge_symbols() + 1
        return cast(u64, self.highest) << 32 | (only.id + 1) if only.end == size else _NO_MERGE

    def _start_carefully(self, piece: p_u8, size: i64) -> cython.int:
        """Write a symbol for each character or byte, with affixes, fallback bytes and unknown tokens."""
        ids: p_u32 = cast(p_u32, self.rules.symbols.data)
        point = cython.declare(u32)
        at: i64 = 0
        self.count = self.pending_start = self.pending_end = 0
        while at < size:
            point = piece[at]
            end: i64 = at + (
                1 if self.rules.byte_level or point < 0x80 else read_character(piece + at, size - at, address(point))
            )
            variant: i64 = 0 if self.rules.plain else (at > 0) + 2 * (end == size)
            id_: u32 = ids[variant * self.rules.symbol_count + point] if point < self.rules.symbol_count else 0
            if id_:
                self._flush_unknown()
                self._add(id_ - 1, at, end)
            elif not self._fall_back(piece, at, end, variant):
                self._unknown(at, end)
            at = end
        return self._flush_unknown()

    def _fall_back(self, piece: p_u8, start: i64, end: i64, variant: i64) -> cython.bint:
        """Spell a symbol in <0xNN> tokens, if the model has all that it takes."""
        fallbacks: p_u32 = cast(p_u32, self.rules.fallbacks.data)
        at: i64
        self.spelling.size = 0
        if variant & 1:
            self.spelling.append(self.rules.prefix.data, self.rules.prefix.size)
        if self.rules.byte_level:
            size: i64 = write_character(
                self.spelling.reserve(4), cast(p_u32, self.rules.byte_symbols.data)[piece[start]]
            )
            self.spelling.size += size
        else:
            self.spelling.append(piece + start, end - start)
        if variant & 2:
            self.spelling.append(self.rules.suffix.data, self.rules.suffix.size)
        for at in range(self.spelling.size):
            if not fallbacks[self.spelling.data[at]]:
                return False
        for at in range(self.spelling.size):
            self._add(fallbacks[self.spelling.data[at]] - 1, start, end)
        return True

    def _unknown(self, start: i64, end: i64) -> cython.int:
        """An unknown token waits, because the next may fuse with it."""
        if self.rules.unknown < 0:
            self.first_lost = self.first_lost if self.lost else start
            self.lost += 1
            return 0
        if not (self.rules.fuse_unknown and self.pending_end):
            self._flush_unknown()
            self.pending_start = start
        self.pending_end = end
        return 0

    def _flush_unknown(self) -> cython.int:
        if self.pending_end:
            self._add(self.rules.unknown, self.pending_start, self.pending_end)
            self.pending_end = 0
        return 0

    def _add(self, id_: u32, start: i64, end: i64) -> cython.int:
        self.count += 1
        if unlikely(cast(i64, cython.sizeof(Symbol)) * (self.count + 2) > self.symbols.capacity):
            self.symbols.resize(2 * cython.sizeof(Symbol) * (self.count + 2))
        symbol: p_Symbol = cast(p_Symbol, self.symbols.data) + self.count
        symbol.id, symbol.start, symbol.end = id_, start, end
        return 0

    def _merge_symbols(self) -> p_Symbol:
        symbols: p_Symbol = cast(p_Symbol, self.symbols.data)
        ranks: p_u64 = _aligned(self.rules.ranks)
        buckets: u64 = self.rules.buckets
        results: p_u32 = cast(p_u32, self.rules.results.data)
        count: u64 = self.count
        at: u64
        symbols[0].id = symbols[count + 1].id = NO_TOKEN - 1
        for at in range(count + 1):
            symbols[at].next, symbols[at + 1].previous = at + 1, at
        leaves: u64 = 8
        while leaves <= count:
            leaves *= 2
        tree: p_u64 = cast(p_u64, self.tree.reserve(16 * leaves))
        for at in range(leaves):
            tree[leaves + at] = _NO_MERGE
        for at in range(1, count):
            tree[leaves + at] = _rank(ranks, buckets, symbols[at].id, symbols[at + 1].id) << 32 | at
        for at in range(leaves - 1, 0, -1):
            tree[at] = min(tree[2 * at], tree[2 * at + 1])
        self.skipped.size = self.highest = 0
        while tree[1] < _NO_MERGE:
            rank: u32 = tree[1] >> 32
            at = cast(u32, tree[1])
            if unlikely(self.dropout != 0):
                if self._drops():  # the merge sits out until another one happens
                    cast(p_u64, self.skipped.extend(8))[0] = tree[1]
                    _set_leaf(tree, leaves, at, NO_RANK)
                    continue
                while self.skipped.size:
                    self.skipped.size -= 8
                    leaf: u64 = cast(p_u64, self.skipped.data + self.skipped.size)[0]
                    _set_leaf(tree, leaves, cast(u32, leaf), leaf >> 32)
            id_: u32 = results[rank]
            right: u32 = symbols[at].next
            before: u32 = symbols[at].previous
            after: u32 = symbols[right].next
            rank_before: u64 = _rank(ranks, buckets, symbols[before].id, id_)
            rank_after: u64 = _rank(ranks, buckets, id_, symbols[after].id)
            symbols[at].id, symbols[at].end, symbols[at].next = id_, symbols[right].end, after
            symbols[after].previous = at
            _set_leaf(tree, leaves, right, NO_RANK)
            _set_leaf(tree, leaves, before, rank_before)
            _set_leaf(tree, leaves, at, rank_after)
            self.highest = max(self.highest, rank)
        symbols[count + 1].id = NO_TOKEN
        return symbols

    def _drops(self) -> cython.bint:
        """One draw of splitmix64."""
        self.random += cast(u64, 0x9E3779B97F4A7C15)
        value: u64 = (self.random ^ self.random >> 30) * cast(u64, 0xBF58476D1CE4E5B9)
        value = (value ^ value >> 27) * cast(u64, 0x94D049BB133111EB)
        return (value ^ value >> 31) >> 11 < self.dropout * 9007199254740992.0
