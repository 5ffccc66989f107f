"""A compiled pattern: a table where one exists, and the `regex` package where not."""

import functools
from array import array
from typing import Any

from pairsmith.errors import PatternError
from pairsmith.spec import alphabet, components
from pairsmith.splitting import dfa, syntax, tree
from pairsmith.splitting.matcher import Automaton, Backtracker, Matcher

MAX_UNROLLED = 200_000
MAX_SPELLING = 2_000_000
BACKTRACKING_SECONDS = 2.0
"""What one search may take, plus a second for each 100,000 characters."""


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
    def _backtracking(self) -> Any:
        import regex

        spelling = tree.spell(self.root)
        try:
            if len(spelling) > MAX_SPELLING:
                raise regex.error("it has too many large character sets for the backtracking engine")
            return regex.compile(spelling, regex.VERSION0)
        except regex.error as error:
            raise PatternError(f"cannot use the pattern {self.source[:300]!r}: {error.msg}") from None

    def matches(self, text: str) -> list[tuple[int, int]]:
        """The bounds of each match, by backtracking. An empty match right after another one does not count."""
        found: list[tuple[int, int]] = []
        position, seconds = 0, BACKTRACKING_SECONDS + len(text) / 100_000
        try:
            while position <= len(text) and (match := self._backtracking.search(text, position, timeout=seconds)):
                start, end = match.span()
                if start < end or not found or found[-1][1] < end:
                    found.append((start, end))
                position = end + (start == end)
        except TimeoutError:
            raise PatternError(
                f"the pattern {self.source[:300]!r} backtracks for more than {seconds:.0f} s on the text that "
                f"starts {text[position : position + 40]!r}. Make its repeats unambiguous"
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


@functools.lru_cache(maxsize=64)
def compile_pattern(pattern: components.Pattern | str, over_symbols: bool = False) -> CompiledPattern:
    """A file's pattern, or a regular expression in Oniguruma syntax."""
    source = pattern if isinstance(pattern, str) else pattern.regex
    if source is None:
        assert isinstance(pattern, components.Pattern)
        return CompiledPattern(tree.literal(pattern.string or ""), pattern.string or "", over_symbols=over_symbols)
    return CompiledPattern(syntax.parse(source), source, over_symbols=over_symbols)
