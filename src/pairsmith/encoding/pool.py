"""Keeping encoders and result buffers between blocks, since memory that has been touched is worth much."""

import contextlib
from collections.abc import Callable, Iterator

from pairsmith.encoding.encoder import Encoder
from pairsmith.native.buffer import Buffer

_LARGEST_BUFFER = 16 << 20
_MOST_SCRATCH = 64 << 20
"""An encoder that one huge document has made this large is let go."""


class Pool:
    """Threads share it without a lock, since a list's `pop` and `append` are atomic."""

    def __init__(self, new_encoder: Callable[[], Encoder]) -> None:
        self._new_encoder = new_encoder
        self.idle: list[Encoder] = []
        self._spare: list[Buffer] = []

    @contextlib.contextmanager
    def encoder(self) -> Iterator[Encoder]:
        """One for this thread alone. After an exception it does not come back, since it may be halfway."""
        try:
            encoder = self.idle.pop()
        except IndexError:
            encoder = self._new_encoder()
        yield encoder
        if encoder.scratch_bytes() < _MOST_SCRATCH:
            self.idle.append(encoder)

    def buffer(self) -> Buffer:
        try:
            return self._spare.pop()
        except IndexError:
            return Buffer()

    def recycle(self, buffer: Buffer) -> None:
        if buffer.capacity <= _LARGEST_BUFFER and len(self._spare) <= 2 * len(self.idle) + 2:
            self._spare.append(buffer)
