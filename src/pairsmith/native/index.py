"""Looking up very many texts at once, several times as fast as a dict, which waits for memory at each."""

from collections.abc import Iterable
from typing import Any

import cython
from cython import address, cast
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import Table
from cython.cimports.pairsmith.native.texts import copy_text, view_text
from cython.cimports.pairsmith.native.types import Keys, TextView, i64, p_Keys, p_u64, u64


@cython.cfunc
def _add_key(keys: p_Keys, text: Buffer, scratch: Buffer, key: object) -> cython.int:
    view = cython.declare(TextView)
    view_text(key, address(view))
    if not copy_text(address(view), scratch):
        raise ValueError(f"{key!r} has a lone surrogate")
    if not keys.count:
        keys.bounds[0] = text.size = 0
    text.append(scratch.data, scratch.size)
    keys.text, keys.count = text.data, keys.count + 1
    keys.bounds[keys.count] = text.size
    return 0


def look_up_all(mapping: dict[str, int], wanted: Iterable[str]) -> Any:
    """The value of each wanted key as an int64 array, with -1 for a key that is absent. No value may be negative."""
    table: Table = Table()
    text: Buffer = Buffer()
    scratch: Buffer = Buffer()
    found: Buffer = Buffer()
    keys = cython.declare(Keys)
    values = cython.declare(u64[256])
    keys.count = 0
    for key, value in mapping.items():
        values[keys.count] = cast(i64, value) + 1
        _add_key(address(keys), text, scratch, key)
        if keys.count == 256:
            table.tally(address(keys), values)
            keys.count = 0
    table.tally(address(keys), values)
    keys.count = 0
    for key in wanted:
        _add_key(address(keys), text, scratch, key)
        if keys.count == 256:
            table.read(address(keys), cast(p_u64, found.extend(8 * 256)))
            keys.count = 0
    table.read(address(keys), cast(p_u64, found.extend(8 * keys.count)))
    return found.array("int64") - 1
