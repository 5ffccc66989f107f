"""Joining the bytes of tokens: the inner loop of decoding.

a list or an array  --ids.py-->  32-bit ids  --a table of entries-->  bytes  --text.py-->  str
"""

from collections.abc import Callable, Iterable
from typing import Any

import cython
import numpy as np
from cython import cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.decoding.entries import (
    BEYOND_ASCII,
    IS_HOLE,
    IS_LONG,
    IS_SPECIAL,
    LONGEST_SHORT,
    SIZE_BITS,
    UNUSUAL,
    TokenEntry,
    p_LongToken,
    p_TokenEntry,
)
from cython.cimports.pairsmith.decoding.ids import read_ids
from cython.cimports.pairsmith.decoding.text import is_ascii, text_of_ascii, text_of_utf8
from cython.cimports.pairsmith.native.buffer import Buffer, memory_of
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u8, unlikely

from pairsmith.arguments import flag, id_list
from pairsmith.decoding.ids import as_int, unknown_id

_LARGEST_KEPT = cython.declare(i64, 4 << 20)
_RUN = cython.declare(i64, 4096)  # ids for which room is made at a time
_MOST_IDS_WITH_GIL = cython.declare(i64, 2048)


class Workspace:
    """The memory of one call."""

    def __init__(self) -> None:
        self.ids, self.out, self.points = Buffer(), Buffer(), Buffer()
        self.tags = 0


