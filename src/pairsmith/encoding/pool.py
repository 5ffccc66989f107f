"""Keeping encoders and result buffers between calls, since memory that has been touched is worth much."""

from collections.abc import Callable

import cython
from cython.cimports.pairsmith.encoding.encoder import Encoder
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64

_LARGEST_BUFFER = cython.declare(i64, 16 << 20)
_MOST_SCRATCH = 64 << 20


class Pool:
    """Threads share it without a lock, since nothing between a test and its change can release the GIL.

    The encoder that came back last is kept apart from the `others`, because emptying a list frees its memory.
    """

    def __init__(self, new_encoder: Callable[[], Encoder]) -> None:
        self.new_encoder = new_encoder
        self.latest: Encoder | None = None
        self.others: list[Encoder] = []
        self.buffers: list[Buffer] = []

    def take(self) -> Encoder:
        """One for this thread alone. Give it back, except after an exception, which may leave it halfway."""
        encoder: Encoder = self.latest
        if encoder is not None:
            self.latest = None
            return encoder
        return self.others.pop() if self.others else self.new_encoder()

    def give_back(self, encoder: Encoder) -> None:
        if self.latest is not None:
            self.others.append(self.latest)
        self.latest = encoder

    def give_back_unless_large(self, encoder: Encoder) -> None:
        """One huge document can make an encoder hold on to much memory."""
        if encoder.scratch_bytes() < _MOST_SCRATCH:
            self.give_back(encoder)

    def buffer(self) -> Buffer:
        return self.buffers.pop() if self.buffers else Buffer()

    def recycle(self, buffer: Buffer) -> None:
        if buffer.capacity <= _LARGEST_BUFFER and len(self.buffers) <= 2 * len(self.others) + 4:
            self.buffers.append(buffer)
