"""Taking spaces out of offsets, as the ByteLevel and RoBERTa post-processors do: `Ġworld` covers only `world`."""

from typing import Any

import cython
import numpy as np
from cython import cast
from cython.cimports.pairsmith.inputs.rows import NO_SIDE, Spaces, p_Offsets, p_Spaces, p_Window
from cython.cimports.pairsmith.native.buffer import memory_of
from cython.cimports.pairsmith.native.types import i32, i64, p_i32, p_i64

from pairsmith.patterns import unicode

_WHITESPACE = cython.declare(str, unicode.characters(unicode.named("space")))
_IN_TEXT = cython.declare(i32, -1)
"""An added token that swallows whitespace has as much as the text gave it."""


def spaces_around(spec: Any) -> Any:
    """An array of the struct Spaces, by id."""
    spaces = _WHITESPACE + "Ġ"
    tokens = [token or "" for token in spec.tokens]
    table = np.empty((len(tokens), 2), np.int32)
    table[:, 0] = [len(token) - len(token.lstrip(spaces)) for token in tokens]
    table[:, 1] = [len(token) - len(token.rstrip(spaces)) for token in tokens]
    table[[token.id for token in spec.added if token.lstrip or token.rstrip]] = _IN_TEXT
    return table


def trim(writer: Any, windows: Any, texts: list[Any], table: Any, added: cython.bint, keep_first: cython.bint) -> None:
    """Trim the offsets that a ColumnWriter has written. `texts` has the list of texts, then of any pairs.

    If spaces may have been `added`, the text says whether a token's first one is there to be trimmed.
    `keep_first` leaves the one space that a text starts with.
    """
    columns = writer.columns
    ids: p_i32 = cast(p_i32, memory_of(columns.ids))
    offsets: p_Offsets = cast(p_Offsets, memory_of(columns.offsets))
    sides: cython.p_schar = cast(cython.p_schar, memory_of(columns.sequence_ids))
    bounds: p_i64 = cast(p_i64, memory_of(writer.bounds))
    spaces_by_id: p_Spaces = cast(p_Spaces, memory_of(table))
    window: p_Window = cast(p_Window, memory_of(windows))
    text: str = ""
    row: i64
    at: i64
    for row in range(len(windows)):
        for at in range(bounds[row], bounds[row + 1]):
            if sides[at] == NO_SIDE:
                continue
            opens_side: cython.bint = at == bounds[row] or sides[at] != sides[at - 1]
            if opens_side:
                text = cast(str, texts[sides[at]][window[row].source])
            span: p_Offsets = offsets + at
            spaces: Spaces = spaces_by_id[ids[at]]
            if spaces.leading == _IN_TEXT:
                spaces = _count_spaces(text[span.start : span.end])
            if keep_first and spaces.leading == 1 and (opens_side or span.start == 0):
                spaces.leading = 0
            elif added and spaces.leading and _starts_with_other_than_space(text, span):
                spaces.leading -= 1
            _shrink(span, spaces)


@cython.cfunc
def _count_spaces(text: str) -> Spaces:
    leading: i32 = len(text) - len(text.lstrip(_WHITESPACE))
    trailing: i32 = len(text) - len(text.rstrip(_WHITESPACE))
    return Spaces(leading, trailing)


@cython.cfunc
@cython.inline
def _starts_with_other_than_space(text: str, span: p_Offsets) -> cython.bint:
    if span.start >= span.end or text[span.start] == " ":  # the usual space is quicker to test by itself
        return False
    return text[span.start] not in _WHITESPACE


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _shrink(span: p_Offsets, spaces: Spaces) -> cython.void:
    span.start = min(span.start + spaces.leading, span.end)
    if span.end >= spaces.trailing:
        span.end = max(span.end - spaces.trailing, span.start)
