"""BPE's kernel: spell each piece in the model's first symbols, then hand them all to the merger.

reference.py has the same in plain Python.
"""

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.models.bpe.lookups import (
    WITH_PREFIX,
    WITH_SUFFIX,
    Lookups,
    byte_pair,
    highest_rank_of,
    id_plus_one_of,
)
from cython.cimports.pairsmith.models.bpe.merger import Merger
from cython.cimports.pairsmith.models.bpe.segmenter import bytes_for, pieces_in, symbols_in
from cython.cimports.pairsmith.models.bpe.symbols import NO_RANK, NO_TOKEN, UNRANKED, Piece, Symbol, p_Piece, p_Symbol
from cython.cimports.pairsmith.models.segmenter import FUSED, LOST, UNKNOWN, Segmenter, push_marks, push_traced
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u8, p_u32, p_u64, u32, u64, unlikely
from cython.cimports.pairsmith.native.utf8 import (
    FIRST_NON_ASCII,
    point_of_three,
    point_of_two,
    read_character,
    starts_with_three,
    starts_with_two,
    write_character,
)

_LONGEST_PIECE = cython.declare(i64, 2**31 - 1)
_TOKENS_AT_ONCE = 256


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _as_one_token(lookups: Lookups, text: p_u8, start: i64, end: i64, size: i64, point: u32) -> u32:
    """The id, plus one, of the token that a character's bytes are sure to become; or 0.

    They are sure to if all merges inside the character rank below all that could reach across its two edges, since
    those inside then come first whatever the neighbours are.
    """
    characters: p_u64 = lookups.characters.as_u64()
    entry: u64 = characters[point]
    if unlikely(not entry):  # threads may race here, but they store the same word
        entry = characters[point] = lookups.merge_character(text + start, end - start)
    seams: p_u32 = lookups.seams.as_u32()
    left: u32 = seams[byte_pair(text + start - 1)] if start > 0 else NO_RANK
    right: u32 = seams[byte_pair(text + end - 1)] if end < size else NO_RANK
    return id_plus_one_of(entry) if highest_rank_of(entry) < min(left, right) else 0


