"""BPE for one piece of any length, in O(n log n), and with dropout.

Each pair's rank is a leaf in a tree of minimums, so the next merge is at the root. A merge changes three leaves:

    root            0                       1
                0       1               9       1
    leaves    0   2   1   -           9   -   1   -
              h   e   l   l   o       he      l   l   o

The real tree is wider, and lies in one array: the children of entry n start at CHILDREN * n + 1.
"""

import cython
from cython.cimports.libc.stdint import UINT64_MAX
from cython.cimports.pairsmith.models.bpe.long_merger import CHILDREN, entry_position, entry_rank, tree_entry
from cython.cimports.pairsmith.models.bpe.ranks import RankTable, rank_of, result_of
from cython.cimports.pairsmith.models.bpe.symbols import NO_RANK, Links, join, p_Piece
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.mixing import as_fraction, golden, split_mix
from cython.cimports.pairsmith.native.types import i64, p_u32, p_u64, u32, u64, unlikely


class LongMerger:
    """One thread's. The first leaf is that of the `wall` before the piece."""

    def __init__(self) -> None:
        self.tree, self.skipped = Buffer(), Buffer()
        self.dropout = 0.0
        self.random = 0

    def merge(self, links: Links, table: RankTable, piece: p_Piece) -> cython.int:
        self._plant(links.ranks, piece)
        self.skipped.clear()
        root: p_u64 = self.tree.as_u64()
        while entry_rank(root[0]) < NO_RANK:
            chosen: u64 = root[0]
            if unlikely(self.dropout != 0):
                if self._drops():
                    self._skip(chosen)
                    continue
                self._bring_back_skipped()
            position: u32 = entry_position(chosen)
            token: u32 = result_of(table, entry_rank(chosen))
            before: u32 = links.previous[position]
            gone: u32 = links.next[position]
            following: u32 = links.next[gone]
            join(links, position, following, token)
            self._set_rank(gone, NO_RANK)
            self._set_rank(before, rank_of(table, links.ids[before], token))
            self._set_rank(position, rank_of(table, token, links.ids[following]))
        return 0

    def _plant(self, ranks: p_u32, piece: p_Piece) -> cython.int:
        """Make the tree of a piece."""
        leaves: i64 = piece.count + 1
        self.wall = piece.first - 1
        self.first_leaf = leaves // (CHILDREN - 1) + 1
        size: i64 = CHILDREN * self.first_leaf + 1
        tree: p_u64 = self.tree.reserve_u64(size)
        at: i64
        for at in range(leaves):
            tree[self.first_leaf + at] = tree_entry(ranks[self.wall + at], self.wall + at)
        for at in range(self.first_leaf + leaves, size):
            tree[at] = UINT64_MAX
        for at in range(self.first_leaf - 1, -1, -1):
            tree[at] = _least_child(tree, at)
        return 0

    def _set_rank(self, position: u32, rank: u32) -> cython.void:
        """Change a leaf, and the entries above it as far as they depend on it."""
        tree: p_u64 = self.tree.as_u64()
        at: u64 = self.first_leaf + (position - self.wall)
        tree[at] = tree_entry(rank, position)
        while at:
            at = (at - 1) // CHILDREN
            least: u64 = _least_child(tree, at)
            if tree[at] == least:
                break
            tree[at] = least

    # Dropout: a merge that is drawn sits out until another one happens.

    def _drops(self) -> cython.bint:
        """One draw of SplitMix64."""
        self.random += golden()
        return as_fraction(split_mix(self.random)) < self.dropout

    def _skip(self, entry: u64) -> cython.int:
        self._set_rank(entry_position(entry), NO_RANK)
        return self.skipped.push_u64(entry)

    def _bring_back_skipped(self) -> cython.void:
        skipped: p_u64 = self.skipped.as_u64()
        at: i64
        for at in range(self.skipped.count_u64()):
            self._set_rank(entry_position(skipped[at]), entry_rank(skipped[at]))
        self.skipped.clear()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least_child(tree: p_u64, parent: u64) -> u64:
    child: p_u64 = tree + CHILDREN * parent + 1
    front: u64 = min(min(child[0], child[1]), min(child[2], child[3]))
    back: u64 = min(min(child[4], child[5]), min(child[6], child[7]))
    return min(front, back)
