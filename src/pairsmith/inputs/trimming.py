"""Taking spaces out of offsets, as the ByteLevel and RoBERTa post-processors do: `Ġworld` covers only `world`."""

from typing import Any

import cython
import numpy as np
from cython import cast
from cython.cimports.pairsmith.inputs.windows import memory_of, p_Window
from cython.cimports.pairsmith.native.types import i32, i64, p_i32, p_i64

from pairsmith.patterns import unicode

_SPACES = cython.declare(
    str, "".join([chr(c) for span in unicode.ranges(unicode.named("space")) for c in range(*span)])
)
_IN_TEXT = cython.declare(i32, -1)
"""An added token that swallows whitespace has as much as the text gave it."""


def spaces_around(spec: Any) -> Any:
    """[id] is how many spaces a token starts with, and how many it ends with."""
    spaces, tokens = _SPACES + "Ġ", [token or "" for token in spec.tokens]
    table = np.empty((len(tokens), 2), np.int32)
    table[:, 0] = [len(token) - len(token.lstrip(spaces)) for token in tokens]
    table[:, 1] = [len(token) - len(token.rstrip(spaces)) for token in tokens]
    table[[token.id for token in spec.added if token.lstrip or token.rstrip]] = _IN_TEXT
    return table


def trim(writer: Any, windows: Any, texts: list[Any], table: Any, added: cython.bint, keep_first: cython.bint) -> None:
    """Trim the offsets that a Writer has written. `texts` has the list of texts, then of any pairs.

    If spaces may have been `added`, the text says whether a token's first one is there to be trimmed.
    `keep_first` leaves the one space that a text starts with.
    """
    columns = writer.columns
    ids: p_i32 = cast(p_i32, memory_of(columns.ids))
    offsets: p_i32 = cast(p_i32, memory_of(columns.offsets))
    sides: cython.p_schar = cast(cython.p_schar, memory_of(columns.sequence_ids))
    bounds: p_i64 = cast(p_i64, memory_of(writer.bounds))
    spaces: p_i32 = cast(p_i32, memory_of(table))
    window: p_Window = cast(p_Window, memory_of(windows))
    text: str = ""
    row: i64
    at: i64
    for row in range(len(windows)):
        for at in range(bounds[row], bounds[row + 1]):
            if sides[at] < 0:
                continue
            first: cython.bint = at == bounds[row] or sides[at] != sides[at - 1]
            if first:
                text = cast(str, texts[sides[at]][window[row].source])
            span: p_i32 = offsets + 2 * at
            leading: i32 = spaces[2 * ids[at]]
            trailing: i32 = spaces[2 * ids[at] + 1]
            if leading == _IN_TEXT:
                covered = text[span[0] : span[1]]
                leading = len(covered) - len(covered.lstrip(_SPACES))
                trailing = len(covered) - len(covered.rstrip(_SPACES))
            if keep_first and leading == 1 and (first or not span[0]):
                leading = 0
            elif added and leading and span[0] < span[1] and text[span[0]] != " " and text[span[0]] not in _SPACES:
                leading -= 1
            span[0] = min(span[0] + leading, span[1])
            span[1] = max(span[1] - trailing, span[0]) if span[1] >= trailing else span[1]
