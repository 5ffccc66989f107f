"""Rules for a new token, which the merge loop asks without the GIL. rules.py says which apply when.

A rule serves one thread at a time. It sees the token's UTF-8, which lies in a Buffer.
"""

import sys
from collections.abc import Iterable
from typing import Any

import cython
from cython import address, cast
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i32, i64, p_u8, u32, u64
from cython.cimports.pairsmith.native.utf8 import is_continuation, is_valid, read_character
from cython.cimports.pairsmith.patterns.matcher import Automaton

from pairsmith.spec.alphabet import SYMBOLS

_SYMBOL_LIMIT = cython.declare(u32, 0x144)
_BYTE_OF_SYMBOL = cython.declare(i32[0x144], [SYMBOLS.find(chr(point)) for point in range(0x144)])
"""By code point, or -1."""
_FIRST_LEAD_BYTE = cython.declare(u32, 0xC0)


class Rule:
    def __call__(self, token: str) -> bool:
        """Whether the token may be made."""
        text: Buffer = Buffer(token.encode())
        return self.allows(text.data, text.size)

    def allows(self, token: p_u8, size: i64) -> cython.bint:
        raise NotImplementedError


class AllOf(Rule):
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.owned, self.rules = list(rules), Buffer()
        rule: Rule
        for rule in self.owned:
            self.rules.push_u64(cast(u64, cast(cython.p_void, rule)))

    def allows(self, token: p_u8, size: i64) -> cython.bint:
        at: i64
        for at in range(self.rules.count_u64()):
            if not cast(Rule, cast(cython.p_void, self.rules.as_u64()[at])).allows(token, size):
                return False
        return True


class Matching(Rule):
    """A Dfa's first match is all of the token."""

    def __init__(self, dfa: Any) -> None:
        self.pattern = Automaton(dfa)

    def allows(self, token: p_u8, size: i64) -> cython.bint:
        return self.pattern.match(token, 0, size) == size


class Lacking(Rule):
    """A Dfa has no match in the token."""

    def __init__(self, dfa: Any) -> None:
        self.pattern = Automaton(dfa)

    def allows(self, token: p_u8, size: i64) -> cython.bint:
        return self.pattern.find(token, 0, size) == 0


class FewWords(Rule):
    """Words are what stands between ASCII whitespace and the marker."""

    def __init__(self, limit: int, space_marker: str = " ") -> None:
        self.limit, self.space_marker = min(limit, sys.maxsize), ord(space_marker)

    def allows(self, token: p_u8, size: i64) -> cython.bint:
        point = cython.declare(u32)
        words: i64 = 0
        is_in_word: cython.bint = False
        at: i64 = 0
        while at < size:
            at += read_character(token + at, size - at, address(point))
            is_space: cython.bint = ord("\t") <= point <= ord("\r") or point == ord(" ") or point == self.space_marker
            words += not is_space and not is_in_word
            is_in_word = not is_space
        return words <= self.limit


class WholeCharacters(Rule):
    """Bytes are whole characters, or a step on the way to a single one."""

    def allows(self, token: p_u8, size: i64) -> cython.bint:
        at: i64 = 1 if size and token[0] >= _FIRST_LEAD_BYTE else 0
        while at < size and is_continuation(token[at]):
            at += 1
        return at == size or is_valid(token, size)


class InBytes(Rule):
    """Another rule judges the bytes that a byte-level token stands for. One from outside the alphabet has none."""

    def __init__(self, rule: Rule) -> None:
        self.rule, self.spelled = rule, Buffer()

    def allows(self, token: p_u8, size: i64) -> cython.bint:
        spelled: p_u8 = self.spelled.reserve(size)
        point = cython.declare(u32)
        count: i64 = 0
        at: i64 = 0
        while at < size:
            at += read_character(token + at, size - at, address(point))
            if point >= _SYMBOL_LIMIT or _BYTE_OF_SYMBOL[point] < 0:
                return self.rule.allows(spelled, 0)
            spelled[count] = _BYTE_OF_SYMBOL[point]
            count += 1
        return self.rule.allows(spelled, count)
