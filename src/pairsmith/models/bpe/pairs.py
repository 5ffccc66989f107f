"""The merge loop's state: which pair is the most frequent, and where each pair is.

A token covers as many cells as the symbols that it was made of, and its id stands in the first and the last.
So both neighbours are one step away, and a merge writes three cells however long the word is:

    cells      t  h  e  |        merge (t, h) as X       X  X  e  |        merge (X, e) as Y      Y  X  Y  |

Every occurrence of a pair arises in the merge that makes its newer token; after that its count only falls.
So a pair's positions are written once, in order, and checked against the cells when they are used. For the same
reason a pair that starts below `floor` need not be tracked. If the best count ever sinks to the floor, the floor is
lowered and the cells are counted again.

Start reading at `Pairs.pop` and `Pairs.merge`. The structs and bit fields are in cells.pxd.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.stdint import UINT64_MAX
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.libc.string import memset
from cython.cimports.pairsmith.models.bpe.cells import (
    NO_PAIR,
    ON_LEFT,
    ON_RIGHT,
    SIDES,
    WALL,
    Candidate,
    Ledger,
    NewPair,
    Occurrence,
    Pair,
    candidate_count,
    candidates_in,
    code_in,
    left_of,
    make_cell,
    neighbour_in,
    new_pairs_in,
    occurrence_count,
    occurrences_in,
    p_Candidate,
    p_Ledger,
    p_NewPair,
    p_Occurrence,
    p_Pair,
    pair_key,
    pair_number,
    right_of,
    side_in,
    token_in,
)
from cython.cimports.pairsmith.models.bpe.pairs import (
    CELLS_AHEAD,
    FIRST_SLOT_COUNT,
    FLOOR_STEP,
    GRID_CELLS,
    GRID_IDS,
    NEW_PAIRS_ROOM,
    SLOTS_AHEAD,
)
from cython.cimports.pairsmith.models.bpe.words import CELLS_BETWEEN_CHECKS, Words
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.mixing import golden
from cython.cimports.pairsmith.native.types import i64, p_u32, p_u64, prefetch, u32, u64, unlikely


class Pairs:
    """It takes `words` over. `tokens` is how many tokens they come to now, weighted by count."""

    def __init__(self, words: Words, id_count: u64, minimum: u64, floor: u64 = 0) -> None:
        """The words' ids are below `id_count`. No pair with a count below `minimum` is offered or merged.

        `floor` is a guess at the count of the last merge, and affects speed alone; it must not be above `minimum`
        if pairs are merged that `pop` did not give.
        """
        self.words = words
        self.tokens = words.tokens
        self.minimum = minimum if minimum else 1
        self.floor = max(floor, self.minimum)
        self.tier = 0
        self.merged_any = False
        self.slots, self.slot_count, self.used = NULL, 0, 0
        self.heap, self.lengths = Buffer(), Buffer()
        self.new_pairs, self.new_numbers, self.occurrences = Buffer(), Buffer(), Buffer()
        self.new_pairs.reserve(NEW_PAIRS_ROOM)
        self._make_room(id_count)
        self._index()

    def __dealloc__(self) -> None:
        self._forget_all()

    # Choosing a pair

    def pop(self) -> Any:
        """The best pair not offered before, as (left, right, count); or None. One that is not merged may return."""
        while True:
            while self.heap.size:
                top: Candidate = _heap_pop(self.heap)
                prefetch(self.slots + _home(candidates_in(self.heap)[0].key, self.slot_count))
                pair: p_Pair = self._slot(top.key)
                if pair.count == top.count:
                    prefetch(pair.positions)
                    return left_of(top.key), right_of(top.key), top.count
                if pair.count >= self.tier:  # its count has fallen since it was pushed
                    _heap_push(self.heap, pair.count, top.key)
            if self.tier > self.floor:
                self._next_tier()
            elif self.floor > self.minimum:
                self.floor = max(self.floor // FLOOR_STEP, self.minimum)
                self._index()
            else:
                return None

    def _next_tier(self) -> cython.int:
        """The heap has only the pairs that reach `tier`, which keeps it small and fresh. Let in the next ones."""
        best: u64 = 0
        at: u64
        for at in range(self.slot_count):
            count: u64 = self.slots[at].count
            best = max(best, count if count < self.tier else 0)
        tier: u64 = max(best // 2, self.floor)
        for at in range(self.slot_count):
            if tier <= self.slots[at].count <= best:
                _heap_push(self.heap, self.slots[at].count, self.slots[at].key)
        self.tier = tier
        return 0

    # Merging it

    def merge(self, left: u32, right: u32, token: u32) -> None:
        """Replace the pair, from left to right, with a token that is in no word yet."""
        self._make_room(max(left, right, token))
        lengths: p_u32 = self.lengths.as_u32()
        lengths[token] = lengths[left] + lengths[right]
        pair: p_Pair = self._slot(pair_key(left, right))
        if pair.positions != NULL:
            self.merged_any = True
            self._rewrite(pair, left, right, token)
            _stop_tracking(pair)
            self._recount(left, right, token)
            self._list_new_positions()

    def _rewrite(self, pair: p_Pair, left: u32, right: u32, token: u32) -> cython.int:
        """Merge in the cells, and write down each pair that the new token forms with a neighbour."""
        cells: p_u32 = self.words.cells.as_u32()
        weights: p_u64 = self.words.weights
        lengths: p_u32 = self.lengths.as_u32()
        left_length: u32 = lengths[left]
        length: u32 = lengths[token]
        positions: p_u32 = pair.positions
        size: i64 = pair.size

        self.new_numbers.clear()
        self.occurrences.clear()
        ledger: Ledger = Ledger(
            new_pairs=new_pairs_in(self.new_pairs),
            next_number=self.new_numbers.reserve_u32(SIDES * min(size, self.lengths.count_u32())),
            next_occurrence=cast(p_Occurrence, self.occurrences.reserve(SIDES * size * cython.sizeof(Occurrence))),
        )

        merged: u64 = 0
        at: i64
        for at in range(min(size, CELLS_AHEAD)):
            prefetch(cells + positions[at])
        for at in range(size):
            prefetch(cells + positions[min(at + CELLS_AHEAD, size - 1)])
            position: u32 = positions[at]
            cell: p_u32 = cells + position
            if token_in(cell[0]) != left or token_in(cell[left_length]) != right:
                continue  # an earlier merge took one of the two
            code: u32 = code_in(cell[0])
            weight: u64 = weights[code]
            merged += weight
            cell[0] = cell[left_length] = cell[length - 1] = make_cell(token, code)

            before: u32 = token_in(cell[-1])
            if before != WALL:
                _write_down(address(ledger), pair_number(before, ON_LEFT), position - lengths[before], weight)
            after: u32 = token_in(cell[length])
            if unlikely(after == left) and token_in(cell[length + left_length]) == right:
                continue  # the same pair follows; its merge will find this token on its left
            if after != WALL:
                _write_down(address(ledger), pair_number(after, ON_RIGHT), position, weight)

        self.tokens -= merged
        self.new_numbers.set_end(ledger.next_number)
        self.occurrences.set_end(ledger.next_occurrence)
        return 0

    def _recount(self, left: u32, right: u32, token: u32) -> cython.int:
        """Move each neighbour's count from its old pair to its new one."""
        new_pairs: p_NewPair = new_pairs_in(self.new_pairs)
        numbers: p_u32 = self.new_numbers.as_u32()
        count: i64 = self.new_numbers.count_u32()
        at: i64
        for at in range(min(count, SLOTS_AHEAD)):
            prefetch(self.slots + _home(_old_key(numbers[at], left, right, token), self.slot_count))
        for at in range(count):
            later: u32 = numbers[min(at + SLOTS_AHEAD, count - 1)]
            prefetch(self.slots + _home(_old_key(later, left, right, token), self.slot_count))
            new: p_NewPair = new_pairs + numbers[at]
            old: p_Pair = self._slot(_old_key(numbers[at], left, right, token))
            if old.positions != NULL:
                old.count -= new.count
                if old.count < self.floor:
                    _stop_tracking(old)
            new.cursor = NULL
            if new.count >= self.floor:
                new.cursor = self._enter(_new_key(numbers[at], token), new)
            new.count = new.size = 0
        return 0

    def _list_new_positions(self) -> cython.void:
        """Each new pair that is tracked has room for its positions by now. Fill that."""
        new_pairs: p_NewPair = new_pairs_in(self.new_pairs)
        occurrences: p_Occurrence = occurrences_in(self.occurrences)
        at: i64
        for at in range(occurrence_count(self.occurrences)):
            new: p_NewPair = new_pairs + occurrences[at].number
            cursor: p_u32 = new.cursor
            if cursor != NULL:
                cursor[0] = occurrences[at].position
                new.cursor = cursor + 1

    def _make_room(self, token: u64) -> cython.int:
        """Give each id up to this one a length, and a NewPair for each side."""
        if token >= WALL:
            raise OverflowError("too many tokens")
        both_sides: i64 = SIDES * cython.sizeof(NewPair)
        while self.lengths.count_u32() <= cast(i64, token):
            self.lengths.push_u32(1)
            memset(self.new_pairs.extend(both_sides), 0, both_sides)
        return 0

    # Counting all pairs afresh

    def _index(self) -> cython.int:
        """Count every pair in the cells, and list the positions of those that reach the floor."""
        self._forget_all()
        self._resize(FIRST_SLOT_COUNT)
        self.heap.clear()
        self.tier = UINT64_MAX  # so that the heap stays empty until `pop` lets in the first tier
        if not self.merged_any and self.lengths.count_u32() < GRID_IDS and self.words.cells.count_u32() > GRID_CELLS:
            return self._index_in_grid()
        return self._index_in_table()

    def _index_in_table(self) -> cython.int:
        last_wall: i64 = self.words.cells.count_u32() - 1
        at: i64 = 0
        while at < last_wall:
            PyErr_CheckSignals()
            at = self._count_pairs(at, min(at + CELLS_BETWEEN_CHECKS, last_wall))
        slot: u64
        for slot in range(self.slot_count):
            if self.slots[slot].count >= self.floor:
                self._track(self.slots + slot)
            self.slots[slot].size = 0  # it counts up again as the positions are listed
        at = 0
        while at < last_wall:
            PyErr_CheckSignals()
            at = self._list_positions(at, min(at + CELLS_BETWEEN_CHECKS, last_wall))
        return 0

    def _count_pairs(self, at: i64, stop: i64) -> i64:
        """Count the pairs that start from `at` to before `stop`, and return where the next one starts."""
        cells: p_u32 = self.words.cells.as_u32()
        lengths: p_u32 = self.lengths.as_u32() if self.merged_any else NULL
        while at < stop:
            following: i64 = at + _length_of(token_in(cells[at]), lengths)
            key: u64 = _key_of_cells(cells[at], cells[following])
            if key != NO_PAIR:
                pair: p_Pair = self._find_or_add(key)
                pair.count += self.words.weights[code_in(cells[at])]
                pair.size += 1
            at = following
        return at

    def _list_positions(self, at: i64, stop: i64) -> i64:
        """Walk as `_count_pairs` does, and give each pair that is tracked its positions."""
        cells: p_u32 = self.words.cells.as_u32()
        lengths: p_u32 = self.lengths.as_u32() if self.merged_any else NULL
        while at < stop:
            following: i64 = at + _length_of(token_in(cells[at]), lengths)
            key: u64 = _key_of_cells(cells[at], cells[following])
            if key != NO_PAIR:
                pair: p_Pair = self._slot(key)
                if pair.positions != NULL:
                    pair.positions[pair.size] = at
                    pair.size += 1
            at = following
        return at

    def _index_in_grid(self) -> cython.int:
        """While each token is one cell and the ids are few, a pair is found by row and column, with no branch."""
        cells: p_u32 = self.words.cells.as_u32()
        last_wall: i64 = self.words.cells.count_u32() - 1
        wall: u32 = self.lengths.count_u32()  # the row and column after those of the ids
        memory: Buffer = Buffer()
        grid: p_NewPair = cast(p_NewPair, memory.zeroed((wall + 1) * (wall + 1) * cython.sizeof(NewPair)))
        at: i64
        for at in range(last_wall):
            entry: p_NewPair = _in_grid(grid, wall, token_in(cells[at]), token_in(cells[at + 1]))
            entry.count += self.words.weights[code_in(cells[at])]
            entry.size += 1
        PyErr_CheckSignals()

        # From here on `size` is the cursor's step. A pair that is not tracked writes all its positions to one place.
        discarded = cython.declare(u32)
        left: u32
        right: u32
        entry = grid
        for left in range(wall + 1):
            for right in range(wall + 1):
                if entry.count >= self.floor and left != wall and right != wall:
                    entry.cursor = self._enter(pair_key(left, right), entry)
                    entry.size = 1
                else:
                    entry.cursor = address(discarded)
                    entry.size = 0
                entry += 1
        for at in range(last_wall):
            entry = _in_grid(grid, wall, token_in(cells[at]), token_in(cells[at + 1]))
            entry.cursor[0] = at
            entry.cursor += entry.size
        return 0

    # The hash table of pairs

    def _enter(self, key: u64, new: p_NewPair) -> p_u32:
        """Add a new pair and track it. Return where its positions go."""
        pair: p_Pair = self._find_or_add(key)
        pair.count, pair.size = new.count, new.size
        return self._track(pair)

    def _track(self, pair: p_Pair) -> p_u32:
        """Make room for the pair's positions and return it. The pair joins the heap if it reaches the tier."""
        pair.positions = cast(p_u32, malloc(pair.size * cython.sizeof(u32)))
        if pair.positions == NULL:
            raise MemoryError
        if pair.count >= self.tier:
            _heap_push(self.heap, pair.count, pair.key)
        return pair.positions

    def _slot(self, key: u64) -> p_Pair:
        """The pair's slot, or the empty one where it would go."""
        at: u64 = _home(key, self.slot_count)
        while self.slots[at].key != key and self.slots[at].key != NO_PAIR:
            at = (at + 1) & (self.slot_count - 1)
        return self.slots + at

    def _find_or_add(self, key: u64) -> p_Pair:
        """Pointers to other pairs become stale."""
        pair: p_Pair = self._slot(key)
        if unlikely(pair.key == NO_PAIR):
            if 2 * self.used >= self.slot_count:
                self._resize(2 * self.slot_count)
                pair = self._slot(key)
            pair.key = key
            self.used += 1
        return pair

    def _resize(self, slot_count: u64) -> cython.int:
        """Pairs that are no longer tracked are left behind."""
        old: p_Pair = self.slots
        old_count: u64 = self.slot_count
        memory: Buffer = Buffer()
        self.slots = cast(p_Pair, memory.fresh(slot_count * cython.sizeof(Pair)))
        self.slot_count, self.used = slot_count, 0
        at: u64
        for at in range(old_count):
            if old[at].count:
                self._slot(old[at].key)[0] = old[at]
                self.used += 1
        self.table = memory  # this frees the old slots
        return 0

    def _forget_all(self) -> cython.void:
        at: u64
        for at in range(self.slot_count):
            free(self.slots[at].positions)
        self.slots, self.slot_count = NULL, 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _home(key: u64, slot_count: u64) -> u64:
    """The first slot to try: a hash of 32 bits, scaled to the table."""
    hashed: u64 = (key * golden()) >> 32
    return (hashed * slot_count) >> 32


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _stop_tracking(pair: p_Pair) -> cython.void:
    free(pair.positions)
    pair.positions, pair.count = NULL, 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _write_down(ledger: p_Ledger, number: u32, position: u32, weight: u64) -> cython.void:
    """Record one occurrence of a new pair."""
    new: p_NewPair = ledger.new_pairs + number
    # The number is always written, and stays only the first time. A branch here would be mispredicted too often.
    ledger.next_number[0] = number
    ledger.next_number += new.size == 0
    new.size += 1
    new.count += weight
    ledger.next_occurrence.position = position
    ledger.next_occurrence.number = number
    ledger.next_occurrence += 1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _new_key(number: u32, token: u32) -> u64:
    neighbour: u32 = neighbour_in(number)
    return pair_key(token, neighbour) if side_in(number) == ON_RIGHT else pair_key(neighbour, token)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _old_key(number: u32, left: u32, right: u32, token: u32) -> u64:
    """The pair that stood where this new pair stands, before `left` and `right` became `token`."""
    neighbour: u32 = neighbour_in(number)
    if side_in(number) == ON_RIGHT:
        return pair_key(right, neighbour)
    if neighbour == token:  # the neighbour was merged just before, and its last part was `right`
        return pair_key(right, left)
    return pair_key(neighbour, left)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _length_of(token: u32, lengths: p_u32) -> u32:
    """The cells that a token or a wall covers. Before the first merge that is one, and `lengths` is NULL."""
    return 1 if lengths == NULL or token == WALL else lengths[token]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _key_of_cells(first: u32, second: u32) -> u64:
    if token_in(first) == WALL or token_in(second) == WALL:
        return NO_PAIR
    return pair_key(token_in(first), token_in(second))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _in_grid(grid: p_NewPair, wall: u32, left: u32, right: u32) -> p_NewPair:
    """WALL is above every id, so it falls into the last row or column."""
    return grid + min(left, wall) * (wall + 1) + min(right, wall)


