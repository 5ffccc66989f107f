"""An ordered parallel map with bounded memory, on threads or on any executor."""

import itertools
import numbers
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from pairsmith.errors import UsageError, option_name
from pairsmith.native.quota import cpu_quota

T = TypeVar("T")
R = TypeVar("R")


def thread_count(threads: int | None) -> int:
    """The given number, or the cores that this process may use, within its CPU quota."""
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(cores, cpu_quota() or cores)
    if isinstance(threads, bool) or not isinstance(threads, numbers.Integral) or threads < 1:
        raise UsageError(f"{option_name('threads')} must be a whole number, at least 1, not {threads!r}")
    return int(threads)


def map_on(executor: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """Results in the items' order, with at most `ahead` under way. Items are drawn on the calling thread."""
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(executor.submit(function, item))
            while waiting and (len(waiting) >= ahead or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def ordered_map(function: Callable[[T], R], items: Iterable[T], threads: int | None = None) -> Iterator[R]:
    """`map` on threads that live for this call only, so that a fork is always safe. One item needs no thread."""
    threads = thread_count(threads)
    items = iter(items)
    first = list(itertools.islice(items, 2))
    inline = threads == 1 or len(first) < 2
    items = itertools.chain(iter(first), items)
    del first  # so that the first items are freed once they have been used
    if inline:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads, "pairsmith") as executor:
        yield from map_on(executor, function, items, 3 * threads)
