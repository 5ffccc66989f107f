"""The type of an option, taken apart, and the conversion of a caller's value to it."""

import functools
import operator
import os
import reprlib
import types
import typing
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any, Literal

from pairsmith.errors import UsageError

_SCALARS = (str, int, float, bool, types.NoneType)
_LISTS = (Sequence, Collection)
"""The order of a Sequence matters, and that of a Collection does not."""
_WORDS = {os.PathLike: "a path", str: "a text", int: "a whole number", float: "a number", Mapping: "a mapping"}


class ValueType:
    """For `Literal["a", "b"] | int | None`, the choices are "a" and "b", and the kinds are `int` and `NoneType`."""

    def __init__(self, annotation: Any) -> None:
        self.choices: tuple[str, ...] = ()
        self.kinds: dict[Any, Any] = {}
        """Each other member of the union, such as `Sequence[str]`, under its class."""
        is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
        for member in annotation.__args__ if is_union else [annotation]:
            origin = typing.get_origin(member)
            if origin is Literal:
                self.choices += member.__args__
            else:
                self.kinds[origin or member] = member

    @functools.cached_property
    def item(self) -> "ValueType | None":
        """The type of the items, if this is a list."""
        for kind in _LISTS:
            if kind in self.kinds:
                return ValueType(self.kinds[kind].__args__[0])
        return None

    @functools.cached_property
    def is_data(self) -> bool:
        """JSON could hold it. Other values, such as tokenizers and iterators, are checked where they are used."""
        return all(kind in (*_SCALARS, *_LISTS, Mapping, os.PathLike) for kind in self.kinds)

    def has(self, value: object) -> bool:
        """Whether the value can be taken as it is."""
        return type(value) in self.kinds or (type(value) is str and value in self.choices) or not self.is_data

    def converted(self, value: Any, name: str, rule: str = "") -> Any:
        """A value that can be read in one way only is read so: NumPy's numbers, 1e4 for 10,000, a path for its text."""
        import msgspec

        value = _plain(value)
        if self.item is not None:
            return self._list(self.item, value, name)
        members = [member for kind, member in self.kinds.items() if kind is not os.PathLike]
        if self.choices:
            members.append(Literal[self.choices])
        has_text = isinstance(value, str | Mapping)  # a text is never taken for a number, or for True
        try:
            return msgspec.convert(value, functools.reduce(operator.or_, members), strict=has_text)
        except msgspec.ValidationError:
            raise UsageError(f"{name} {rule or self._rule()}, not {reprlib.repr(value)}") from None

    def _list(self, item: "ValueType", value: Any, name: str) -> tuple[Any, ...]:
        import msgspec

        if isinstance(value, str) and (str in item.kinds or item.choices):
            value = [value]  # one text is one item, not a list of characters
        if isinstance(value, Set) and len(value) > 1 and Sequence in self.kinds:
            raise UsageError(f"{name} must be a list: the order matters, and a set has none")
        try:
            items = msgspec.convert(value, list)
        except msgspec.ValidationError as error:
            raise UsageError(f"{name} takes a list. {error}") from None
        return tuple(each if item.has(each) else item.converted(each, name) for each in items)

    def _rule(self) -> str:
        """What a message says of the values that would do."""
        words = [word for kind, word in _WORDS.items() if kind in self.kinds]
        if os.PathLike in self.kinds:
            words.remove(_WORDS[str])
        choices = list(self.choices)
        if bool in self.kinds:
            choices.append("True or False")
        if choices:
            words.insert(0, f"one of {', '.join(choices)}")
        return f"must be {' or '.join(words)}"


def require_between(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise UsageError(f"{name} must be between {low:,} and {high:,}, not {value}")


def _plain(value: Any) -> Any:
    """NumPy's values, paths and ranges as what JSON would hold."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(member) for key, member in value.items()}
    if isinstance(value, range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value
