"""The merge loop's state: which pair is the most frequent, and where each pair is.

A token covers as many cells as the symbols that it was made of, and its id stands in the first and the last.
So both neighbours are one step away, and a merge writes three cells however long the word is:

    cells      t  h  e  |        merge (t, h) as X       X  X  e  |        merge (X, e) as Y      Y  X  Y  |

Every occurrence of a pair arises in the merge that makes its newer token; after that its count only falls.
So a pair's positions are written once, in order, and checked against the cells when they are used. For the same
reason a pair that starts below `floor` need not be tracked. If the best count ever sinks to the floor, the floor is
lowered and the cells are searched again.

    Search --> pairs, positions <-- Neighbours     rewrites the cells, and finds the new pairs
                 ^         ^
          PairIndex       Candidates               by key; and in the order of their counts

Start reading at `Pairs.pop` and `Pairs.merge`. The structs and bit fields are in cells.pxd.
"""

import cython
from cython import NULL, cast
from cython.cimports.libc.string import memmove
from cython.cimports.pairsmith.models.bpe.candidates import Candidates
from cython.cimports.pairsmith.models.bpe.cells import (
    CELLS_AHEAD,
    WALL,
    left_of,
    p_Pair,
    pair_count,
    pairs_in,
    right_of,
)
from cython.cimports.pairsmith.models.bpe.first_pairs import Search
from cython.cimports.pairsmith.models.bpe.neighbours import Neighbours
from cython.cimports.pairsmith.models.bpe.pair_index import Loss, PairIndex, p_Loss
from cython.cimports.pairsmith.models.bpe.pairs import CELLS_FOR_A_GAP, FLOOR_STEP, PLACES_IN_THREE_LEVELS
from cython.cimports.pairsmith.models.bpe.words import Words
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u32, prefetch, u32, u64


class Pairs:
    """It takes `words` over. `token_total` is how many tokens they come to now, weighted by count."""

    def __init__(self, words: Words, id_count: u32, minimum: u64, floor: u64 = 0, threads: int | None = None) -> None:
        """The words' ids are below `id_count`. No pair with a count below `minimum` is offered or merged.

        `floor` is a guess at the count of the last merge, and affects speed alone; it must not be above `minimum`
        if pairs are merged that `pop` did not give.
        """
        self.words = words
        self.token_total = words.token_total
        self.threads = threads
        self.minimum = minimum if minimum else 1
        self.floor = max(floor, self.minimum)
        self.lengths = Buffer()
        for _ in range(id_count):
            self.lengths.push_u32(1)
        self.neighbours, self.losses = Neighbours(words), Buffer()
        self.positions = Buffer()
        self.positions.reserve_u32(2 * words.cells.count_u32())  # untouched memory is free, and moving it is not
        self._search()

    # Choosing a pair

    def pop(self) -> p_Pair:
        """The best pair not offered before, or NULL. One that is not merged may return."""
        pair: p_Pair = self.candidates.pop()
        while pair == NULL and self.floor > self.minimum:
            self.floor = max(self.floor // FLOOR_STEP, self.minimum)
            with cython.gil:
                self._search()
            pair = self.candidates.pop()
        if self.candidates.heap_size >= PLACES_IN_THREE_LEVELS:
            self._prefetch_upcoming()
        return pair

    def _prefetch_upcoming(self) -> cython.void:
        """A merge reads a pair, then its positions, then their cells. Each level that a pair rises fetches one."""
        positions: p_u32 = self.positions.as_u32()
        at: i64
        for at in range(3, PLACES_IN_THREE_LEVELS):
            prefetch(self.candidates.upcoming(at))
        for at in range(1, 3):
            pair: p_Pair = self.candidates.upcoming(at)
            prefetch(positions + pair.start)
            prefetch(positions + pair.start + pair.size)
        pair = self.candidates.upcoming(0)
        if pair.count:
            cells: p_u32 = self.words.cells.as_u32()
            before: i64 = self.lengths.as_u32()[left_of(pair.key)] + 1
            after: i64 = self.lengths.as_u32()[right_of(pair.key)]
            for at in range(min(cast(i64, pair.size), CELLS_AHEAD)):
                prefetch(cells + positions[pair.start + at] - before)
                prefetch(cells + positions[pair.start + at] + after)

    # Merging it

    def merge(self, key: u64, token: u32) -> cython.int:
        """Replace the pair, from left to right, with the token of the next id."""
        if token >= WALL:
            raise OverflowError("too many tokens")
        self.lengths.push_u32(self.lengths.as_u32()[left_of(key)] + self.lengths.as_u32()[right_of(key)])
        pair: p_Pair = self.index.find(key)
        if pair == NULL:
            return 0
        positions: p_u32 = self.positions.as_u32() + pair.start
        self.token_total -= self.neighbours.merge_and_meet(pair, positions, self.lengths.as_u32(), token)
        pair.count = 0
        self.unused += pair.size

        self.neighbours.list_losses(key, token, self.losses)
        loss_count: i64 = self.losses.size // cython.sizeof(Loss)
        self.unused += self.index.subtract(cast(p_Loss, self.losses.data), loss_count, self.floor)
        if self.unused > self.words.cells.count_u32() // CELLS_FOR_A_GAP:
            self._close_gaps()
        return self._track_new_pairs(token)

    def _track_new_pairs(self, token: u32) -> cython.int:
        self.positions.reserve_u32(self.neighbours.meeting_count())
        start: i64 = self.positions.count_u32()
        self.positions.set_count_u32(
            self.neighbours.make_pairs(token, self.floor, self.pairs, self.positions.as_u32(), start)
        )
        self.index.enter_new_pairs()
        return self.candidates.add_new_pairs()

    def _close_gaps(self) -> cython.void:
        """Move the positions of the tracked pairs together, so that new ones need no fresh memory."""
        positions: p_u32 = self.positions.as_u32()
        end: i64 = 0
        number: i64
        for number in range(pair_count(self.pairs)):
            pair: p_Pair = pairs_in(self.pairs) + number
            if pair.count:
                memmove(positions + end, positions + pair.start, pair.size * cython.sizeof(u32))
                pair.start = end
                end += pair.size
        self.positions.set_count_u32(end)
        self.unused = 0

    def _search(self) -> cython.int:
        """Find the pairs in all the cells afresh."""
        search: Search = Search(self.words, self.lengths, self.floor, self.positions, self.threads)
        search.run()
        self.pairs, self.unused = search.pairs, 0
        self.index, self.candidates = PairIndex(self.pairs), Candidates(self.pairs)
        return 0
