"""GGUF's lists of strings, which have hundreds of thousands of entries. Each string follows its 64-bit size.

2 0 0 0 0 0 0 0 h e   1 0 0 0 0 0 0 0 y        "he", "y"
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

import cython
from cython import address, cast
from cython.cimports.libc.string import memchr, memcpy
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_u8, u64

_SIZE_BYTES = cython.declare(i64, 8)
_SPACE = cython.declare(cython.int, 0x20)


def add_whole_strings(data: bytes, start: i64, count: i64, strings: Strings) -> i64:
    """Add strings from `start` on, until there are `count` or the data ends. Gives the place after the last."""
    source: p_u8 = data
    size = cython.declare(u64)
    while strings.count() < count and len(data) - start >= _SIZE_BYTES:
        memcpy(address(size), source + start, _SIZE_BYTES)
        if size > cast(u64, len(data) - start - _SIZE_BYTES):
            break
        strings.data.append(source + start + _SIZE_BYTES, size)
        strings.finish()
        start += _SIZE_BYTES + size
    return start


def split_at_a_space(lines: Strings) -> Strings:
    """The two sides of each line, up to the first that has no space after its first byte."""
    sides: Strings = Strings()
    at: i64
    for at in range(lines.count()):
        start: p_u8 = lines.start(at)
        end: p_u8 = lines.start(at + 1)
        if start == end:
            break
        space: p_u8 = cast(p_u8, memchr(start + 1, _SPACE, end - start - 1))
        if not space:
            break
        sides.data.append_padded(start, space - start)
        sides.finish()
        sides.data.append_padded(space + 1, end - space - 1)
        sides.finish()
    return sides
