"""The merge loop's state: which pair is the most frequent, and where each pair is.

A token covers as many cells as the symbols that it was made of, and its id stands in the first and the last.
So both neighbours are one step away, and a merge writes three cells however long the word is:

    cells      t  h  e  |        merge (t, h) as X       X  X  e  |        merge (X, e) as Y      Y  X  Y  |

Every occurrence of a pair arises in the merge that makes its newer token; after that its count only falls.
So a pair's positions are written once, in order, and checked against the cells when they are used. For the same
reason a pair that starts below `floor` need not be tracked. If the best count ever sinks to the floor, the floor is
lowered and the cells are counted again.
"""

from typing import Any

import cython
from cython import NULL, cast
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.libc.string import memset
from cython.cimports.pairsmith.models.bpe.cells import (
    CODE_BITS,
    CODE_MASK,
    GRID,
    WALL,
    Candidate,
    Change,
    Pair,
    p_Candidate,
    p_Change,
    p_Pair,
)
from cython.cimports.pairsmith.models.bpe.words import Words
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u32, p_u64, prefetch, u32, u64, unlikely


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _key(left: u64, right: u64) -> u64:
    return (left << 32 | right) + 1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _home(key: u64, slot_count: u64) -> u64:
    return (key * cast(u64, 0x9E3779B97F4A7C15) >> 32) * slot_count >> 32


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _better(one: Candidate, other: Candidate) -> cython.bint:
    """The higher count wins; then the lower left id; then the lower right id."""
    return (one.count > other.count) | ((one.count == other.count) & (one.key < other.key))


