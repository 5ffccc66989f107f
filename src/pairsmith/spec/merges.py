"""BPE's merges as a file gives them: hundreds of thousands, of which encoding needs only the ids."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from pairsmith.native.strings import Strings

Merge = tuple[str, str]


class FlatMerges(Sequence[Merge]):
    """It stands for a list of pairs, which it makes only when one is asked for.

    >>> FlatMerges(Strings(["h", "e", "he", "y"]))
    [('h', 'e'), ('he', 'y')]
    """

    def __init__(self, sides: Strings) -> None:
        self.sides = sides

    @cached_property
    def _pairs(self) -> list[Merge]:
        texts = self.sides.texts()
        return list(zip(texts[::2], texts[1::2], strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return FlatMerges, (self.sides,)

    def __len__(self) -> int:
        return len(self.sides) // 2

    def __getitem__(self, index: Any) -> Any:
        return self._pairs[index]

    def __iter__(self) -> Iterator[Merge]:
        return iter(self._pairs)

    def __eq__(self, other: object) -> bool:
        return self._pairs == other

    def __repr__(self) -> str:
        return repr(self._pairs)


def sides_of(merges: Sequence[Merge]) -> Strings:
    """The left and then the right token of each merge."""
    return merges.sides if isinstance(merges, FlatMerges) else Strings(chain.from_iterable(merges))
