"""Threads that share rounds of work which last only microseconds. Waking a thread would take longer, so they spin.

    the caller    ... run_round: part 0 |   ... run_round: part 0, part 1 |
    a helper      . . . . . . .  part 1 | . . . . . . (kept from its core) . . .

Each part of a round is done once, by whoever claims it first. So the caller never waits for a helper to arrive, and
the results do not depend on there being any. All that was written before a round, or in it, is seen after it.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import cython
from cython import address
from cython.cimports.pairsmith.native.atomics import load_acquire, replace_relaxed, store_relaxed, store_release
from cython.cimports.pairsmith.native.crew import LARGEST_CREW, NAP_MICROSECONDS, SPINS
from cython.cimports.pairsmith.native.types import i64, p_u64, u64
from cython.cimports.posix.unistd import usleep

from pairsmith.native.parallel import Workers

_NEVER = cython.declare(u64, 2**64 - 1)
"""In place of a round: the helpers are to leave, or one has failed."""


class Crew:
    """A subclass says what `do_part` is. A round has `size` parts."""

    begun: Any
    claimed: Any
    finished: Any

    def __init__(self, size: int) -> None:
        self.size, self.rounds = min(size, LARGEST_CREW), 0

    def do_part(self, part: i64) -> cython.int:
        raise NotImplementedError

    def run_round(self) -> cython.int:
        self.rounds += 1
        store_release(address(self.begun[1].round), self.rounds)
        part: i64
        for part in range(self.size):
            self._try_part(part, self.rounds)
        for part in range(self.size):
            if _wait_for(address(self.finished[part].round), self.rounds) == _NEVER:
                with cython.gil:
                    raise self.error
        return 0

    def _try_part(self, part: i64, round: u64) -> cython.int:
        if replace_relaxed(address(self.claimed[part].round), round - 1, round):
            self.do_part(part)
            store_release(address(self.finished[part].round), round)
        return 0

    @contextlib.contextmanager
    def helping(self) -> Iterator[None]:
        """Within this, a thread waits for each part but the first."""
        store_relaxed(address(self.begun[1].round), self.rounds)
        with Workers(self.size) as workers:
            try:
                for part in range(1, self.size):
                    workers.submit(self._help, part)
                yield
            finally:
                store_release(address(self.begun[1].round), _NEVER)

    def _help(self, part: i64) -> None:
        try:
            with cython.nogil:
                round: u64 = _wait_for(address(self.begun[1].round), 1)
                while round != _NEVER:
                    self._try_part(part, round)
                    round = _wait_for(address(self.begun[1].round), round + 1)
        except BaseException as error:
            self.error = error
            store_release(address(self.finished[part].round), _NEVER)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _wait_for(signal: p_u64, round: u64) -> u64:
    """Until it shows this round or a later one, which is returned."""
    looks: i64 = 0
    shown: u64 = load_acquire(signal)
    while shown < round:
        looks += 1
        if looks > SPINS:  # offering the core to others sooner would lose it for milliseconds on a busy machine
            usleep(NAP_MICROSECONDS)
        shown = load_acquire(signal)
    return shown
