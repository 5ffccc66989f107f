"""Pieces to tokens: spell each in the model's first symbols, then hand them all to the merger."""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.models.bpe.merger import Merger, Rules
from cython.cimports.pairsmith.models.bpe.symbols import (
    NO_RANK,
    NO_TOKEN,
    UNRANKED,
    Piece,
    Symbol,
    p_Piece,
    p_Symbol,
)
from cython.cimports.pairsmith.models.segmenter import FUSED, LOST, UNKNOWN, Segmenter, push_marks, push_traced
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table, value_of
from cython.cimports.pairsmith.native.types import i64, p_i64, p_Record, p_u8, p_u32, p_u64, u32, u64, unlikely
from cython.cimports.pairsmith.native.utf8 import read_character, write_character

from pairsmith.spec.alphabet import SYMBOLS


class Alphabet:
    """A model's Tables in the form that the kernels read. Threads share it."""

    def __init__(self, tables: Any, parts: dict[int, list[int]]) -> None:
        """`parts` has tokens that must not come of text, each with those to give instead."""
        table: Table = Table()
        self.parts = table if parts else None
        key = cython.declare(u32[8])  # a table reads past a key's end
        at: i64
        for id_, plain in parts.items():
            key[0] = id_
            value: p_u32 = table.insert(cast(p_u8, key), 4, len(plain))
            for at, part in enumerate(plain):
                value[at] = part
        self.rules = Rules(tables.merges, tables.results)
        self.byte_level, self.plain = tables.byte_level, not tables.prefix and not tables.suffix
        self.ids, self.id_count = Buffer(tables.symbols), tables.symbols.shape[1]
        self.prefix, self.suffix = Buffer(tables.prefix), Buffer(tables.suffix)
        self.fallbacks, self.byte_symbols = Buffer(tables.fallbacks), Buffer(SYMBOLS.encode("utf-32-le"))
        self.unknown, self.fuse_unknown = tables.unknown, tables.fuse_unknown
        self.seams, self.characters, self.byte_ranks = Buffer(tables.seams), Buffer(), Buffer()
        self.characters.zeroed(8 * 0x10000 * self.byte_level)
        ranks: p_u32 = cast(p_u32, self.byte_ranks.zeroed(4 * 0x10000 * self.byte_level))
        ids: p_u32 = cast(p_u32, self.ids.data)
        pair: i64
        for pair in range(self.byte_ranks.size // 4):
            if ids[pair >> 8] and ids[pair & 255]:
                ranks[pair] = self.rules.rank(ids[pair >> 8] - 1, ids[pair & 255] - 1)

    def append_plain(self, ids: Buffer, id_: u32) -> cython.int:
        """Append a token, or its `parts` if it has any."""
        last: p_u8 = ids.append(address(id_), 4)
        record: p_Record = NULL if self.parts is None else self.parts.find(last, 4)
        if record != NULL:
            ids.size -= 4
            ids.append(value_of(record), 4 * record.value_size)
        return 0

    def learn_character(self, character: p_u8, size: i64) -> u64:
        """For two or three bytes that merge into one token by themselves: `highest rank used << 32 | id + 1`."""
        ids: p_u32 = cast(p_u32, self.ids.data)
        ranks: p_u32 = cast(p_u32, self.byte_ranks.data)
        apart: u64 = cast(u64, NO_RANK) << 32
        if not (ids[character[0]] and ids[character[1]] and ids[character[size - 1]]):
            return apart
        front: u32 = ranks[character[0] << 8 | character[1]]
        first: u32 = front if size == 2 else min(front, ranks[character[1] << 8 | character[2]])
        last: u32 = first
        if size == 3 and first == front != NO_RANK:
            last = self.rules.rank(self.rules.result(first), ids[character[2]] - 1)
        elif size == 3 and first != NO_RANK:
            last = self.rules.rank(ids[character[0]] - 1, self.rules.result(first))
        return apart if last == NO_RANK else cast(u64, max(first, last)) << 32 | (self.rules.result(last) + 1)


class Speller(Segmenter):
    """One thread's list of pieces. `has_marks` says whether it ever met a symbol that has no token."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet, self.merger = alphabet, Merger(alphabet.rules)
        self.symbols, self.pieces, self.spelling = Buffer(), Buffer(), Buffer()
        self.waiting = self.pending_start = self.pending_end = 0
        self.piece, self.plain_ids = NULL, Buffer()

    def add(self, text: p_u8, size: i64) -> cython.int:
        if unlikely(size >> 31 != 0):
            raise MemoryError("one piece is longer than the limit of 2 GiB")
        self.piece = cast(p_Piece, self.pieces.extend(cython.sizeof(Piece)))
        self.piece.first, self.piece.count, self.piece.lost = self.symbols.size // cython.sizeof(Symbol), 0, 0
        self.piece.unknown = self.piece.fused = 0
        self.symbols.reserve(cython.sizeof(Symbol) * (size + 2))
        simple: cython.bint = self.alphabet.byte_level and self.alphabet.plain and not self.merger.dropout
        if not (simple and self._from_bytes(text, size)):
            self._carefully(text, size)
        self.symbols.size += cython.sizeof(Symbol) * (self.piece.count + 2)
        self.waiting += 1
        return 0

    def trace(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        self.add(text, size)
        self._merge()
        self.lost, self.first_lost = self.piece.lost, self.piece.first_lost
        symbols: p_Symbol = cast(p_Symbol, self.symbols.data)
        symbol: p_Symbol = symbols + symbols.next
        at: i64
        while symbol.id != NO_TOKEN:
            # The plain tokens that stand in for a control token all get its extent.
            self.plain_ids.size = 0
            self.alphabet.append_plain(self.plain_ids, symbol.id)
            for at in range(self.plain_ids.size // 4):
                push_traced(tokens, cast(p_u32, self.plain_ids.data)[at], symbol.start, symbol.end)
            symbol = symbols + symbol.next
        return 0

    def sample(self, rate: cython.double, seed: u64) -> cython.void:
        self.merger.dropout, self.merger.random, self.is_sampling = rate, seed, rate > 0

    def reseed(self, salt: u64) -> cython.void:
        self.merger.random ^= salt

    def scratch_bytes(self) -> int:
        return self.symbols.capacity

    def segment_all(self, ids: Buffer, ends: Buffer) -> cython.int:
        """Replace `ids` with the tokens of the pieces added, and `ends` with their bounds, from 0."""
        count: i64 = self.waiting
        pieces: p_Piece = cast(p_Piece, self.pieces.data)
        ids.size = ends.size = 0
        bounds: p_i64 = cast(p_i64, ends.extend(8 * count + 8))
        bounds[0] = 0
        self._merge()
        at: i64
        for at in range(count):
            symbols: p_Symbol = cast(p_Symbol, self.symbols.data) + pieces[at].first
            symbol: p_Symbol = symbols + symbols.next
            if unlikely(self.alphabet.parts is not None):
                while symbol.id != NO_TOKEN:
                    self.alphabet.append_plain(ids, symbol.id)
                    symbol = symbols + symbol.next
            target: p_u32 = cast(p_u32, ids.reserve(4 * pieces[at].count))
            while symbol.id != NO_TOKEN:
                target[0], target, symbol = symbol.id, target + 1, symbols + symbol.next
            ids.size = cast(p_u8, target) - ids.data
            if unlikely(self.has_marks):
                push_marks(ids, LOST, pieces[at].lost)
                push_marks(ids, UNKNOWN, pieces[at].unknown)
                push_marks(ids, FUSED, pieces[at].fused)
            bounds[at + 1] = ids.size // 4
        return 0

    def _merge(self) -> cython.int:
        self.merger.merge(cast(p_Symbol, self.symbols.data), cast(p_Piece, self.pieces.data), self.waiting)
        self.symbols.size = self.pieces.size = self.waiting = 0
        return 0

    def _from_bytes(self, text: p_u8, size: i64) -> cython.bint:
        """Write a symbol for each byte, or for a whole character where that cannot change the result.

        It cannot if all merges inside the character rank below all that could reach across its two edges:
        they would have come first anyway. False if a byte has no token.
        """
        ids: p_u32 = cast(p_u32, self.alphabet.ids.data)
        ranks: p_u32 = cast(p_u32, self.alphabet.byte_ranks.data)
        seams: p_u32 = cast(p_u32, self.alphabet.seams.data)
        characters: p_u64 = cast(p_u64, self.alphabet.characters.data)
        first: p_Symbol = cast(p_Symbol, self.symbols.data + self.symbols.size)
        symbol: p_Symbol = first
        point = cython.declare(u32)
        at: i64 = 0
        while at < size:
            symbol += 1
            id_: u32 = ids[text[at]]
            rank: u32 = ranks[text[at] << 8 | text[at + 1]]
            end: i64 = at + 1
            if text[at] >= 0xC2:
                after: i64 = at + read_character(text + at, size - at, address(point))
                if after > end and point < 0x10000:
                    known: u64 = characters[point]
                    if unlikely(not known):  # threads may race here, but they store the same word
                        known = characters[point] = self.alphabet.learn_character(text + at, after - at)
                    left: u32 = seams[text[at - 1] << 8 | text[at]] if at else NO_RANK
                    right: u32 = seams[text[after - 1] << 8 | text[after]] if after < size else NO_RANK
                    if known >> 32 < min(left, right):
                        id_, end, rank, symbol[-1].rank = cast(u32, known), after, UNRANKED, UNRANKED
            if unlikely(not id_):
                return False
            symbol.id, symbol.start, symbol.end, symbol.rank = id_ - 1, at, end, rank
            at = end
        self.piece.count = symbol - first
        return True

    def _carefully(self, text: p_u8, size: i64) -> cython.int:
        """Write a symbol for each character or byte, with affixes, fallback bytes and unknown tokens."""
        ids: p_u32 = cast(p_u32, self.alphabet.ids.data)
        point = cython.declare(u32)
        at: i64 = 0
        self.pending_start = self.pending_end = 0
        while at < size:
            point = text[at]
            end: i64 = at + (
                1 if self.alphabet.byte_level or point < 0x80 else read_character(text + at, size - at, address(point))
            )
            variant: i64 = 0 if self.alphabet.plain else (at > 0) + 2 * (end == size)
            id_: u32 = ids[variant * self.alphabet.id_count + point] if point < self.alphabet.id_count else 0
            if id_:
                self._flush_unknown()
                self._push(id_ - 1, at, end)
            elif not self._fall_back(text, at, end, variant):
                self._unknown(at, end)
            at = end
        return self._flush_unknown()

    def _fall_back(self, text: p_u8, start: i64, end: i64, variant: i64) -> cython.bint:
        """Spell a symbol in <0xNN> tokens, if the model has all that it takes."""
        fallbacks: p_u32 = cast(p_u32, self.alphabet.fallbacks.data)
        at: i64
        self.spelling.size = 0
        if variant & 1:
            self.spelling.append(self.alphabet.prefix.data, self.alphabet.prefix.size)
        if self.alphabet.byte_level:
            size: i64 = write_character(
                self.spelling.reserve(4), cast(p_u32, self.alphabet.byte_symbols.data)[text[start]]
            )
            self.spelling.size += size
        else:
            self.spelling.append(text + start, end - start)
        if variant & 2:
            self.spelling.append(self.alphabet.suffix.data, self.alphabet.suffix.size)
        for at in range(self.spelling.size):
            if not fallbacks[self.spelling.data[at]]:
                return False
        for at in range(self.spelling.size):
            self._push(fallbacks[self.spelling.data[at]] - 1, start, end)
        return True

    def _unknown(self, start: i64, end: i64) -> cython.int:
        """An unknown token waits, because the next may fuse with it."""
        self.has_marks = True
        if self.alphabet.unknown < 0:
            self.piece.first_lost = self.piece.first_lost if self.piece.lost else start
            self.piece.lost += 1
            return 0
        if self.alphabet.fuse_unknown and self.pending_end:
            self.piece.fused += 1
        else:
            self.piece.unknown += 1
            self._flush_unknown()
            self.pending_start = start
        self.pending_end = end
        return 0

    def _flush_unknown(self) -> cython.int:
        if self.pending_end:
            self._push(self.alphabet.unknown, self.pending_start, self.pending_end)
            self.pending_end = 0
        return 0

    def _push(self, id_: u32, start: i64, end: i64) -> cython.int:
        self.piece.count += 1
        if unlikely(
            self.symbols.size + cast(i64, cython.sizeof(Symbol)) * (self.piece.count + 2) > self.symbols.capacity
        ):
            self.symbols.reserve(cython.sizeof(Symbol) * (self.piece.count + 2))
        symbol: p_Symbol = cast(p_Symbol, self.symbols.data + self.symbols.size) + self.piece.count
        symbol.id, symbol.start, symbol.end, symbol.rank = id_, start, end, UNRANKED
        return 0


def last_joins(alphabet: Alphabet, spellings: list[bytes], ids: list[int]) -> list[int]:
    """For each token, where the last merge of its own bytes joins them: 0 if it starts out whole, -1 if it never is."""
    speller: Speller = Speller(alphabet)
    text: Buffer = Buffer(b"".join(spellings))
    tokens: Buffer = Buffer()
    ends: Buffer = Buffer()
    joins = []
    done: i64 = 0
    start: i64
    at: i64
    for start in range(0, len(spellings), 256):
        for spelling in spellings[start : start + 256]:
            speller.add(text.data + done, len(spelling))
            done += len(spelling)
        speller.segment_all(tokens, ends)
        bounds: p_i64 = cast(p_i64, ends.data)
        for at in range(ends.size // 8 - 1):
            made: cython.bint = (
                bounds[at + 1] == bounds[at] + 1 and cast(p_u32, tokens.data)[bounds[at]] == ids[start + at]
            )
            joins.append(_last_join(speller, at) if made else -1)
    return joins


@cython.cfunc
def _last_join(speller: Speller, number: i64) -> i64:
    """A symbol that was merged away keeps its extent, so the last right half is the first to reach the end."""
    piece: p_Piece = cast(p_Piece, speller.pieces.data) + number
    symbols: p_Symbol = cast(p_Symbol, speller.symbols.data) + piece.first
    at: i64
    for at in range(2, piece.count + 1):
        if symbols[at].end == symbols[1].end:
            return symbols[at].start
    return 0
