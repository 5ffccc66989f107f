"""The merge loop's state: which pair is the most frequent, and where each pair is.

A token covers as many cells as the symbols that it was made of, and its id stands in the first and the last.
So both neighbours are one step away, and a merge writes three cells however long the word is:

    cells      t  h  e  |        merge (t, h) as X       X  X  e  |        merge (X, e) as Y      Y  X  Y  |

Every occurrence of a pair arises in the merge that makes its newer token; after that its count only falls.
So a pair's positions are written once, in order, and checked against the cells when they are used. For the same
reason a pair that starts below `floor` need not be tracked. If the best count ever sinks to the floor, the floor is
lowered and the cells are searched again.

    Search --> pairs, positions <-- Hands <-- MergeBatch    a batch's merges are made at once, in a hand for each thread
                 ^         ^
          PairIndex       Candidates                        by key; and in the order of their counts

Start reading at `Pairs.pop` and `Pairs.merge`. The structs and bit fields are in cells.pxd.
"""

import cython
from cython import NULL
from cython.cimports.libc.string import memmove
from cython.cimports.pairsmith.models.bpe.batch import MergeBatch
from cython.cimports.pairsmith.models.bpe.candidates import Candidates
from cython.cimports.pairsmith.models.bpe.cells import WALL, Merge, left_of, p_Pair, pair_count, pairs_in, right_of
from cython.cimports.pairsmith.models.bpe.first_pairs import Search
from cython.cimports.pairsmith.models.bpe.hands import Hands
from cython.cimports.pairsmith.models.bpe.pair_index import PairIndex
from cython.cimports.pairsmith.models.bpe.pairs import CELLS_FOR_A_GAP, CELLS_FOR_A_WAITING_POSITION, FLOOR_STEP
from cython.cimports.pairsmith.models.bpe.words import Words
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u32, u32, u64


class Pairs:
    """It takes `words` over. `token_total` is how many tokens they come to after `catch_up`, weighted by count."""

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
        self.positions = Buffer()
        self.positions.reserve_u32(2 * words.cells.count_u32())  # untouched memory is free, and moving it is not
        self.batch, self.waiting = MergeBatch(id_count), 0
        self.hands = Hands(words, self.positions, self.batch, threads)
        self._search()

    # Choosing a pair

    def pop(self) -> p_Pair:
        """The best pair not offered before, or NULL. One that is not merged may return."""
        pair: p_Pair = self.candidates.pop()
        if pair != NULL and not self._may_wait(pair):
            self.candidates.put_back(pair)
            pair = NULL
        if pair == NULL:
            self.catch_up()
            pair = self.candidates.pop()
        while pair == NULL and self.floor > self.minimum:
            self.floor = max(self.floor // FLOOR_STEP, self.minimum)
            with cython.gil:
                self._search()
            pair = self.candidates.pop()
        return pair

    def _may_wait(self, pair: p_Pair) -> cython.bint:
        """With the merges that are waiting. The hands need memory for each of their positions."""
        has_room: cython.bint = self.waiting <= self.words.cells.count_u32() // CELLS_FOR_A_WAITING_POSITION
        return has_room and self.batch.admits(pair.key)

    def pass_over(self, pair: p_Pair) -> cython.void:
        """For a pair that was offered and is not merged, unless no pair that grows from it would be merged either."""
        self.batch.pass_over(pair.key)

    # Merging it

    def merge(self, pair: p_Pair) -> cython.int:
        """Replace the pair that was just offered with the token of the next id. That waits for `pop` or `catch_up`."""
        lengths: p_u32 = self.lengths.as_u32()
        merge: Merge = Merge(
            key=pair.key,
            start=pair.start,
            size=pair.size,
            token=self.batch.next_token(),
            left_length=lengths[left_of(pair.key)],
            right_length=lengths[right_of(pair.key)],
        )
        self.hands.deal(merge)
        self.waiting += pair.size
        pair.count = 0
        return self._add_token(pair.key)

    def merge_now(self, key: u64) -> cython.int:
        """The same for any pair, while no other merge waits."""
        pair: p_Pair = self.index.find(key)
        if pair == NULL:
            self._add_token(key)
        else:
            self.merge(pair)
        return self.catch_up()

    def _add_token(self, key: u64) -> cython.int:
        if self.batch.next_token() >= WALL:
            raise OverflowError("too many tokens")
        self.lengths.push_u32(self.lengths.as_u32()[left_of(key)] + self.lengths.as_u32()[right_of(key)])
        return self.batch.add(key)

    def catch_up(self) -> cython.int:
        """Make the merges that wait."""
        if self.waiting:
            self.hands.play(self.index, self.floor)
            self.token_total -= self.hands.tokens_saved
            self.unused += self.waiting + self.hands.positions_freed
            self.waiting = 0
            self.index.enter_new_pairs()
            self.candidates.add_new_pairs()
            if self.unused > self.words.cells.count_u32() // CELLS_FOR_A_GAP:
                self._close_gaps()
        self.batch.clear()
        return 0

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
