"""How model inputs are cut and padded: the file's settings, overridden by those of one call."""

from typing import Literal, TypedDict

from msgspec.structs import replace

from pairsmith.errors import UsageError, require_choice
from pairsmith.spec.components import FixedLength, Padding, Truncation
from pairsmith.spec.model import Spec

STRATEGIES = {"longest_first": "LongestFirst", "only_first": "OnlyFirst", "only_second": "OnlySecond"}
_LONGEST = 2**31 - 1


class Fitting(TypedDict, total=False):
    """What is absent or None is as the file says."""

    max_length: int | None
    truncation: bool | Literal["longest_first", "only_first", "only_second"] | None
    stride: int | None
    truncation_side: Literal["left", "right"] | None
    padding: bool | int | Literal["longest", "max_length"] | None
    pad_to_multiple_of: int | None
    padding_side: Literal["left", "right"] | None
    pad_token: str | None


def settle(spec: Spec, given: Fitting) -> tuple[Truncation | None, Padding | None]:
    if not given:
        return spec.truncation, spec.padding
    for name in given.keys() - Fitting.__annotations__.keys():
        raise TypeError(f"unknown option {name!r}; these cut and pad: {', '.join(Fitting.__annotations__)}")
    stored = spec.truncation.max_length if spec.truncation else None
    max_length = _count("max_length", given.get("max_length"), stored)
    return _truncation(spec.truncation, given, max_length), _padding(spec, given, max_length)


def _truncation(stored: Truncation | None, given: Fitting, max_length: int | None) -> Truncation | None:
    choice = given.get("truncation")
    if choice is False:
        return None
    if max_length is None:
        if choice or given.get("stride"):
            raise UsageError("truncation needs max_length (--max-length), because the file stores none")
        return None
    stored = stored or Truncation(max_length=max_length)
    if choice is not None and choice is not True:
        require_choice("truncation", choice, tuple(STRATEGIES))
        stored = replace(stored, strategy=STRATEGIES[choice])
    direction = _side("truncation_side", given.get("truncation_side")) or stored.direction
    stride = _count("stride", given.get("stride"), stored.stride)
    return replace(stored, max_length=max_length, stride=stride, direction=direction)


def _padding(spec: Spec, given: Fitting, max_length: int | None) -> Padding | None:
    choice, token = given.get("padding"), given.get("pad_token")
    if choice is False or (choice is None and spec.padding is None and given.get("pad_to_multiple_of") is None):
        return None
    padding = spec.padding or Padding()
    if token is not None or spec.padding is None:
        token = spec.roles.get("pad_token") if token is None else token
        if token is None:
            raise UsageError("padding needs pad_token (--pad-token), because the tokenizer names none")
        if token not in spec.ids:
            raise UsageError(f"the pad token {token!r} is not in the vocabulary")
        padding = replace(padding, pad_token=token, pad_id=spec.ids[token])
    return replace(
        padding,
        strategy=padding.strategy if choice is None else _strategy(choice, max_length),
        direction=_side("padding_side", given.get("padding_side")) or padding.direction,
        pad_to_multiple_of=_count("pad_to_multiple_of", given.get("pad_to_multiple_of"), padding.pad_to_multiple_of),
    )


def _strategy(choice: int | str, max_length: int | None) -> str | FixedLength:
    if choice is True or choice == "longest":
        return "BatchLongest"
    if isinstance(choice, str):
        require_choice("padding", choice, ("longest", "max_length"))
    length = max_length if choice == "max_length" else _count("padding", choice, None)
    if length is None:
        raise UsageError("padding to max_length needs max_length (--max-length), because the file stores none")
    return FixedLength(length)


def _side(option: str, side: str | None) -> str | None:
    if side is not None:
        require_choice(option, side, ("left", "right"))
    return side and side.title()


def _count(option: str, value: object, default: int | None) -> int | None:
    if value is None:
        return default
    if isinstance(value, bool) or not hasattr(value, "__index__") or not 0 <= value.__index__() <= _LONGEST:
        raise UsageError(f"{option} must be a whole number from 0 to {_LONGEST:,}, not {value!r}")
    return int(value.__index__())
