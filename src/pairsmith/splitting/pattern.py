"""A compiled pattern: a table where one exists, and the `regex` package where not."""

import functools
import time
from array import array
from collections.abc import Callable
from typing import Any

from pairsmith.errors import PatternError
from pairsmith.spec import alphabet, components
from pairsmith.splitting import dfa, syntax, tree, unicode
from pairsmith.splitting.matcher import Automaton, Backtracker, Matcher

MAX_UNROLLED = 200_000
MAX_SPELLED_RANGES = 100_000
BACKTRACKING_SECONDS = 2.0
"""What one search may take, plus a second for each million characters."""
_SLOWEST = 10_000
"""Characters a second. Many searches that each fail far ahead would otherwise take quadratic time."""


class CompiledPattern:
    """`dfa` is None if the pattern needs backtracking; `reason` then says why."""

    def __init__(self, root: tree.Node, source: str = "", *, over_symbols: bool = False) -> None:
        self.root, self.source, self.over_symbols = root, source, over_symbols
        self.dfa: dfa.Dfa | None = None
        self.reason = ""
        if tree.unrolled_size(root) > MAX_UNROLLED:
            raise PatternError(f"the pattern {source[:300]!r} expands past the limit of {MAX_UNROLLED:,} parts")
        try:
            self.dfa = dfa.of_tree(root).over_symbols() if over_symbols else dfa.of_tree(root)
        except dfa.NeedsBacktracking as why:
            self.reason = str(why)

    def matcher(self) -> Matcher:
        return Backtracker(self._byte_bounds) if self.dfa is None else Automaton(self.dfa)

    @functools.cached_property
    def _backtracking(self) -> tuple[Any, bytes | None]:
        """The `regex` pattern. It tests a large set slowly, so where it can, it reads each character's class."""
        import regex

        classes, members = _by_class(self.root) or (None, lambda chars: chars)
        sets = (node.chars for node in tree.walk(self.root) if isinstance(node, tree.Chars))
        try:
            if sum(len(members(chars)) // 2 for chars in sets) > MAX_SPELLED_RANGES:
                raise regex.error(
                    f"its sets have more than the limit of {MAX_SPELLED_RANGES:,} ranges for backtracking"
                )
            return regex.compile(tree.spell(self.root, members), regex.VERSION0), classes
        except regex.error as error:
            raise PatternError(f"cannot use the pattern {self.source[:300]!r}: {error.msg}") from None

    def matches(self, text: str) -> list[tuple[int, int]]:
        """The bounds of each match, by backtracking. An empty match right after another one does not count."""
        pattern, classes = self._backtracking
        subject = text if classes is None else text.translate(classes)
        found: list[tuple[int, int]] = []
        position, seconds, began = 0, BACKTRACKING_SECONDS + len(text) / 1_000_000, time.thread_time()
        try:
            while position <= len(text) and (match := pattern.search(subject, position, timeout=seconds)):
                start, end = match.span()
                if start < end or not found or found[-1][1] < end:
                    found.append((start, end))
                position = end + (start == end)
                if not len(found) % 16 and time.thread_time() - began > BACKTRACKING_SECONDS + end / _SLOWEST:
                    raise TimeoutError
        except TimeoutError:
            raise PatternError(
                f"the pattern {self.source[:300]!r} backtracks past the time limit on the text that starts "
                f"{text[position : position + 40]!r}. Make its repeats unambiguous"
            ) from None
        return found

    def _byte_bounds(self, data: bytes) -> "array[int]":
        text = alphabet.to_symbols(data) if self.over_symbols else data.decode(errors="surrogateescape")
        bounds = array("q", [bound for span in self.matches(text) for bound in span])
        if len(text) != len(data):
            done = size = 0
            for index, bound in enumerate(bounds):
                size += len(text[done:bound].encode(errors="surrogateescape"))
                bounds[index], done = size, bound
        return bounds


def _by_class(root: tree.Node) -> tuple[bytes, Callable[[unicode.CharSet], unicode.CharSet]] | None:
    """The class of each code point, and the classes in each set; None if classes do not tell enough."""
    if any(isinstance(node, tree.Backreference) for node in tree.walk(root)):
        return None
    try:
        classes, masks = dfa.partition(root)
    except dfa.NeedsBacktracking:
        return None
    sets = {
        chars: unicode.of(chr(c) for c in range(mask.bit_length()) if mask >> c & 1) for chars, mask in masks.items()
    }
    return classes.tobytes(), sets.__getitem__


@functools.lru_cache(maxsize=64)
def compile_pattern(pattern: components.Pattern | str, over_symbols: bool = False) -> CompiledPattern:
    """A file's pattern, or a regular expression in Oniguruma syntax."""
    source = pattern if isinstance(pattern, str) else pattern.regex
    if source is None:
        assert isinstance(pattern, components.Pattern)
        return CompiledPattern(tree.literal(pattern.string or ""), pattern.string or "", over_symbols=over_symbols)
    return CompiledPattern(syntax.parse(source), source, over_symbols=over_symbols)
