"""Memory for one block after another. Fresh pages cost more than reading into them, so each thread reuses its own."""

import threading

import cython
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64

_MOST_KEPT = cython.declare(i64, 4)
_LARGEST_KEPT = cython.declare(i64, 16 << 20)
_of_this_thread = threading.local()


def lend(size: i64) -> memoryview:
    """Bytes with any content, in a Buffer. It is lent again once no view of it is left."""
    kept: list = vars(_of_this_thread).setdefault("buffers", [])
    buffer: Buffer
    for buffer in kept:
        if not buffer.exports and size <= _LARGEST_KEPT:
            break
    else:
        buffer = Buffer()
        if len(kept) < _MOST_KEPT and size <= _LARGEST_KEPT:
            kept.append(buffer)
    buffer.clear()
    buffer.extend(size)
    return memoryview(buffer)
