"""Many buffers as one, copied on threads where one thread could not keep up with the cores that fill them."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from pairsmith.native.buffer import Buffer
from pairsmith.native.parallel import thread_count

_CORES_PER_COPIER = 4
_SMALL = 4 << 20
_LARGE_STEP = 512 << 20


class Concatenation:
    """`buffer` is complete when the `with` block ends."""

    def __init__(self, threads: int | None) -> None:
        """`threads` is how many fill the parts."""
        self.buffer = Buffer()
        self._threads = threads
        self._copiers: ThreadPoolExecutor | None = None
        self._copier_count = 0
        self._copying: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def append(self, part: Buffer, done: Callable[[], None]) -> None:
        """`done` is called once the part has been copied."""
        offset = self.buffer.size
        if offset + part.size > self.buffer.capacity:
            self._grow(offset + part.size)
        self.buffer.size += part.size

        def copy() -> None:
            self.buffer.write(offset, part)
            done()

        if self._copiers is None:
            copy()
        else:
            self._copying.append(self._copiers.submit(copy))
            self._wait(2 * self._copier_count)

    def _grow(self, needed: int) -> None:
        """Grow in large steps, because untouched memory is free and moving breaks up huge pages."""
        self._wait(0)
        spare = 0  # the first part may be the only one
        if self.buffer.size:
            spare = min(15 * needed, max(needed // 2, _LARGE_STEP))
        self.buffer.set_capacity(needed + spare)
        if needed > _SMALL and self._copiers is None:
            self._start_copiers()

    def _start_copiers(self) -> None:
        self._copier_count = thread_count(self._threads) // _CORES_PER_COPIER
        if self._copier_count:
            self._copiers = ThreadPoolExecutor(self._copier_count, "pairsmith")

    def _wait(self, leave: int) -> None:
        """Wait until at most `leave` copies are under way."""
        while len(self._copying) > leave:
            self._copying.popleft().result()

    def __exit__(self, *_: object) -> None:
        if self._copiers is not None:
            self._copiers.shutdown()
        self._wait(0)
        self.buffer.set_capacity(self.buffer.size)
