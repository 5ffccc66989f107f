"""Processes for work that holds the GIL. Each serves one of the caller's threads at a time.

A process is a fresh interpreter that imports only pairsmith. So it neither runs the user's script again, as those of
`multiprocessing` do, nor inherits the locks of other threads, as a fork does. It ends when its parent does.
"""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import cached_property
from multiprocessing.connection import Connection, Pipe
from typing import Any, Generic, Self, TypeVar

from pairsmith.errors import warn

R = TypeVar("R")

_START = f"""
import sys
sys.path[:] = sys.argv[3:]
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
from {__name__} import serve
serve(*map(int, sys.argv[1:3]))
"""
_SECONDS_BETWEEN_LOOKS = 0.2


class Processes(Generic[R]):
    """Each calls `prepare` once, which gives the function that it runs. They start as threads need them."""

    def __init__(self, prepare: Callable[[], Callable[[Any], R]]) -> None:
        self._prepare = prepare
        self._started: list[tuple[subprocess.Popen[bytes], Connection]] = []
        self._idle: list[Connection] = []
        self._lock = threading.Lock()
        self._is_usable = bool(sys.executable) and not getattr(sys, "frozen", False)

    def attempt(self, argument: Any) -> R | None:
        """None if the function raises or the process fails. The caller then does the work, and so meets any error."""
        try:
            if (connection := self._take()) is None:
                return None
            connection.send(argument)
            result: R | None = connection.recv()
        except (OSError, EOFError, RecursionError) as error:
            self._give_up(error)
            return None
        self._idle.append(connection)
        return result

    def _take(self) -> Connection | None:
        with self._lock:
            if not self._is_usable:
                return None
            if self._idle:
                return self._idle.pop()
            preparation, ours = self._preparation, self._start()
        ours.send_bytes(preparation)
        return ours

    @cached_property
    def _preparation(self) -> bytes:
        return pickle.dumps(self._prepare, pickle.HIGHEST_PROTOCOL)

    def _start(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), str(os.getpid()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                pass_fds=[theirs.fileno()],
            )
        self._started.append((process, ours))
        return ours

    def _give_up(self, error: Exception) -> None:
        with self._lock:
            was_usable, self._is_usable = self._is_usable, False
        if was_usable:
            warn(f"a worker process failed ({str(error) or 'it ended'}), so the work goes on more slowly in this one")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A thread that is waiting for a process gets None, and its connection closes when it lets go of that."""
        with self._lock:
            self._is_usable = False
        for process, _connection in self._started:
            process.kill()
        for process, _connection in self._started:
            process.wait()
        self._started, self._idle = [], []


def serve(descriptor: int, parent: int) -> None:
    """What a process runs."""
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with contextlib.suppress(EOFError, OSError), Connection(descriptor) as connection:
        function = connection.recv()()
        gc.freeze()  # or each collection would go through all the modules
        while True:
            connection.send(_result_of(function, connection.recv()))


def _result_of(function: Callable[[Any], R], argument: Any) -> R | None:
    try:
        return function(argument)
    except Exception:
        return None


def _end_with(parent: int) -> None:
    """The connection would not tell a process that is busy, nor one whose parent has forked."""
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)
