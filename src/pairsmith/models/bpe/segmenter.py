"""BPE's kernel. reference.py has the same in plain Python.

text --speller.py--> symbols --chain.py--> linked and ranked --short_merger.py or long_merger.py--> tokens
"""

from typing import Any

import cython
from cython.cimports.pairsmith.models.bpe.chain import Chain
from cython.cimports.pairsmith.models.bpe.long_merger import LongMerger
from cython.cimports.pairsmith.models.bpe.lookups import Lookups
from cython.cimports.pairsmith.models.bpe.short_merger import LONGEST_SHORT, ShortMerger
from cython.cimports.pairsmith.models.bpe.speller import Speller
from cython.cimports.pairsmith.models.bpe.symbols import NO_TOKEN, Links, p_Piece
from cython.cimports.pairsmith.models.segmenter import (
    FUSED,
    LOST,
    PIECES_AT_ONCE,
    UNKNOWN,
    Segmenter,
    push_marks,
    push_traced,
)
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u8, p_u32, u32, u64, unlikely

UNMADE = NO_TOKEN


class BpeSegmenter(Segmenter):
    def __init__(self, lookups: Lookups) -> None:
        self.lookups, self.ranks = lookups, lookups.ranks
        self.speller, self.chain = Speller(lookups), Chain()
        self.short_merger, self.long_merger = ShortMerger(), LongMerger()
        self.plain_ids = Buffer()

    def add(self, text: p_u8, size: i64) -> cython.int:
        self.speller.spell(text, size, False)
        self.waiting += 1
        return 0

    def segment_all(self, ids: Buffer, ends: Buffer) -> cython.int:
        self._merge()
        ids.clear()
        ends.clear()
        bounds: p_i64 = ends.extend_i64(self.waiting + 1)
        bounds[0] = 0
        at: i64
        for at in range(self.waiting):
            piece: p_Piece = self.speller.piece_at(at)
            if unlikely(piece.lost or piece.unknown or self.lookups.plain_parts is not None):
                self._append_with_care(piece, ids)
            else:
                ids.set_end(self.chain.write_tokens(piece, ids.reserve_u32(piece.count)))
            bounds[at + 1] = ids.count_u32()
        return self._start_again()

    def trace(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        piece: p_Piece = self.speller.spell(text, size, True)
        self.waiting = 1
        self._merge()
        self.lost, self.first_lost = piece.lost, self.speller.first_lost
        links: Links = self.chain.links
        position: u32 = piece.first
        at: i64
        while links.ids[position] != NO_TOKEN:
            start: u32 = self.speller.extent_at(position - piece.first).start
            end: u32 = self.speller.extent_at(links.next[position] - 1 - piece.first).end
            # The plain tokens that stand in for a control token all get its extent.
            self.plain_ids.clear()
            self.lookups.append_plain(self.plain_ids, links.ids[position])
            for at in range(self.plain_ids.count_u32()):
                push_traced(tokens, self.plain_ids.as_u32()[at], start, end)
            position = links.next[position]
        return self._start_again()

    def sample(self, rate: cython.double, seed: u64) -> cython.int:
        self.long_merger.dropout, self.long_merger.random, self.is_sampling = rate, seed, rate > 0
        self.ranks = self.lookups.ranks_for_dropout() if self.is_sampling else self.lookups.ranks
        return 0

    def reseed(self, salt: u64) -> cython.void:
        self.long_merger.random ^= salt

    def scratch_bytes(self) -> int:
        return 5 * self.speller.ids.capacity  # the chain and the tree grow with it

    def last_joins(self, texts: Strings, ids: Any) -> tuple[Any, Any]:
        """How merging makes each token of its own text. `ids` is a uint32 array, and so are the two results.

        The first has the number of symbols before the last merge's right half, and the second that half's id.
        They are 0 and the token itself if it starts out whole, and 0 and UNMADE if merging does not give it.
        """
        tokens: Buffer = Buffer(ids)
        joins: Buffer = Buffer()
        rights: Buffer = Buffer()
        first: i64
        at: i64
        for first in range(0, texts.count(), PIECES_AT_ONCE):
            for at in range(first, min(first + PIECES_AT_ONCE, texts.count())):
                may_be_a_character: cython.bint = texts.size(at) <= 3  # whose merges the speller must not pass over
                self.speller.spell(texts.start(at), texts.size(at), may_be_a_character)
                self.waiting += 1
            self._merge()
            for at in range(self.waiting):
                piece: p_Piece = self.speller.piece_at(at)
                if _has_become(self.chain.links, piece, tokens.as_u32()[first + at]):
                    position: u32 = self.chain.last_join(piece)
                    joins.push_u32(position - piece.first)
                    rights.push_u32(self.chain.links.ids[position])
                else:
                    joins.push_u32(0)
                    rights.push_u32(NO_TOKEN)
            self._start_again()
        return joins.array("uint32"), rights.array("uint32")

    def _merge(self) -> cython.int:
        """Merge the waiting pieces in the chain."""
        self.chain.link(self.speller.ids, self.speller.ranks, self.ranks)
        if not self.is_sampling:
            self.short_merger.merge(self.chain.links, self.ranks, self.speller.piece_at(0), self.waiting)
        at: i64
        for at in range(self.waiting):
            piece: p_Piece = self.speller.piece_at(at)
            if unlikely(piece.count > LONGEST_SHORT or self.is_sampling):
                self.long_merger.merge(self.chain.links, self.ranks.table, piece)
        return 0

    def _start_again(self) -> cython.int:
        self.waiting = 0
        return self.speller.clear()

    def _append_with_care(self, piece: p_Piece, ids: Buffer) -> cython.int:
        """Append a piece's tokens, with no control token among them if the model is guarded, and then its marks."""
        tokens: p_u32 = self.plain_ids.reserve_u32(piece.count)
        at: i64
        for at in range(self.chain.write_tokens(piece, tokens) - tokens):
            self.lookups.append_plain(ids, tokens[at])
        push_marks(ids, LOST, piece.lost)
        push_marks(ids, UNKNOWN, piece.unknown)
        return push_marks(ids, FUSED, piece.fused)


@cython.cfunc
@cython.exceptval(check=False)
def _has_become(links: Links, piece: p_Piece, token: u32) -> cython.bint:
    is_one_token: cython.bint = piece.count > 0 and links.next[piece.first] == piece.first + piece.count
    return is_one_token and links.ids[piece.first] == token and not (piece.lost or piece.unknown)
