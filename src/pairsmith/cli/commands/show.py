import codecs
import functools
import itertools
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple

import pairsmith
from pairsmith.cli.parameters import Given
from pairsmith.cli.shared import Loading, Text, TokenizerName, text_or_input
from pairsmith.cli.terminal import console
from pairsmith.encoding.options import TextOptions
from pairsmith.wording import counted

if TYPE_CHECKING:
    from pairsmith.tokenizer import Tokenizer

_COLOURS = [f"black on {colour}" for colour in ("#ccbfee", "#beedc6", "#f6d9ab", "#f4aeb1", "#a4dcf3")]


class _Cell(NamedTuple):
    """One token, or the few that make whole characters only together."""

    text: str
    ids: list[int]

    @property
    def label(self) -> str:
        return "+".join(map(str, self.ids))


def command(
    tokenizer: TokenizerName, text: Text = None, *, encoding: Annotated[Given, TextOptions], loading: Loading
) -> None:
    """Show a text's tokens in colour, each above its id."""
    tok = pairsmith.load(tokenizer, **loading)
    text = text_or_input(text)
    ids = tok.encode(text, **encoding)
    cells = list(_cells(tok, ids))
    _print(cells)
    summary = f"{counted(len(ids), 'token')}, {counted(len(text), 'character')}"
    if partial := sum(len(cell.ids) for cell in cells if len(cell.ids) > 1):
        summary += f"; the {partial:,} joined by + hold parts of characters"
    print(summary)


def _cells(tok: "Tokenizer", ids: list[int]) -> Iterator[_Cell]:
    spellings = tok.decoder.spellings
    utf8 = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    text, start = "", 0
    for end, id_ in enumerate(ids, 1):
        spelling = spellings[id_] if id_ < len(spellings) else None
        text += utf8.decode(spelling or b"", final=end == len(ids))
        unfinished, _ = utf8.getstate()
        if not unfinished:
            yield _Cell(_visible(text), ids[start:end])
            text, start = "", end


@functools.cache
def _visible(text: str) -> str:
    """Everything blank, or that a terminal would act on, is spelled out; a leading mark gets a base."""
    shown = "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
    if shown and unicodedata.category(shown[0]).startswith("M"):
        shown = "◌" + shown
    return shown.replace(" ", "␣")


def _lines(cells: Iterable[_Cell], room: int) -> Iterator[list[tuple[str, str]]]:
    """Texts and labels padded to one width, as many to a line as fit. A line end in the text ends a line."""
    from rich.cells import cell_len

    line: list[tuple[str, str]] = []
    used, after_line_end = 0, False
    for cell in cells:
        size = cell_len(cell.text)
        width = max(size, len(cell.label))
        if line and (used + width > room or after_line_end):
            yield line
            line, used = [], 0
        line.append((cell.text + " " * (width - size), cell.label.ljust(width)))
        used += width + 1
        after_line_end = cell.text.endswith("\\n")
    if line:
        yield line


def _print(cells: list[_Cell]) -> None:
    """Rich says what this terminal's codes for each colour are; it would be slow to lay out a long text."""
    terminal = console()

    def template(style: str) -> str:
        """The codes that switch the style on and off, with a place for the text between them."""
        with terminal.capture() as styled:
            terminal.print("{}", style=style, end="")
        return styled.get()

    colours = itertools.cycle([template(colour) for colour in _COLOURS])
    dim = template("dim")
    for line in _lines(cells, terminal.width):
        texts = " ".join(next(colours).format(text) for text, _ in line)
        labels = " ".join(label for _, label in line).rstrip()
        sys.stdout.write(f"{texts}\n{dim.format(labels)}\n\n")
