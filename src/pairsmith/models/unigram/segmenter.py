"""Unigram's way from pieces to tokens.

edges.py       finds the tokens that match, in the trie of models/trie.py
search.py      chooses a path among them
replay.py      corrects it for the words before it, if sums run across words
unknowns.py    turns its steps into ids
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

import cython
from cython import address
from cython.cimports.pairsmith.models.segmenter import Segmenter
from cython.cimports.pairsmith.models.unigram.replay import Replay
from cython.cimports.pairsmith.models.unigram.search import AT_RANDOM, IN_DOUBLES, Manner, Path, PathSearch
from cython.cimports.pairsmith.models.unigram.tables import UnigramTables
from cython.cimports.pairsmith.models.unigram.unknowns import Unknowns
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.mixing import split_mix
from cython.cimports.pairsmith.native.types import i64, p_u8, u32, u64

_BYTES_AT_ONCE = cython.declare(i64, 2048)


class UnigramSegmenter(Segmenter):
    def __init__(self, tables: UnigramTables, replay: Replay | None) -> None:
        self.search, self.unknowns = PathSearch(tables), Unknowns(tables)
        self.replay = replay
        self.ids, self.ends = Buffer(), Buffer()

    def add(self, text: p_u8, size: i64) -> cython.int:
        self.waiting += 1
        if self.replay is not None and self.replay.is_left_for_later(text, size):
            self._segment_added()
            self.replay.write_symbols(text, size, self.ids)
            return self.ends.push_i64(self.ids.count_u32())
        self.search.add(text, size)
        # Sums in singles start from zero again at places ahead, which must not be another piece's.
        is_alone: cython.bint = self.replay is None and self.search.own_manner != IN_DOUBLES
        if is_alone or self.search.text.size >= _BYTES_AT_ONCE:
            self._segment_added()
        return 0

    def segment_all(self, ids: Buffer, ends: Buffer) -> cython.int:
        self._segment_added()
        ids.clear()
        ids.append(self.ids.data, self.ids.size)
        ends.clear()
        ends.push_i64(0)
        ends.append(self.ends.data, self.ends.size)
        self.ids.size = self.ends.size = self.waiting = 0
        return 0

    def _segment_added(self) -> cython.int:
        self.search.run(self.search.own_manner if self.replay is None else IN_DOUBLES, 0)
        path = cython.declare(Path)
        piece: i64
        for piece in range(self.search.count()):
            self.search.follow(piece, address(path))
            if self.replay is not None:
                self.replay.write_steps(address(path), self.ids)
            elif path.has_unknown:
                self.unknowns.write_ids(path.steps, path.count, self.ids)
            else:
                self.ids.append_padded(path.steps, path.count * cython.sizeof(u32))
            self.ends.push_i64(self.ids.count_u32())
        return self.search.clear()

    def settle(self, ids: Buffer, ends: Buffer) -> cython.int:
        return 0 if self.replay is None else self.replay.settle(ids, ends)

    def trace(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        manner: Manner = AT_RANDOM if self.is_sampling else self.search.own_manner
        path = cython.declare(Path)
        self.search.alone(text, size, manner, 0, address(path))
        self.unknowns.write_traced(path.steps, path.count, tokens)
        self.lost, self.first_lost = self.unknowns.lost, self.unknowns.first_lost
        return 0

    def sample(self, rate: cython.double, seed: u64) -> cython.int:
        self.is_sampling, self.search.alpha, self.search.state = True, rate, seed
        return 0

    def reseed(self, salt: u64) -> cython.void:
        self.search.state = split_mix(self.search.state ^ salt)

    def scratch_bytes(self) -> int:
        replaying = 0 if self.replay is None else self.replay.search.places.capacity + 2 * self.replay.steps.capacity
        return self.search.places.capacity + replaying
