r"""Parsing Oniguruma patterns, as tokenizer.json stores them, into trees over Unicode 16 sets.

    parse(r"a|\s+")  ->  Choice((Chars((97, 98)), Repeat(Chars((9, 14, 32, 33, ...)), 1, None)))

Where Oniguruma differs from other engines: `X{1,3}+` repeats the repeat and `X{2}?` makes it optional; `^` and `$`
match at every line; `(?m)` lets the dot match a newline; a flag group such as `(?i)` runs to the end of its group,
alternatives included.
"""

import functools
import re
from typing import NoReturn

from pairsmith.errors import PatternError
from pairsmith.patterns import unicode
from pairsmith.patterns.tree import END, START, Atomic, Backreference, Capture, Chars, Choice, Look, Node, Repeat, Row
from pairsmith.patterns.unicode import CharSet

MAX_LENGTH = 100_000
MAX_DEPTH = 64
MAX_REPEAT = 100_000
MAX_RANGES = 250_000
r"""In all sets together; \p{L} has 677."""

_CONTROLS = dict(zip("tnrfvae", "\t\n\r\f\v\a\x1b", strict=True))
_SHORTHANDS = {"d": "Nd", "s": "space", "w": "word", "h": "xdigit"}
_CODE = re.compile(r"x\{([0-9A-Fa-f]{1,8})\}|x([0-9A-Fa-f]{1,2})|u([0-9A-Fa-f]{4})|(0[0-7]{0,2}|[1-3][0-7]{2})")
_BYTES = re.compile(r"x[C-Fc-f][0-9A-Fa-f](?:\\x[89ABab][0-9A-Fa-f])+")
_NEWLINE = Chars(unicode.of("\n"))
_NOT_NEWLINE = Chars(unicode.complement(_NEWLINE.chars))


def parse(pattern: str) -> Node:
    parser = _Parser(pattern)
    if len(pattern) > MAX_LENGTH:
        parser.fail(f"it is longer than the limit of {MAX_LENGTH:,} characters")
    tree = parser.choice("")
    if parser.at < len(pattern):
        parser.fail("a ) closes no group")
    if not all(0 < number <= len(parser.captures) for number in parser.references):
        parser.fail("a back reference names no group")
    return tree


@functools.cache
def _word() -> CharSet:
    r"""Outside brackets, Oniguruma's \w takes six Latin-1 numbers too."""
    return unicode.union(unicode.named("word"), unicode.of("²³¹¼½¾"))


def _word_edge(word: Chars, wanted: bool) -> Node:
    sides = ((before, before != wanted) for before in (True, False))
    return Choice(tuple(Row((Look(word, not before, behind=True), Look(word, not after))) for before, after in sides))