@cython.cfunc
def _heap_push(heap: Buffer, count: u64, key: u64) -> cython.int:
    new: Candidate = Candidate(count=count, key=key)
    at: i64 = heap.size // cython.sizeof(Candidate)
    heap.extend(cython.sizeof(Candidate))
    items: p_Candidate = cast(p_Candidate, heap.data)
    while at and _better(new, items[(at - 1) // 2]):
        items[at], at = items[(at - 1) // 2], (at - 1) // 2
    items[at] = new
    return 0


@cython.cfunc
@cython.exceptval(check=False)
def _heap_pop(heap: Buffer) -> Candidate:
    items: p_Candidate = cast(p_Candidate, heap.data)
    heap.size -= cython.sizeof(Candidate)
    count: i64 = heap.size // cython.sizeof(Candidate)
    top: Candidate = items[0]
    last: Candidate = items[count]
    at: i64 = 0
    while 2 * at + 1 < count:
        child: i64 = 2 * at + 1
        child += _better(items[child + 1], items[child])
        if not _better(items[child], last):
            break
        items[at], at = items[child], child
    items[at] = last
    return top


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _grid_entry(grid: p_Change, side: u32, cell: p_u32) -> p_Change:
    return grid + min(cell[0] >> CODE_BITS, side) * (side + 1) + min(cell[1] >> CODE_BITS, side)


class Pairs:
    """Takes `words` over. `tokens` is how many tokens they come to now, weighted by count."""

    def __init__(self, words: Words, id_count: u64, minimum: u64, floor: u64 = 0) -> None:
        """The words' ids are below `id_count`. No pair with a count below `minimum` is offered or merged.

        `floor` is a guess at the count of the last merge, and affects speed alone; it must not be above `minimum`
        if pairs are merged that `pop` did not give.
        """
        self.words, self.tokens = words, words.tokens
        self.minimum = minimum if minimum else 1
        self.floor = max(floor, self.minimum)
        self.tier = 0
        self.heap, self.lengths, self.changes = Buffer(), Buffer(), Buffer()
        self.touched, self.found = Buffer(), Buffer()
        self.slots, self.slot_count, self.used, self.merged_any = NULL, 0, 0, False
        self.changes.reserve(1 << 23)  # untouched memory is free; moving breaks up huge pages
        self._make_room(id_count)
        self._index()

    def __dealloc__(self) -> None:
        self._forget_all()

    def pop(self) -> Any:
        """The best pair not offered before, as (left, right, count); or None. One that is not merged may return."""
        while True:
            while self.heap.size:
                top: Candidate = _heap_pop(self.heap)
                prefetch(self.slots + _home(cast(p_Candidate, self.heap.data).key, self.slot_count))
                pair: p_Pair = self._slot(top.key)
                if pair.count == top.count:
                    prefetch(pair.positions)
                    return (top.key - 1) >> 32, cast(u32, top.key - 1), top.count
                if pair.count >= self.tier:
                    _heap_push(self.heap, pair.count, top.key)
            if self.tier > self.floor:
                self._next_tier()
            elif self.floor > self.minimum:
                self.floor = max(self.floor // 8, self.minimum)
                self._index()
            else:
                return None

    def _next_tier(self) -> cython.int:
        """The heap has only the pairs that reach `tier`, which keeps it small and fresh. Let in the next ones."""
        best: u64 = 0
        at: u64
        for at in range(self.slot_count):
            best = max(best, self.slots[at].count if self.slots[at].count < self.tier else 0)
        tier: u64 = max(best // 2, self.floor)
        for at in range(self.slot_count):
            if tier <= self.slots[at].count <= best:
                _heap_push(self.heap, self.slots[at].count, self.slots[at].key)
        self.tier = tier
        return 0

    def merge(self, left: u32, right: u32, token: u32) -> None:
        """Replace the pair, from left to right, with a token that is in no word yet."""
        self._make_room(max(left, right, token))
        lengths: p_u32 = cast(p_u32, self.lengths.data)
        lengths[token] = lengths[left] + lengths[right]
        pair: p_Pair = self._slot(_key(left, right))
        if pair.positions != NULL:
            self.merged_any = True
            self.found.size = 8 * self._rewrite(pair, left, right, token)
            free(pair.positions)
            pair.positions, pair.count = NULL, 0
            self._recount(left, right, token)

    def _rewrite(self, pair: p_Pair, left: u32, right: u32, token: u32) -> i64:
        """Merge in the cells. Each new pair goes to `found` as `change << 32 | position`; returns how many.

        The change of the neighbour x is number 2x on the left and 2x + 1 on the right.
        """
        cells: p_u32 = cast(p_u32, self.words.cells.data)
        lengths: p_u32 = cast(p_u32, self.lengths.data)
        changes: p_Change = cast(p_Change, self.changes.data)
        self.found.size = self.touched.size = 0
        found: p_u64 = cast(p_u64, self.found.reserve(16 * pair.size))
        touched: p_u32 = cast(p_u32, self.touched.reserve(min(8 * pair.size, 2 * cast(u64, self.lengths.size))))
        positions: p_u32 = pair.positions
        size: i64 = pair.size
        left_length: u32 = lengths[left]
        length: u32 = lengths[token]
        found_count: i64 = 0
        touched_count: i64 = 0
        merged: u64 = 0
        at: i64
        side: cython.int
        for at in range(min(size, 32)):
            prefetch(cells + positions[at])
        for at in range(size):
            prefetch(cells + positions[min(at + 32, size - 1)])
            cell: p_u32 = cells + positions[at]
            if cell[0] >> CODE_BITS != left or cell[left_length] >> CODE_BITS != right:
                continue
            weight: u64 = self.words.weights[cell[0] & CODE_MASK]
            merged += weight
            cell[0] = cell[left_length] = cell[length - 1] = token << CODE_BITS | cell[0] & CODE_MASK
            for side in range(2):
                neighbour: u32 = (cell[length] if side else cell[-1]) >> CODE_BITS
                if neighbour == WALL:
                    continue
                if side and unlikely(neighbour == left) and cell[length + left_length] >> CODE_BITS == right:
                    continue  # merged next, and then this token is its left neighbour
                number: u32 = 2 * neighbour + side
                touched[touched_count] = number
                touched_count += changes[number].size == 0
                changes[number].size += 1
                changes[number].count += weight
                found[found_count] = cast(u64, number) << 32 | (positions[at] - (0 if side else lengths[neighbour]))
                found_count += 1
        self.tokens -= merged
        self.touched.size = 4 * touched_count
        return found_count

    def _recount(self, left: u32, right: u32, token: u32) -> cython.int:
        """Move each neighbour's count from its old pair to its new one, and list the new pairs' positions."""
        changes: p_Change = cast(p_Change, self.changes.data)
        touched: p_u32 = cast(p_u32, self.touched.data)
        count: i64 = self.touched.size // 4
        at: i64
        for at in range(min(count, 16)):
            prefetch(self.slots + _home(_old_key(touched[at], left, right, token), self.slot_count))
        for at in range(count):
            prefetch(
                self.slots + _home(_old_key(touched[min(at + 16, count - 1)], left, right, token), self.slot_count)
            )
            change: p_Change = changes + touched[at]
            pair: p_Pair = self._slot(_old_key(touched[at], left, right, token))
            if pair.positions != NULL:
                pair.count -= change.count
                if pair.count < self.floor:
                    free(pair.positions)
                    pair.positions, pair.count = NULL, 0
            change.cursor = NULL
            if change.count >= self.floor:
                neighbour: u32 = touched[at] >> 1
                pair = self._pair(_key(token, neighbour) if touched[at] & 1 else _key(neighbour, token))
                pair.count, pair.size = change.count, change.size
                change.cursor = self._track(pair)
            change.count = change.size = 0
        found: p_u64 = cast(p_u64, self.found.data)
        for at in range(self.found.size // 8):
            change = changes + (found[at] >> 32)
            if change.cursor != NULL:
                change.cursor[0] = cast(u32, found[at])
                change.cursor += 1
        return 0

    def _index(self) -> cython.int:
        """Count every pair in the cells, then list the positions of those that reach the floor."""
        self._forget_all()
        self.heap.size, self.tier = 0, cast(u64, -1)
        self._resize(1 << 12)
        if not self.merged_any and self.lengths.size < 4 * GRID and self.words.cells.size > 1 << 12:
            return self._index_symbols()
        cells: p_u32 = cast(p_u32, self.words.cells.data)
        lengths: p_u32 = cast(p_u32, self.lengths.data)
        end: u64 = self.words.cells.size // 4 - 1
        merged_any: cython.bint = self.merged_any
        slot: u64
        listing: cython.int
        for listing in range(2):
            at: u64 = 0
            while at < end:
                PyErr_CheckSignals()
                stop: u64 = min(at + (1 << 22), end)
                while at < stop:
                    first: u32 = cells[at] >> CODE_BITS
                    after: u64 = at + (lengths[first] if merged_any and first != WALL else 1)
                    second: u32 = cells[after] >> CODE_BITS
                    if first != WALL and second != WALL:
                        pair: p_Pair = self._pair(_key(first, second))
                        if not listing:
                            pair.count += self.words.weights[cells[at] & CODE_MASK]
                            pair.size += 1
                        elif pair.positions != NULL:
                            pair.positions[pair.size] = at
                            pair.size += 1
                    at = after
            for slot in range(0 if listing else self.slot_count):
                if self.slots[slot].count >= self.floor:
                    self._track(self.slots + slot)
                self.slots[slot].size = 0
        return 0

    def _index_symbols(self) -> cython.int:
        """The same for single cells with small ids, in a grid whose last row and column take the walls."""
        cells: p_u32 = cast(p_u32, self.words.cells.data)
        end: u64 = self.words.cells.size // 4 - 1
        side: u64 = self.lengths.size // 4
        memory: Buffer = Buffer()
        grid: p_Change = cast(p_Change, memory.zeroed(cython.sizeof(Change) * (side + 1) * (side + 1)))
        nowhere = cython.declare(u32)
        at: u64
        for at in range(end):
            entry: p_Change = _grid_entry(grid, side, cells + at)
            entry.count += self.words.weights[cells[at] & CODE_MASK]
            entry.size += 1
        PyErr_CheckSignals()
        for at in range((side + 1) * (side + 1)):
            entry = grid + at
            entry.cursor = cython.address(nowhere)
            tracked: cython.bint = entry.count >= self.floor and at // (side + 1) < side and at % (side + 1) < side
            if tracked:
                pair: p_Pair = self._pair(_key(at // (side + 1), at % (side + 1)))
                pair.count, pair.size = entry.count, entry.size
                entry.cursor = self._track(pair)
            entry.size = tracked
        for at in range(end):
            entry = _grid_entry(grid, side, cells + at)
            entry.cursor[0] = at
            entry.cursor += entry.size
        return 0

    def _track(self, pair: p_Pair) -> p_u32:
        pair.positions = cast(p_u32, malloc(4 * pair.size))
        if pair.positions == NULL:
            raise MemoryError
        if pair.count >= self.tier:
            _heap_push(self.heap, pair.count, pair.key)
        return pair.positions

    def _slot(self, key: u64) -> p_Pair:
        """The pair's slot, or the empty one where it would go."""
        at: u64 = _home(key, self.slot_count)
        while self.slots[at].key != key and self.slots[at].key:
            at = (at + 1) & (self.slot_count - 1)
        return self.slots + at

    def _pair(self, key: u64) -> p_Pair:
        """The pair, added if new. Pointers to others become stale."""
        pair: p_Pair = self._slot(key)
        if unlikely(not pair.key):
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
        self.table = memory
        return 0

    def _forget_all(self) -> cython.void:
        at: u64
        for at in range(self.slot_count):
            free(self.slots[at].positions)
        self.slots, self.slot_count = NULL, 0

    def _make_room(self, token: u64) -> cython.int:
        if token >= WALL:
            raise OverflowError("too many tokens")
        while cast(u64, self.lengths.size) <= 4 * token:
            cast(p_u32, self.lengths.extend(4))[0] = 1
            memset(self.changes.extend(2 * cython.sizeof(Change)), 0, 2 * cython.sizeof(Change))
        return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _old_key(number: u32, left: u32, right: u32, token: u32) -> u64:
    """The pair that a change replaced. A left neighbour that is the new token was its right half."""
    neighbour: u32 = number >> 1
    return _key(right, neighbour) if number & 1 else _key(right if neighbour == token else neighbour, left)