# A binary heap of candidates, with the best on top.


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_better(one: Candidate, other: Candidate) -> cython.bint:
    """The higher count wins; then the lower left id; then the lower right id. `|` and `&` need no branch."""
    return (one.count > other.count) | ((one.count == other.count) & (one.key < other.key))


@cython.cfunc
def _heap_push(heap: Buffer, count: u64, key: u64) -> cython.int:
    new: Candidate = Candidate(count=count, key=key)
    at: i64 = candidate_count(heap)
    heap.extend(cython.sizeof(Candidate))
    items: p_Candidate = candidates_in(heap)
    while at > 0:
        parent: i64 = (at - 1) // 2
        if not _is_better(new, items[parent]):
            break
        items[at] = items[parent]
        at = parent
    items[at] = new
    return 0


@cython.cfunc
@cython.exceptval(check=False)
def _heap_pop(heap: Buffer) -> Candidate:
    items: p_Candidate = candidates_in(heap)
    count: i64 = candidate_count(heap) - 1
    heap.set_end(items + count)
    top: Candidate = items[0]
    last: Candidate = items[count]  # it sinks from the top to its place
    at: i64 = 0
    while 2 * at + 1 < count:
        child: i64 = 2 * at + 1
        child += _is_better(items[child + 1], items[child])  # the better of the two, with no branch
        if not _is_better(items[child], last):
            break
        items[at] = items[child]
        at = child
    items[at] = last
    return top