def _caseless(text: str) -> Node:
    """A run of literal characters under (?i). One character can stand for two or three, as ß does for ss."""
    folded = "".join(map(unicode.fold, text))
    items: list[Node] = []
    at = 0
    while at < len(folded):
        size = next(
            n for n in (3, 2, 1) if n == 1 or (at + n <= len(folded) and unicode.folding_to(folded[at : at + n]))
        )
        part = folded[at : at + size]
        spelled = tuple(Chars(unicode.folding_to(character)) for character in part)
        items.append(spelled[0] if size == 1 else Choice((Row(spelled), Chars(unicode.folding_to(part)))))
        at += size
    return items[0] if len(items) == 1 else Row(tuple(items))


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.at = self.depth = self.ranges = 0
        self.captures: list[str | None] = []
        self.references: list[int] = []

    def fail(self, problem: str) -> NoReturn:
        shown = self.pattern if len(self.pattern) < 300 else self.pattern[:300] + "..."
        raise PatternError(f"cannot use the pattern {shown!r}: {problem} (at character {self.at})")

    def take(self, token: str | re.Pattern[str]) -> re.Match[str] | None:
        match = re.compile(token).match(self.pattern, self.at)
        self.at = match.end() if match else self.at
        return match

    def character(self) -> str:
        if self.at == len(self.pattern):
            self.fail("it ends too early")
        self.at += 1
        return self.pattern[self.at - 1]

    def nest(self, levels: int) -> None:
        self.depth += levels
        if self.depth > MAX_DEPTH:
            self.fail(f"it is nested deeper than the limit of {MAX_DEPTH}")

    def counted(self, chars: CharSet) -> CharSet:
        self.ranges += len(chars) // 2
        if self.ranges > MAX_RANGES:
            self.fail(f"its sets have more than the limit of {MAX_RANGES:,} ranges in all")
        return chars

    def choice(self, flags: str) -> Node:
        self.nest(1)
        options = [self.row(flags)]
        while self.take(r"\|"):
            options.append(self.row(flags))
        self.nest(-1)
        return options[0] if len(options) == 1 else Choice(tuple(options))

    def row(self, flags: str) -> Node:
        items: list[Node | str] = []  # a str is a run of literal characters
        while self.skip_comments(flags) and self.pattern[self.at] not in "|)":
            item = self.repeats(self.atom(flags), flags)
            if isinstance(item, str) and items and isinstance(items[-1], str):
                items[-1] += item
            else:
                items.append(item)
        nodes = tuple(self.node(item, flags) for item in items)
        return nodes[0] if len(nodes) == 1 else Row(nodes)

    def skip_comments(self, flags: str) -> bool:
        self.take(r"(?:\(\?#[^)]*\)|[ \t\n\r\f]|#.*)*" if "x" in flags else r"(?:\(\?#[^)]*\))*")
        return self.at < len(self.pattern)

    def node(self, item: Node | str, flags: str) -> Node:
        if not isinstance(item, str):
            return item
        if "i" in flags:
            return _caseless(item)
        return Chars(unicode.of(item)) if len(item) == 1 else Row(tuple(Chars(unicode.of(c)) for c in item))

    def repeats(self, item: Node | str, flags: str) -> Node | str:
        outside = self.depth
        while self.skip_comments(flags):
            if sign := self.take(r"([*+?])([?+]?)"):
                low, high, manner = int(sign[1] == "+"), 1 if sign[1] == "?" else None, sign[2]
            elif counts := self.take(r"\{([0-9]{1,9})\}|\{(?!,\})([0-9]{0,9}),([0-9]{0,9})\}(\??)"):
                low, most, manner = int(counts[1] or counts[2] or 0), counts[1] or counts[3], counts[4]
                high = int(most) if most else None
                if high is not None and high < low:
                    low, high, manner = high, low, "+"
                if max(low, high or 0) > MAX_REPEAT:
                    self.fail(f"a count is above the limit of {MAX_REPEAT:,}")
            else:
                break
            self.nest(1)
            item = Repeat(self.node(item, flags), low, high, lazy=manner == "?")
            item = Atomic(item) if manner == "+" else item
        self.depth = outside
        return item

    def atom(self, flags: str) -> Node | str:
        match self.character():
            case "(":
                return self.group(flags)
            case "[":
                return Chars(self.brackets(flags))
            case ".":
                return Chars(unicode.ANY) if "m" in flags else _NOT_NEWLINE
            case "^":
                return Choice((START, Row((Look(_NEWLINE, behind=True), Look(Chars(unicode.ANY))))))
            case "$":
                return Look(_NOT_NEWLINE, negative=True)
            case "\\":
                return self.escape()
            case "*" | "+" | "?":
                self.fail("there is nothing to repeat")
            case literal:
                return literal

    def group(self, flags: str) -> Node:
        if options := self.take(r"\?([imx]*)(?:-([imx]*))?([:)])"):
            tree = self.choice("".join({*flags, *options[1]} - {*(options[2] or "")}))
            if options[3] == ")":
                return tree
        elif look := self.take(r"\?(<?)([=!])"):
            tree = Look(self.choice(flags), negative=look[2] == "!", behind=bool(look[1]))
        elif self.take(r"\?>"):
            tree = Atomic(self.choice(flags))
        elif (name := self.take(r"\?[<'](\w+)[>']")) or not self.take(r"\?"):
            self.captures.append(name[1] if name else None)
            tree = Capture(self.choice(flags))
        else:
            self.fail("this kind of group is not supported")
        if not self.take(r"\)"):
            self.fail("a ( is not closed")
        return tree

    def escape(self) -> Node | str:
        if reference := self.take(r"([1-9])(?![0-9])|k[<'](\w{1,99})[>']"):
            name = reference[1] or reference[2]
            if not name.isdecimal() and name not in self.captures:
                self.fail("a back reference names no group")
            self.references.append(int(name) if name.isdecimal() else self.captures.index(name) + 1)
            return Backreference(self.references[-1])
        if word := self.take(r"([wW])|([pP])\{(\^?)(?i:word)\}"):
            negative = (word[1] or word[2]).isupper() != bool(word[3])
            return Chars(self.counted(unicode.complement(_word()) if negative else _word()))
        if not (special := self.take("[AzZbBRNO]")):
            member = self.escaped_member()
            return member if isinstance(member, str) else Chars(member)
        match special[0]:
            case "b" | "B":
                return _word_edge(Chars(self.counted(_word())), special[0] == "b")
            case "R":
                crlf = self.node("\r\n", "")
                return Atomic(Choice((crlf, Chars(unicode.of("\n\v\f\r\x85\u2028\u2029")))))
        last_line_end = Look(Row((Repeat(_NEWLINE, 0, 1), END)))
        nodes: dict[str, Node] = {"A": START, "z": END, "Z": last_line_end, "N": _NOT_NEWLINE, "O": Chars(unicode.ANY)}
        return nodes[special[0]]

    def escaped_member(self) -> CharSet | str:
        """What follows a backslash, where it means one character or a set of them."""
        if spelled := self.take(_BYTES):
            text = bytes.fromhex(spelled[0].replace("\\", "").replace("x", "")).decode(errors="ignore")
            return text if len(text) == 1 else self.fail("these bytes are not one character")
        if code := self.take(_CODE):
            point = int(code[4], 8) if code[4] else int(code[1] or code[2] or code[3], 16)
            if point >= 0x80 and (code[2] or code[4]):
                self.fail(rf"this is a byte, not a character; write \u{point:04X}")
            return chr(point) if point < unicode.LIMIT else self.fail("there is no such code point")
        if name := self.take(r"([pP])\{(\^?)([^}]*)\}"):
            return self.named(name[3], negative=(name[1] == "P") != bool(name[2]))
        letter = self.character()
        if letter.isascii() and letter.lower() in _SHORTHANDS:
            return self.named(_SHORTHANDS[letter.lower()], negative=letter.isupper())
        if letter.isascii() and letter.isalnum() and letter not in _CONTROLS:
            self.fail(rf"\{letter} is not supported")
        return _CONTROLS.get(letter, letter)

    def named(self, name: str, *, negative: bool) -> CharSet:
        try:
            chars = self.counted(unicode.named(name))
        except KeyError:
            self.fail(f"{name!r} is not a known category, script or property")
        return unicode.complement(chars) if negative else chars

    def brackets(self, flags: str) -> CharSet:
        self.nest(1)
        negative = self.take(r"\^")
        within = unicode.ANY
        members: list[CharSet] = [unicode.of("]")] if self.take(r"\](?=[^\]]*\])") else []
        while not self.take(r"\]"):
            if self.take("&&"):
                within, members = self.counted(unicode.intersection(within, unicode.union(*members))), []
                continue
            first = last = self.member()
            if isinstance(first, str) and self.take(r"-(?!\]|&&)"):
                last = self.member()
                if not isinstance(last, str) or last < first:
                    self.fail("a range runs backwards or ends in a set")
            members.append((ord(first), ord(str(last)) + 1) if isinstance(first, str) else first)
        self.nest(-1)
        chars = unicode.intersection(within, unicode.union(*members))
        if "i" in flags:
            chars = unicode.union(chars, unicode.of(others := unicode.other_cases(chars)))
            self.ranges += len(others)
        return self.counted(unicode.complement(chars) if negative else chars)

    def member(self) -> CharSet | str:
        if posix := self.take(r"\[:(\^?)([a-z]+):\]"):
            chars = self.named(posix[2], negative=False)
            chars = unicode.union(chars, self.named("S", negative=False)) if posix[2] == "punct" else chars
            return unicode.complement(chars) if posix[1] else chars
        if self.take(r"\\b"):
            return "\b"
        character = self.character()
        return self.brackets("") if character == "[" else self.escaped_member() if character == "\\" else character
