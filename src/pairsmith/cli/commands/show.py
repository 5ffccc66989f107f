import codecs
import functools
import itertools
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pairsmith.cli import options
from pairsmith.cli.loading import load, loading_options
from pairsmith.cli.options import Options, Text, TokenizerPath
from pairsmith.cli.parameters import Option
from pairsmith.cli.terminal import console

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
    tokenizer: TokenizerPath,
    text: Text = None,
    *,
    template: Annotated[bool, Option(help="Add the tokens that the file puts around a text.")] = True,
    encoding: Annotated[Options, options.encoding_options],
    loading: Annotated[Options, loading_options],
) -> None:
    """Show a text's tokens in colour, each above its id."""
    tok, text = load(tokenizer, loading), options.text_or_input(text)
    ids = tok.encode(text, template, **encoding)
    cells = list(_cells(tok, ids))
    _print(cells)
    summary = f"{_counted(len(ids), 'token')}, {_counted(len(text), 'character')}"
    if partial := sum(len(cell.ids) for cell in cells if len(cell.ids) > 1):
        summary += f"; the {partial:,} joined by + hold parts of characters"
    print(summary)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _cells(tok: "Tokenizer", ids: list[int]) -> Iterator[_Cell]:
    spellings, utf8 = tok.decoder.spellings, codecs.getincrementaldecoder("utf-8")("backslashreplace")
    text, start = "", 0
    for end, id_ in enumerate(ids, 1):
        spelling = spellings[id_] if id_ < len(spellings) else None
        text += utf8.decode(spelling or b"", final=end == len(ids))
        if not utf8.getstate()[0]:
            yield _Cell(_visible(text), ids[start:end])
            text, start = "", end


@functools.cache
def _visible(text: str) -> str:
    """Everything blank, or that a terminal would act on, is spelled out; a leading mark gets a base."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text).replace(" ", "␣")
    return "◌" + shown if shown and unicodedata.category(shown[0]).startswith("M") else shown


def _lines(cells: Iterable[_Cell], room: int) -> Iterator[list[tuple[str, str]]]:
    """Texts and labels padded to one width, as many to a line as fit. A line end in the text ends a line."""
    from rich.cells import cell_len

    line: list[tuple[str, str]] = []
    used = 0
    for cell in cells:
        size = cell_len(cell.text)
        width = max(size, len(cell.label))
        if line and (used + width > room or line[-1][0].rstrip().endswith("\\n")):
            yield line
            line, used = [], 0
        line.append((cell.text + " " * (width - size), cell.label.ljust(width)))
        used += width + 1
    if line:
        yield line


def _print(cells: list[_Cell]) -> None:
    """Rich says what this terminal's codes for each colour are; it would be slow to lay out a long text."""
    terminal = console()

    def codes(style: str) -> list[str]:
        with terminal.capture() as styled:
            terminal.print("|", style=style, end="")
        return styled.get().split("|")

    colours, dim = itertools.cycle(list(map(codes, _COLOURS))), codes("dim")
    for line in _lines(cells, terminal.width):
        texts = " ".join(text.join(next(colours)) for text, _ in line)
        sys.stdout.write(f"{texts}\n{' '.join(label for _, label in line).rstrip().join(dim)}\n\n")
