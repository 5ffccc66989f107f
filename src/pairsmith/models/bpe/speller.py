"""Spelling pieces in a BPE model's first symbols: the tokens that they are before any merge."""

# mypy cannot see the methods that speller.pxd defines.
# mypy: disable-error-code="attr-defined"

import cython
from cython import cast
from cython.cimports.pairsmith.models.bpe.lookups import (
    WITH_PREFIX,
    WITH_SUFFIX,
    Lookups,
    byte_pair,
    highest_rank_of,
    id_plus_one_of,
)
from cython.cimports.pairsmith.models.bpe.symbols import NO_RANK, NO_TOKEN, UNRANKED, Extent, Piece, p_Extent, p_Piece
from cython.cimports.pairsmith.native.atomics import load_relaxed, store_relaxed
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, p_u64, u32, u64, unlikely
from cython.cimports.pairsmith.native.utf8 import (
    FIRST_NON_ASCII,
    point_beyond_ascii,
    point_of_three,
    point_of_two,
    size_beyond_ascii,
    starts_with_three,
    starts_with_two,
    write_character,
)

_LONGEST_PIECE = cython.declare(i64, 2**31 - 1)


class Speller:
    """One thread's. `ids` has the symbols of all `pieces`, between walls, and `ranks` what it knows of their pairs.

    Of the latest piece, if it is traced, `extents` has one for each symbol, and `first_lost` the first lost byte.
    """

    held_back: Extent

    def __init__(self, lookups: Lookups) -> None:
        self.lookups = lookups
        self.ids, self.ranks, self.pieces = Buffer(), Buffer(), Buffer()
        self.extents, self.spelling = Buffer(), Buffer()
        self.clear()

    def clear(self) -> cython.int:
        self.pieces.clear()
        self.ids.clear()
        self.ranks.clear()
        return self._push_wall()

    def spell(self, text: p_u8, size: i64, traced: cython.bint) -> p_Piece:
        """Add a piece. If it is `traced`, no merge is made beforehand, so that dropout can skip any."""
        if unlikely(size > _LONGEST_PIECE):
            raise MemoryError("one piece is longer than the limit of 2 GiB")
        piece: p_Piece = cast(p_Piece, self.pieces.reserve(cython.sizeof(Piece)))
        self.pieces.set_end(piece + 1)
        piece[0] = Piece(first=self.ids.count_u32(), count=0, lost=0, unknown=0, fused=0)
        is_usual: cython.bint = self.lookups.byte_level and not self.lookups.has_affixes and not traced
        if not (is_usual and self._spell_bytes(text, size)):
            self._spell_symbols(piece, text, size)
        piece.count = self.ids.count_u32() - piece.first
        self.ranks.as_u32()[self.ranks.count_u32() - 1] = NO_RANK  # the last symbol starts no pair
        self._push_wall()
        return piece

    def _push_wall(self) -> cython.int:
        self.ids.push_u32(NO_TOKEN)
        return self.ranks.push_u32(NO_RANK)

    def _spell_bytes(self, text: p_u8, size: i64) -> cython.bint:
        """Write a symbol for each byte, or for a whole character where that is sure. False if a byte has no token."""
        ids: p_u32 = self.lookups.symbols.as_u32()
        byte_ranks: p_u32 = self.lookups.byte_ranks.as_u32()
        target: p_u32 = self.ids.reserve_u32(size)
        rank: p_u32 = self.ranks.reserve_u32(size)
        at: i64 = 0
        while at < size:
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
                rank[0] = UNRANKED
                rank[-1] = UNRANKED if at else NO_RANK  # `byte_ranks` knows only pairs of single bytes
            else:
                token, end = ids[text[at]], at + 1
                rank[0] = byte_ranks[byte_pair(text + at)]
                if unlikely(not token):
                    return False
            target[0] = token - 1
            target += 1
            rank += 1
            at = end
        self.ids.set_end(target)
        self.ranks.set_end(rank)
        return True

    def _spell_symbols(self, piece: p_Piece, text: p_u8, size: i64) -> cython.int:
        """Write a symbol for each character or byte, with affixes, fallback bytes and unknown tokens."""
        ids: p_u32 = self.lookups.symbols.as_u32()
        row: i64 = self.lookups.symbols_in_a_row
        extent: Extent = Extent(start=0, end=0)
        self.held_back = extent
        self.extents.clear()
        while extent.end < size:
            extent = Extent(start=extent.end, end=extent.end + 1)
            point: u32 = text[extent.start]
            if point >= FIRST_NON_ASCII and not self.lookups.byte_level:
                length: i64 = size_beyond_ascii(text + extent.start, size - extent.start)
                point = point_beyond_ascii(text + extent.start, length)
                extent.end = extent.start + length
            affixes: i64 = 0
            if self.lookups.has_affixes:
                affixes = (WITH_PREFIX if extent.start > 0 else 0) | (WITH_SUFFIX if extent.end == size else 0)
            token: u32 = ids[affixes * row + point] if point < row else 0
            if token:
                self._push_unknown()
                self._push(token - 1, extent)
            elif not self._spell_fallback(text, extent, affixes):
                self._note_unknown(piece, extent)
        return self._push_unknown()

    def _spell_fallback(self, text: p_u8, extent: Extent, affixes: i64) -> cython.bint:
        """Spell a symbol, as the vocabulary would have it, in <0xNN> tokens. False if the model lacks one of those."""
        self.spelling.clear()
        if affixes & WITH_PREFIX:
            self.spelling.append(self.lookups.prefix.data, self.lookups.prefix.size)
        if self.lookups.byte_level:
            point: u32 = self.lookups.byte_symbols.as_u32()[text[extent.start]]
            size: i64 = write_character(self.spelling.reserve(cython.sizeof(u32)), point)
            self.spelling.size += size
        else:
            self.spelling.append_padded(text + extent.start, extent.end - extent.start)
        if affixes & WITH_SUFFIX:
            self.spelling.append(self.lookups.suffix.data, self.lookups.suffix.size)
        fallbacks: p_u32 = self.lookups.fallbacks.as_u32()
        at: i64
        for at in range(self.spelling.size):
            if not fallbacks[self.spelling.data[at]]:
                return False
        for at in range(self.spelling.size):
            self._push(fallbacks[self.spelling.data[at]] - 1, extent)
        return True

    def _note_unknown(self, piece: p_Piece, extent: Extent) -> cython.int:
        """An unknown token is held back, because the next symbol may fuse with it."""
        if self.lookups.unknown_id < 0:
            if not piece.lost:
                self.first_lost = extent.start
            piece.lost += 1
        elif self.lookups.fuse_unknown and self.held_back.end:
            piece.fused += 1
            self.held_back.end = extent.end
        else:
            piece.unknown += 1
            self._push_unknown()
            self.held_back = extent
        return 0

    def _push_unknown(self) -> cython.int:
        """The one that is held back, if there is one."""
        if unlikely(self.held_back.end):
            self._push(self.lookups.unknown_id, self.held_back)
            self.held_back.end = 0
        return 0

    def _push(self, id_: u32, extent: Extent) -> cython.int:
        place: p_Extent = cast(p_Extent, self.extents.reserve(cython.sizeof(Extent)))
        place[0] = extent
        self.extents.set_end(place + 1)
        self.ids.push_u32(id_)
        return self.ranks.push_u32(UNRANKED)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _as_one_token(lookups: Lookups, text: p_u8, start: i64, end: i64, size: i64, point: u32) -> u32:
    """The id, plus one, of the token that a character's bytes are sure to become; or 0.

    They are sure to if all merges inside the character rank below all that could reach across its two edges, since
    those inside then come first whatever the neighbours are.
    """
    known: p_u64 = lookups.characters.as_u64() + point
    entry: u64 = load_relaxed(known)
    if unlikely(not entry):
        entry = lookups.merge_character(text + start, end - start)
        store_relaxed(known, entry)  # another thread may do so too, with the same word
    seams: p_u32 = lookups.seams.as_u32()
    left: u32 = seams[byte_pair(text + start - 1)] if start > 0 else NO_RANK
    right: u32 = seams[byte_pair(text + end - 1)] if end < size else NO_RANK
    return id_plus_one_of(entry) if highest_rank_of(entry) < min(left, right) else 0
