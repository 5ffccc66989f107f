"""Making a batch of merges on several threads. Each has a Hand, to which some of the merges are dealt."""

from typing import Any

import cython
from cython import cast
from cython.cimports.pairsmith.models.bpe.batch import MergeBatch
from cython.cimports.pairsmith.models.bpe.cells import Merge, p_Merge, p_Pair, pair_count
from cython.cimports.pairsmith.models.bpe.hand import Hand
from cython.cimports.pairsmith.models.bpe.hands import COST_OF_A_MERGE
from cython.cimports.pairsmith.models.bpe.pair_index import PairIndex
from cython.cimports.pairsmith.models.bpe.words import Words
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.crew import Crew
from cython.cimports.pairsmith.native.types import i64, u64

from pairsmith.native.parallel import thread_count

CELLS_FOR_A_THREAD = 1 << 18
"""A thread is not worth starting for fewer."""
_MOST_HANDS = 4
"""More would gain little, since one thread chooses the batches."""


class Hands(Crew):
    hands: Any
    loads: Any

    def __init__(self, words: Words, positions: Buffer, batch: MergeBatch, threads: int | None) -> None:
        running = min(thread_count(threads), thread_count(None))  # a thread without a core would spin in another's way
        Crew.__init__(self, min(running, _MOST_HANDS, 1 + words.cells.count_u32() // CELLS_FOR_A_THREAD))
        self.positions, self.batch = positions, batch
        self.owned = [Hand(words) for _ in range(self.size)]
        for part, hand in enumerate(self.owned):
            self.hands[part] = cast(cython.p_void, hand)

    def deal(self, merge: Merge) -> cython.int:
        """To the hand that has least to do."""
        part: i64 = 0
        other: i64
        for other in range(1, self.size):
            if self.loads[other] < self.loads[part]:
                part = other
        self.loads[part] += merge.size + COST_OF_A_MERGE
        cast(p_Merge, cast(Hand, self.hands[part]).merges.extend(cython.sizeof(Merge)))[0] = merge
        return 0

    def play(self, index: PairIndex, floor: u64) -> cython.int:
        """Make the merges that were dealt. Lower the counts of the index's pairs, and append the new pairs to them."""
        self.index, self.floor = cast(cython.p_void, index), floor
        self.is_rewritten = False
        self.run_round()
        self.is_rewritten = True
        self.run_round()
        self.tokens_saved = self.positions_freed = 0
        part: i64
        for part in range(self.size):
            self._collect(cast(Hand, self.hands[part]), index.pairs)
            self.loads[part] = 0
        return 0

    def do_part(self, part: i64) -> cython.int:
        if self.is_rewritten:
            return cast(Hand, self.hands[part]).recount(self.batch, cast(PairIndex, self.index), self.floor)
        return cast(Hand, self.hands[part]).rewrite(self.positions.as_u32())

    def _collect(self, hand: Hand, pairs: Buffer) -> cython.int:
        self.tokens_saved += hand.tokens_saved
        self.positions_freed += hand.positions_freed
        new_pairs: p_Pair = cast(p_Pair, pairs.append(hand.new_pairs.data, hand.new_pairs.size))
        at: i64
        for at in range(pair_count(hand.new_pairs)):
            new_pairs[at].start += self.positions.count_u32()
        self.positions.append(hand.new_positions.data, hand.new_positions.size)
        return 0
