"""Reading many small files with one release of the GIL. Threads that each gave it up for every call would queue."""

import os

import cython
from cython import NULL, cast
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import i64, p_TextView, p_u8
from cython.cimports.posix.fcntl import O_CLOEXEC, O_RDONLY
from cython.cimports.posix.fcntl import open as open_file
from cython.cimports.posix.unistd import close, read


def read_files(paths: list[str], sizes: list[int]) -> list[bytes | None]:
    """None for a file that cannot be read or has another size. The usual way of opening it will say why."""
    contents = [PyBytes_FromStringAndSize(NULL, size) for size in sizes]
    names: Texts = Texts(map(os.fsencode, paths))
    targets: Texts = Texts(contents)
    outcomes: Buffer = Buffer()
    is_read: p_u8 = outcomes.zeroed(targets.count)
    index: i64
    with cython.nogil:
        for index in range(min(names.count, targets.count)):
            is_read[index] = _read_whole(names.view(index), targets.view(index))
    return [content if is_read[number] else None for number, content in enumerate(contents)]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _read_whole(name: p_TextView, target: p_TextView) -> cython.bint:
    descriptor: cython.int = open_file(cast(cython.p_char, name.data), O_RDONLY | O_CLOEXEC)
    if descriptor < 0:
        return False
    beyond = cython.declare(cython.char[1])
    is_whole: cython.bint = read(descriptor, target.data, target.length) == target.length
    is_whole = is_whole and read(descriptor, beyond, 1) == 0
    close(descriptor)
    return is_whole