class BpeSegmenter(Segmenter):
    """`symbols` and `pieces` hold the waiting pieces, of which `piece` is the latest."""

    def __init__(self, lookups: Lookups) -> None:
        self.lookups, self.merger = lookups, Merger(lookups.rules)
        self.symbols, self.pieces, self.spelling, self.plain_ids = Buffer(), Buffer(), Buffer(), Buffer()
        self.piece = NULL
        self.waiting = self.unknown_start = self.unknown_end = 0

    def add(self, text: p_u8, size: i64) -> cython.int:
        if unlikely(size > _LONGEST_PIECE):
            raise MemoryError("one piece is longer than the limit of 2 GiB")
        self.piece = cast(p_Piece, self.pieces.extend(cython.sizeof(Piece)))
        self.piece.first = self.symbols.size // cython.sizeof(Symbol)
        self.piece.count = self.piece.lost = self.piece.unknown = self.piece.fused = 0
        self.symbols.reserve(bytes_for(size))
        # Dropout may skip a merge inside a character, so it needs every byte by itself.
        is_usual: cython.bint = self.lookups.byte_level and not self.lookups.has_affixes and not self.is_sampling
        if not (is_usual and self._spell_bytes(text, size)):
            self._spell_symbols(text, size)
        self.symbols.size += bytes_for(self.piece.count)
        self.waiting += 1
        return 0

    def segment_all(self, ids: Buffer, ends: Buffer) -> cython.int:
        count: i64 = self.waiting
        self._merge()
        ids.clear()
        ends.clear()
        bounds: p_i64 = ends.extend_i64(count + 1)
        bounds[0] = 0
        at: i64
        for at in range(count):
            self._append_ids(pieces_in(self.pieces) + at, ids)
            bounds[at + 1] = ids.count_u32()
        return 0

    def trace(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        self.add(text, size)
        self._merge()
        self.lost, self.first_lost = self.piece.lost, self.piece.first_lost
        symbols: p_Symbol = symbols_in(self.symbols)
        symbol: p_Symbol = symbols + symbols.next
        at: i64
        while symbol.id != NO_TOKEN:
            # The plain tokens that stand in for a control token all get its extent.
            self.plain_ids.clear()
            self.lookups.append_plain(self.plain_ids, symbol.id)
            for at in range(self.plain_ids.count_u32()):
                push_traced(tokens, self.plain_ids.as_u32()[at], symbol.start, symbol.end)
            symbol = symbols + symbol.next
        return 0

    def sample(self, rate: cython.double, seed: u64) -> cython.void:
        self.merger.dropout, self.merger.random, self.is_sampling = rate, seed, rate > 0

    def reseed(self, salt: u64) -> cython.void:
        self.merger.random ^= salt

    def scratch_bytes(self) -> int:
        return self.symbols.capacity

    def last_joins(self, spellings: list[bytes], ids: list[int]) -> list[int]:
        """For each token, the byte where the last merge of its own bytes joins them.

        That is 0 if it starts out whole, and -1 if merging does not give it.
        """
        text: Buffer = Buffer(b"".join(spellings))
        tokens: Buffer = Buffer()
        ends: Buffer = Buffer()
        joins = []
        done: i64 = 0
        at: i64
        for first in range(0, len(spellings), _TOKENS_AT_ONCE):
            for spelling in spellings[first : first + _TOKENS_AT_ONCE]:
                self.add(text.data + done, len(spelling))
                done += len(spelling)
            self.segment_all(tokens, ends)
            bounds: p_i64 = ends.as_i64()
            for at, id_ in enumerate(ids[first : first + _TOKENS_AT_ONCE]):
                is_made: cython.bint = bounds[at + 1] == bounds[at] + 1 and tokens.as_u32()[bounds[at]] == id_
                joins.append(_last_join(symbols_in(self.symbols), pieces_in(self.pieces) + at) if is_made else -1)
        return joins

    def _merge(self) -> cython.int:
        """Merge the waiting pieces. They can be read until the next is added."""
        self.merger.merge(symbols_in(self.symbols), pieces_in(self.pieces), self.waiting)
        self.symbols.clear()
        self.pieces.clear()
        self.waiting = 0
        return 0

    def _append_ids(self, piece: p_Piece, ids: Buffer) -> cython.int:
        """Follow a merged piece's list from its first sentinel."""
        symbols: p_Symbol = symbols_in(self.symbols) + piece.first
        symbol: p_Symbol = symbols + symbols.next
        if unlikely(self.lookups.plain_parts is not None):
            while symbol.id != NO_TOKEN:
                self.lookups.append_plain(ids, symbol.id)
                symbol = symbols + symbol.next
        else:
            target: p_u32 = ids.reserve_u32(piece.count)
            while symbol.id != NO_TOKEN:
                target[0] = symbol.id
                target += 1
                symbol = symbols + symbol.next
            ids.set_end(target)
        if unlikely(self.has_marks):
            push_marks(ids, LOST, piece.lost)
            push_marks(ids, UNKNOWN, piece.unknown)
            push_marks(ids, FUSED, piece.fused)
        return 0

    def _spell_bytes(self, text: p_u8, size: i64) -> cython.bint:
        """Write a symbol for each byte, or for a whole character where that is sure. False if a byte has no token."""
        ids: p_u32 = self.lookups.symbols.as_u32()
        ranks: p_u32 = self.lookups.byte_ranks.as_u32()
        sentinel: p_Symbol = cast(p_Symbol, self.symbols.end())
        symbol: p_Symbol = sentinel
        at: i64 = 0
        while at < size:
            symbol += 1
            end: i64 = at + 1
            token: u32 = 0
            if text[at] >= FIRST_NON_ASCII:
                if starts_with_two(text + at, size - at):
                    end = at + 2
                    token = _as_one_token(self.lookups, text, at, end, size, point_of_two(text + at))
                elif starts_with_three(text + at, size - at):
                    end = at + 3
                    token = _as_one_token(self.lookups, text, at, end, size, point_of_three(text + at))
            if token:
                symbol.rank = symbol[-1].rank = UNRANKED  # `byte_ranks` knows only pairs of single bytes
            else:
                token, end = ids[text[at]], at + 1
                symbol.rank = ranks[byte_pair(text + at)]
                if unlikely(not token):
                    return False
            symbol.id, symbol.start, symbol.end = token - 1, at, end
            at = end
        self.piece.count = symbol - sentinel
        return True

    def _spell_symbols(self, text: p_u8, size: i64) -> cython.int:
        """Write a symbol for each character or byte, with affixes, fallback bytes and unknown tokens."""
        ids: p_u32 = self.lookups.symbols.as_u32()
        row: i64 = self.lookups.symbols_in_a_row
        point = cython.declare(u32)
        at: i64 = 0
        self.unknown_start = self.unknown_end = 0
        while at < size:
            point = text[at]
            end: i64 = at + 1
            if point >= FIRST_NON_ASCII and not self.lookups.byte_level:
                end = at + read_character(text + at, size - at, address(point))
            affixes: i64 = 0
            if self.lookups.has_affixes:
                affixes = (WITH_PREFIX if at > 0 else 0) | (WITH_SUFFIX if end == size else 0)
            token: u32 = ids[affixes * row + point] if point < row else 0
            if token:
                self._push_unknown()
                self._push(token - 1, at, end)
            elif not self._spell_fallback(text, at, end, affixes):
                self._note_unknown(at, end)
            at = end
        return self._push_unknown()

    def _spell_fallback(self, text: p_u8, start: i64, end: i64, affixes: i64) -> cython.bint:
        """Spell a symbol, as the vocabulary would have it, in <0xNN> tokens. False if the model lacks one of those."""
        self.spelling.clear()
        if affixes & WITH_PREFIX:
            self.spelling.append(self.lookups.prefix.data, self.lookups.prefix.size)
        if self.lookups.byte_level:
            point: u32 = self.lookups.byte_symbols.as_u32()[text[start]]
            size: i64 = write_character(self.spelling.reserve(cython.sizeof(u32)), point)
            self.spelling.size += size
        else:
            self.spelling.append(text + start, end - start)
        if affixes & WITH_SUFFIX:
            self.spelling.append(self.lookups.suffix.data, self.lookups.suffix.size)
        fallbacks: p_u32 = self.lookups.fallbacks.as_u32()
        at: i64
        for at in range(self.spelling.size):
            if not fallbacks[self.spelling.data[at]]:
                return False
        for at in range(self.spelling.size):
            self._push(fallbacks[self.spelling.data[at]] - 1, start, end)
        return True

    def _note_unknown(self, start: i64, end: i64) -> cython.int:
        """An unknown token is held back, because the next symbol may fuse with it."""
        self.has_marks = True
        if self.lookups.unknown_id < 0:
            if not self.piece.lost:
                self.piece.first_lost = start
            self.piece.lost += 1
            return 0
        if self.lookups.fuse_unknown and self.unknown_end:
            self.piece.fused += 1
        else:
            self.piece.unknown += 1
            self._push_unknown()
            self.unknown_start = start
        self.unknown_end = end
        return 0

    def _push_unknown(self) -> cython.int:
        """The one that is held back, if there is one."""
        if self.unknown_end:
            self._push(self.lookups.unknown_id, self.unknown_start, self.unknown_end)
            self.unknown_end = 0
        return 0

    def _push(self, id_: u32, start: i64, end: i64) -> cython.int:
        self.piece.count += 1
        symbol: p_Symbol = cast(p_Symbol, self.symbols.reserve(bytes_for(self.piece.count))) + self.piece.count
        symbol.id, symbol.start, symbol.end, symbol.rank = id_, start, end, UNRANKED
        return 0


@cython.cfunc
def _last_join(all_symbols: p_Symbol, piece: p_Piece) -> i64:
    """A symbol that was merged away keeps its extent, so the last right half is the first to reach the end."""
    symbols: p_Symbol = all_symbols + piece.first
    at: i64
    for at in range(2, piece.count + 1):
        if symbols[at].end == symbols[1].end:
            return symbols[at].start
    return 0
