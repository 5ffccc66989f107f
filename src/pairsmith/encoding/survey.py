"""A look at each text of a corpus while the encoder has it loaded: for control tokens' texts, and for a fingerprint.

Adjacent control tokens form one run, which is described with the two bytes on each of its sides.
Two bytes are all that can be relied on, since a long document may be divided that far from an added token.
"""

from typing import Any

import cython
from cython import address, cast
from cython.cimports.pairsmith.encoding.survey import Run, Side, p_Run
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.table import hash_bytes, value_of
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u8, u8, u64

HEAD_BYTES = 1 << 17
"""A fingerprint depends on no more of a document than this."""
_HEAD_BYTES = cython.declare(i64, HEAD_BYTES)
_LINE_END = cython.declare(i64, 10)
_SPACE = cython.declare(i64, 32)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _fingerprint(text: p_u8, size: i64) -> u64:
    """A hash of a document's first 64 KiB, without the white space around it that a separator may have left."""
    start: i64 = 0
    end: i64 = min(size, _HEAD_BYTES)
    while start < end and text[start] <= _SPACE:
        start += 1
    end = min(end, start + _HEAD_BYTES // 2)
    while start < end and text[end - 1] <= _SPACE:
        end -= 1
    return hash_bytes(text + start, end - start, 1)


def fingerprint(head: bytes) -> int:
    text: Buffer = Buffer(head)
    return _fingerprint(text.data, text.size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _side(text: p_u8, nearest: i64, step: i64, room: i64, is_edge: cython.bint) -> Side:
    """`room` bytes lie on this side. Line ends stand in for those that are missing."""
    first: u8 = text[nearest] if room > 0 else _LINE_END
    second: u8 = text[nearest + step] if room > 1 else _LINE_END
    return Side(first, second, is_edge and room <= 2)


class Survey:
    """For one block. `matcher` finds the tokens, if any are sought, and `numbers` has a number for each one's text."""

    def __init__(self, matcher: Any, numbers: Any, describes: cython.bint, fingerprints: cython.bint) -> None:
        self.matcher, self.numbers = matcher, numbers
        self.describes, self.fingerprints = describes, fingerprints
        self.literals = 0
        self.runs, self.prints = Buffer(), Buffer()

    def add(self, document: Buffer, index: i64, opens: cython.bint, closes: cython.bint) -> cython.int:
        """`opens` and `closes` say whether this text has the start and the end of its document."""
        if self.fingerprints:
            self.prints.push_u64(_fingerprint(document.data, document.size))
        if self.matcher is not None:
            count: i64 = self.matcher.find(document.data, 0, document.size)
            self.literals += count
            if self.describes and count:
                self._describe(document, count, index, opens, closes)
        return 0

    def _describe(
        self, document: Buffer, count: i64, index: i64, opens: cython.bint, closes: cython.bint
    ) -> cython.int:
        text: p_u8 = document.data
        found: p_i64 = self.matcher.found.as_i64()  # the start and the end of each
        run: p_Run = cython.NULL
        at: i64
        for at in range(count):
            start: i64 = found[2 * at]
            end: i64 = found[2 * at + 1]
            number: i64 = value_of(self.numbers.find(text + start, end - start))[0]
            if at == 0 or start > found[2 * at - 1]:
                run = cast(p_Run, self.runs.extend(cython.sizeof(Run)))
                run.text, run.number = index, number
                run.before = _side(text, start - 1, -1, start, opens)
            run.number = min(run.number, number)
            run.after = _side(text, end, 1, document.size - end, closes)
        return 0

    def described_runs(self) -> list[tuple[int, int, bytes, bytes]]:
        """Each as its text, its number, and the three bytes of each Side."""
        runs: p_Run = cast(p_Run, self.runs.data)
        described = []
        at: i64
        for at in range(self.runs.size // cast(i64, cython.sizeof(Run))):
            before = cast(p_u8, address(runs[at].before))[: cython.sizeof(Side)]
            after = cast(p_u8, address(runs[at].after))[: cython.sizeof(Side)]
            described.append((runs[at].text, runs[at].number, before, after))
        return described