class Joiner:
    """Threads can share one, because each call takes the `spare` workspace, or else makes its own."""

    def __init__(self, count: i64, opening: Callable[[int], bytes | None] | None, errors: str) -> None:
        """None of the `count` ids has a token yet. `errors` is as for `bytes.decode`.

        `opening` spells the first token, where that differs. It gives None for one that leaves the next to be first.
        """
        self.count, self.opening, self.errors = count, opening, errors.encode()
        self.memory, self.long_tokens = Buffer(), Buffer()
        self.spare: Workspace | None = None
        self.entries = cast(p_TokenEntry, self.memory.fresh(count * cython.sizeof(TokenEntry)))
        id_: i64
        for id_ in range(count):
            self.entries[id_].tag = IS_HOLE

    def enter(self, ids: Any, spellings: Strings) -> None:
        """Give each id its bytes."""
        array = np.ascontiguousarray(ids, np.uint32)
        numbers: p_u32 = cast(p_u32, memory_of(array))
        at: i64
        for at in range(spellings.count()):
            entry: p_TokenEntry = self.entries + numbers[at]
            size: i64 = spellings.size(at)
            if size <= LONGEST_SHORT:
                memcpy(entry.text, spellings.start(at), LONGEST_SHORT)
                entry.tag = size
            else:
                token: p_LongToken = cast(p_LongToken, entry)
                token.offset, token.size = self.long_tokens.size, size
                self.long_tokens.append(spellings.start(at), size)
                entry.tag = IS_LONG
            if not is_ascii(spellings.start(at), size):
                entry.tag |= BEYOND_ASCII

    def set_special(self, ids: Iterable[int]) -> None:
        for id_ in ids:
            self.entries[id_].tag |= IS_SPECIAL

    def set_stripping(self, byte: u8, most: i64) -> None:
        """From now on, a result loses up to `most` of this byte from its front."""
        self.stripped, self.most_stripped = byte, most

    def spelling(self, id_: i64) -> bytes | None:
        entry: p_TokenEntry = self.entries + id_
        if entry.tag & IS_HOLE:
            return None
        if entry.tag & IS_LONG:
            token: p_LongToken = cast(p_LongToken, entry)
            return self.long_tokens.data[token.offset : token.offset + token.size]
        return entry.text[: entry.tag & SIZE_BITS]

    def valid_ids(self, ids: object) -> list[Any]:
        """A row without the numbers that have no token. What is no whole number stays, to be refused later."""
        return [item for item in map(as_int, id_list(ids)) if type(item) is not int or self._has_token(item)]

    def _has_token(self, id_: Any) -> cython.bint:
        return 0 <= id_ < self.count and not self.entries[cast(i64, id_)].tag & IS_HOLE

    def to_text(self, ids: object, skip_special: object, /) -> str:
        return self.join(ids, skip_special, True)

    def to_bytes(self, ids: object, skip_special: object, /) -> bytes:
        return self.join(ids, skip_special, False)

    def join(self, ids: object, skip_special: object, as_text: cython.bint) -> Any:
        if type(skip_special) is not bool:
            skip_special = flag("skip_special", skip_special)
        work: Workspace = Workspace() if self.spare is None else self.spare
        self.spare = None
        row = read_ids(ids, work.ids, self.entries)
        good: i64 = self._append_all(work, skip_special is True)
        if good < work.ids.count_u32():
            raise unknown_id(row, good, self.count - 1)

        start: i64 = 0
        while start < min(self.most_stripped, work.out.size) and work.out.data[start] == self.stripped:
            start += 1
        data: p_u8 = work.out.data + start
        size: i64 = work.out.size - start
        if not as_text:
            result = data[:size]
        elif work.tags & BEYOND_ASCII:
            result = text_of_utf8(data, size, work.points, self.errors)
        else:
            result = text_of_ascii(data, size)
        if work.out.capacity + work.ids.capacity <= _LARGEST_KEPT:
            self.spare = work
        return result

    def _append_all(self, work: Workspace, skip_special: cython.bint) -> i64:
        """Join the tokens up to the first id that has none, and return where that is."""
        work.out.clear()
        work.tags = 0
        at: i64 = 0 if self.opening is None else self._append_opening(work, skip_special)
        if work.ids.count_u32() <= _MOST_IDS_WITH_GIL:
            return self._append(work, at, skip_special)
        with cython.nogil:
            return self._append(work, at, skip_special)

    def _append_opening(self, work: Workspace, skip_special: cython.bint) -> i64:
        """Append the first token that is not skipped, and return where to go on."""
        ids: p_u32 = work.ids.as_u32()
        at: i64
        for at in range(work.ids.count_u32()):
            if ids[at] >= self.count or self.entries[ids[at]].tag & IS_HOLE:
                return at
            if not (skip_special and self.entries[ids[at]].tag & IS_SPECIAL):
                spelling: bytes = self.opening(ids[at])  # type: ignore[misc, assignment]
                if spelling is None:
                    continue
                work.out.append(cast(p_u8, spelling), len(spelling))
                work.tags = 0 if is_ascii(work.out.data, work.out.size) else BEYOND_ASCII
                return at + 1
        return work.ids.count_u32()

    def _append(self, work: Workspace, at: i64, skip_special: cython.bint) -> i64:
        """Append the tokens from `at` up to the first id that has none, and return where that is."""
        ids: p_u32 = work.ids.as_u32()
        count: i64 = work.ids.count_u32()
        entries: p_TokenEntry = self.entries
        known: i64 = self.count
        entry_bytes: i64 = cython.sizeof(TokenEntry)
        tags: u8 = 0
        while at < count:
            stop: i64 = min(at + _RUN, count)
            target: p_u8 = work.out.reserve((stop - at) * entry_bytes)
            while at < stop:
                if unlikely(ids[at] >= known):
                    return at
                entry: p_TokenEntry = entries + ids[at]
                tag: u8 = entry.tag
                size: i64 = tag & SIZE_BITS
                memcpy(target, entry, entry_bytes)  # the next token overwrites what is too much
                if unlikely(tag & UNUSUAL):
                    if tag & IS_HOLE:
                        return at
                    if skip_special and tag & IS_SPECIAL:
                        size = tag = 0
                    elif tag & IS_LONG:
                        token: p_LongToken = cast(p_LongToken, entry)
                        size = token.size
                        work.out.set_end(target)
                        target = work.out.reserve(size + (stop - at) * entry_bytes)
                        memcpy(target, self.long_tokens.data + token.offset, size)
                tags |= tag
                target += size
                at += 1
            work.out.set_end(target)
        work.tags |= tags
        return count
