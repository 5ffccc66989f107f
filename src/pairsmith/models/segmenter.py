"""The kernel that every algorithm has: it cuts pieces into tokens."""

import cython
from cython import cast
from cython.cimports.pairsmith.models.segmenter import LOST, PIECES_AT_ONCE, Traced, p_Traced
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u8, p_u32, u32, u64


class Segmenter:
    """One thread's. An algorithm overrides `add`, `segment_all` and `trace`, and the sampling if it has any.

    `waiting` is the number of pieces added and not yet segmented. A text must have the slack of a Buffer after it,
    and need not outlive the call.
    """

    def add(self, text: p_u8, size: i64) -> cython.int:
        """Take one more piece. Pieces come in batches, so that an algorithm can overlap their waits for memory."""
        raise NotImplementedError

    def segment_all(self, ids: Buffer, ends: Buffer) -> cython.int:
        """Replace `ids` with the tokens of the waiting pieces, and `ends` with their 64-bit bounds, from 0.

        After a piece's tokens comes a mark for each of its symbols that was LOST, UNKNOWN or FUSED.
        """
        raise NotImplementedError

    def settle(self, ids: Buffer, ends: Buffer) -> cython.int:
        """Finish the ids of whole texts, with the 64-bit end of each, if the Segmenting `sums_across_words`.

        Until then such a model's pieces have words of its own in place of ids, which are all at least LOST.
        """
        return 0

    def trace(self, text: p_u8, size: i64, tokens: Buffer) -> cython.int:
        """Append a Traced for each token of one piece, when none is waiting.

        Sets `lost` to the number of its symbols that were left out, and `first_lost` to the byte of the first.
        """
        raise NotImplementedError

    def sample(self, rate: cython.double, seed: u64) -> cython.int:
        """From now on `trace` gives random segmentations. The rate is BPE's dropout or Unigram's alpha."""
        return 0

    def stop_sampling(self) -> cython.int:
        self.sample(0, 0)
        self.is_sampling = False
        return 0

    def reseed(self, salt: u64) -> cython.void:
        """Mix a number into the seed."""

    def scratch_bytes(self) -> int:
        """What the longest piece so far has made this hold on to, roughly."""
        return 0

    def segment(self, pieces: list[bytes]) -> list[list[int]]:
        """The ids of each piece, for Python. A symbol that has no token is left out."""
        text: Buffer = Buffer(b"".join(pieces))
        ids: Buffer = Buffer()
        ends: Buffer = Buffer()
        rows: list[list[int]] = []
        done: i64 = 0
        row: i64
        at: i64
        for first in range(0, len(pieces), PIECES_AT_ONCE):
            for piece in pieces[first : first + PIECES_AT_ONCE]:
                self.add(text.data + done, len(piece))
                done += len(piece)
            self.segment_all(ids, ends)
            self.settle(ids, ends)
            found: p_u32 = ids.as_u32()
            bounds: p_i64 = ends.as_i64()
            for row in range(ends.count_i64() - 1):
                rows.append([])
                for at in range(bounds[row], bounds[row + 1]):
                    if found[at] < LOST:
                        rows[-1].append(found[at])
        return rows


def push_marks(ids: Buffer, mark: u32, count: i64) -> cython.int:
    marks: p_u32 = ids.extend_u32(count)
    at: i64
    for at in range(count):
        marks[at] = mark
    return 0


def push_traced(tokens: Buffer, id_: u32, start: u32, end: u32) -> cython.int:
    cast(p_Traced, tokens.extend(cython.sizeof(Traced)))[0] = Traced(id_, start, end)
    return 0
