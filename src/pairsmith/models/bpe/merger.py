"""BPE itself: merge the lowest-ranked pair, leftmost first, until none is left.

A piece's symbols form a linked list between two sentinels. Each has a leaf, with the rank of the pair that starts
there, in a tree of minimums sixteen wide; most pieces fit one node. A merge changes three leaves:

    h e l l o      ranks 0 - 1 2 -     merge h e
    he  l l o      ranks 9   1 2 -     merge l l
    he  ll  o      ranks -   10  -     merge ll o

Each merge has to wait for two ranks from a large table. So many pieces take turns, each in a lane: one prefetches
what it needs next and lets the others work. That is O(n log n) for any piece, with hardly a branch to mispredict.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.libc.string import memset
from cython.cimports.pairsmith.models.bpe.symbols import (
    NO_RANK,
    NO_TOKEN,
    UNRANKED,
    Lane,
    Ranks,
    p_Lane,
    p_Piece,
    p_Ranks,
    p_Symbol,
)
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.mixing import as_fraction, golden, split_mix
from cython.cimports.pairsmith.native.types import i32, i64, p_u32, p_u64, prefetch, u32, u64, unlikely

# A tree entry is `rank << 8 | its place in its node << 4 | the place of its best child`.
# The top node is entries 0 to 15, and the children of entry n start at 16 * (n + 1).
_EMPTY = cython.declare(u64, 2**64 - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bucket(ranks: p_Ranks, key: u64) -> p_u64:
    return ranks.slots + 4 * ((key * golden() >> 32) * ranks.bucket_count >> 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rank_in(slots: p_u64, key: u64) -> u32:
    """A slot is `key << 22 | rank`, so XOR with the key leaves a small number only on a match."""
    key <<= 22
    while True:
        rank: u64 = min(min(slots[0] ^ key, slots[1] ^ key), min(slots[2] ^ key, slots[3] ^ key))
        if not unlikely(slots[3] != _EMPTY) or rank < NO_RANK:  # only a full bucket overflows into the next
            return min(rank, cast(u64, NO_RANK))
        slots += 4


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _key(left: u64, right: u64) -> u64:
    return left << 21 | right


class Rules:
    """A model's merges, as Tables has them. Threads share it."""

    ranks: Ranks

    def __init__(self, merges: Any, results: Any) -> None:
        self.result_memory = Buffer(results)
        self.results = NULL if results is None else cast(p_u32, self.result_memory.data)
        count: i64 = len(merges)
        ranks: p_Ranks = address(self.ranks)
        ranks.bucket_count = count * 3 // 4 + 1
        self.memory = Buffer()
        # A run of full buckets may spill past the last.
        ranks.slots = cast(p_u64, self.memory.fresh(8 * (4 * ranks.bucket_count + count + 12)))
        ready: p_u64 = ranks.slots + 4 * ranks.bucket_count + 8
        memset(ranks.slots, 0xFF, 8 * (ready - ranks.slots))
        listed: Buffer = Buffer(merges)
        triples: p_u32 = cast(p_u32, listed.data)
        at: i64
        for at in range(count):
            ahead: i64 = min(at + 16, count - 1)
            prefetch(_bucket(ranks, _key(triples[3 * ahead], triples[3 * ahead + 1])))
            key: u64 = _key(triples[3 * at], triples[3 * at + 1])
            slot: p_u64 = _bucket(ranks, key)
            while slot[0] != _EMPTY and slot[0] >> 22 != key:  # of a pair listed twice, the later rank counts
                slot += 1
            slot[0] = key << 22 | triples[3 * at + 2]
            if slot + 4 >= ready:
                ready[0], ready = _EMPTY, ready + 1

    def result(self, rank: u32) -> u32:
        return rank if self.results == NULL else self.results[rank]

    def rank(self, left: u64, right: u64) -> u32:
        return _rank_in(_bucket(address(self.ranks), _key(left, right)), _key(left, right))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least(node: p_u32) -> u32:
    first: u32 = min(min(node[0], node[1]), min(node[2], node[3]))
    second: u32 = min(min(node[4], node[5]), min(node[6], node[7]))
    third: u32 = min(min(node[8], node[9]), min(node[10], node[11]))
    fourth: u32 = min(min(node[12], node[13]), min(node[14], node[15]))
    # Signed, or the compiler would join the four into one slow chain.
    return min(min(cast(i32, first), cast(i32, second)), min(cast(i32, third), cast(i32, fourth)))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_leaf(lane: p_Lane, at: u32, rank: u32) -> cython.void:
    lane.leaves[at] = rank << 8 | (at & 15) << 4


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lift(lane: p_Lane, at: u32) -> cython.void:
    """Bring the entries above a leaf up to date."""
    entry: u64 = lane.leaves - lane.tree + at
    while entry >= 16:
        best: u32 = _least(lane.tree + (entry >> 4 << 4))
        entry = (entry >> 4) - 1
        lane.tree[entry] = best >> 8 << 8 | (entry & 15) << 4 | best >> 4 & 15


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _choose(lane: p_Lane) -> cython.bint:
    """Find the next merge, if there is one."""
    best: u32 = _least(lane.tree)
    entry: u64 = best >> 4 & 15
    if best >= NO_RANK << 8:
        return False
    while lane.tree + entry < lane.leaves:
        entry = 16 * (entry + 1) + (lane.tree[entry] & 15)
    lane.rank, lane.at = best >> 8, lane.tree + entry - lane.leaves
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _inner_entries(count: i64) -> i64:
    """How many entries come before the leaves of a piece with this many symbols and a sentinel."""
    inner: i64 = 0
    width: i64 = 16
    while width <= count:
        inner, width = inner + width, 16 * width
    return inner


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _enter(lane: p_Lane, ranks: p_Ranks, symbols: p_Symbol, count: u32, tree: p_u32) -> p_u32:
    """Start a piece in a lane, and return the end of its tree."""
    lane.symbols, lane.tree, lane.leaves = symbols, tree, tree + _inner_entries(count)
    end: p_u32 = lane.leaves + (count | 15) + 1
    while tree < end:
        memset(tree, 0x7F, 64)
        tree += 16
    at: u32
    for at in range(1, count):
        rank: u32 = symbols[at].rank
        if rank == UNRANKED:
            key: u64 = _key(symbols[at].id, symbols[at + 1].id)
            rank = _rank_in(_bucket(ranks, key), key)
        _set_leaf(lane, at, rank)
    at = 0
    while lane.leaves > lane.tree and at < count:
        _lift(lane, at)
        at += 16
    return end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _join(lane: p_Lane, ranks: p_Ranks, token: u32) -> cython.void:
    """Make the chosen merge, and send for the ranks of its two new pairs."""
    symbols: p_Symbol = lane.symbols
    symbol: p_Symbol = symbols + lane.at
    gone: p_Symbol = symbols + symbol.next
    lane.before, lane.gone = symbol.previous, symbol.next
    symbol.id, symbol.end, symbol.next = token, gone.end, gone.next
    symbols[gone.next].previous = lane.at
    left: u64 = _key(symbols[symbol.previous].id, token)
    right: u64 = _key(token, symbols[gone.next].id)
    lane.keys[0], lane.keys[1] = left, right
    lane.buckets[0], lane.buckets[1] = _bucket(ranks, left), _bucket(ranks, right)
    prefetch(lane.buckets[0])
    prefetch(lane.buckets[1])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rerank(lane: p_Lane) -> cython.void:
    _set_leaf(lane, lane.gone, NO_RANK)
    _set_leaf(lane, lane.before, _rank_in(lane.buckets[0], lane.keys[0]))
    _set_leaf(lane, lane.at, _rank_in(lane.buckets[1], lane.keys[1]))
    if lane.leaves > lane.tree:
        _lift(lane, lane.at)
        if (lane.before ^ lane.gone) >> 4:
            _lift(lane, lane.before)
            _lift(lane, lane.gone)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _line_up(pieces: p_Piece, count: i64, order: p_u32) -> i64:
    """List the pieces, longest first, and return how many tree entries they need.

    Then no long piece is left to run alone at the end, and neighbouring lanes take the same branches.
    """
    starts = cython.declare(u32[65])
    entries: i64 = 0
    at: i64
    memset(starts, 0, cython.sizeof(starts))
    for at in range(count):
        entries += _inner_entries(pieces[at].count) + (pieces[at].count | 15) + 1
        starts[64 - min(pieces[at].count, 63)] += 1
    for at in range(64):
        starts[at + 1] += starts[at]
    for at in range(count):
        place: p_u32 = starts + 63 - min(pieces[at].count, 63)
        order[place[0]] = at
        place[0] += 1
    return entries


