"""Taking spaces out of offsets, as the ByteLevel and RoBERTa post-processors do: `Ġworld` covers only `world`."""

from typing import Any

import cython
import numpy as np
from cython import cast
from cython.cimports.pairsmith.inputs.offset_steps import OffsetStep, source_at
from cython.cimports.pairsmith.inputs.rows import NO_SIDE, Spaces, p_Offsets, p_Row, p_Spaces
from cython.cimports.pairsmith.native.buffer import memory_of
from cython.cimports.pairsmith.native.types import i32, i64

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


class Trimmer(OffsetStep):
    def __init__(self, table: Any, added: cython.bint, keeps_first: list[bool]) -> None:
        """If spaces may have been `added`, the text says whether a token's first one is there to be trimmed.

        `keeps_first` says, for each step that trims, whether it leaves the one space that a text starts with.
        """
        self.table, self.added, self.keeps_first = table, added, keeps_first
        self.spaces_by_id = cast(p_Spaces, memory_of(table))

    def __reduce__(self) -> tuple[Any, ...]:
        return Trimmer, (self.table, self.added, self.keeps_first)

    def apply(self, row: p_Row, text: Any, pair: Any) -> cython.int:
        for keep_first in self.keeps_first:
            self._trim_once(row, text, pair, keep_first)
        return 0

    def _trim_once(self, row: p_Row, text: Any, pair: Any, keep_first: cython.bint) -> cython.int:
        sides: cython.p_schar = row.sequence_ids
        are_words: cython.bint = type(text) is list
        source: str = ""
        at: i64
        for at in range(row.length):
            if sides[at] == NO_SIDE:
                continue
            opens_side: cython.bint = at == 0 or sides[at] != sides[at - 1]
            if opens_side or (are_words and row.word_ids[at] != row.word_ids[at - 1]):
                source = source_at(row, at, text, pair)
            span: p_Offsets = row.offsets + at
            spaces: Spaces = self.spaces_by_id[row.ids[at]]
            if spaces.leading == _IN_TEXT:
                spaces = _count_spaces(source[span.start : span.end])
            if keep_first and spaces.leading == 1 and (opens_side or span.start == 0):
                spaces.leading = 0
            elif self.added and spaces.leading and _starts_with_other_than_space(source, span):
                spaces.leading -= 1
            _shrink(span, spaces)
        return 0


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