class Merger:
    """One thread's scratch space."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.order, self.trees, self.skipped = Buffer(), Buffer(), Buffer()
        self.dropout = 0.0
        self.random = 0

    def merge(self, symbols: p_Symbol, pieces: p_Piece, count: i64) -> cython.int:
        """Merge in place. Afterwards `next` leads from a piece's first sentinel through its tokens to NO_TOKEN."""
        if not count:
            return 0
        ranks: Ranks = self.rules.ranks
        results: p_u32 = self.rules.results
        lanes = cython.declare(Lane[32])
        lane_count: i64 = 1 if self.dropout else 32
        waiting: p_u32 = cast(p_u32, self.order.reserve(4 * count))
        tree: p_u32 = cast(p_u32, self.trees.reserve(4 * _line_up(pieces, count, waiting)))
        end: p_u32 = waiting + count
        linked: p_u32 = waiting
        busy: i64 = 0
        at: i64
        while busy or waiting < end:
            while linked < end and linked < waiting + lane_count - busy + 8:
                _link(address(ranks), symbols + pieces[linked[0]].first, pieces[linked[0]].count)
                linked += 1
            while busy < lane_count and waiting < end:
                piece: p_Piece = pieces + waiting[0]
                self.skipped.size = 0
                tree = _enter(lanes + busy, address(ranks), symbols + piece.first, piece.count, tree)
                busy, waiting = busy + 1, waiting + 1
            at = 0
            while at < busy:
                if _choose(lanes + at) and not (unlikely(self.dropout != 0) and self._skip_dropped(lanes + at)):
                    if results != NULL:
                        prefetch(results + lanes[at].rank)
                    at += 1
                else:
                    busy -= 1
                    lanes[at] = lanes[busy]
            for at in range(busy):
                _join(lanes + at, address(ranks), lanes[at].rank if results == NULL else results[lanes[at].rank])
            for at in range(busy):
                _rerank(lanes + at)
        return 0

    def _skip_dropped(self, lane: p_Lane) -> cython.int:
        """Dropout: a merge that is drawn sits out until another one happens. Returns 1 if none is left."""
        while self._drops():
            cast(p_u64, self.skipped.extend(8))[0] = cast(u64, lane.rank) << 32 | lane.at
            _set_leaf(lane, lane.at, NO_RANK)
            _lift(lane, lane.at)
            if not _choose(lane):
                return 1
        while self.skipped.size:
            self.skipped.size -= 8
            leaf: u64 = cast(p_u64, self.skipped.data + self.skipped.size)[0]
            _set_leaf(lane, cast(u32, leaf), leaf >> 32)
            _lift(lane, cast(u32, leaf))
        return 0

    def _drops(self) -> cython.bint:
        """One draw of splitmix64."""
        self.random += golden()
        return as_fraction(split_mix(self.random)) < self.dropout


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _link(ranks: p_Ranks, symbols: p_Symbol, count: u32) -> cython.void:
    """Chain a piece's symbols, and send for the ranks that they lack."""
    at: u32
    symbols[0].id = symbols[count + 1].id = NO_TOKEN
    symbols[0].next = 1
    for at in range(1, count + 1):
        symbols[at].previous, symbols[at].next = at - 1, at + 1
        if symbols[at].rank == UNRANKED:
            prefetch(_bucket(ranks, _key(symbols[at].id, symbols[at + 1].id)))
