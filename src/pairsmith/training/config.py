"""From keyword arguments and a config, which may be a whole report, to training options and reading options."""

import dataclasses
import difflib
import os
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pairsmith import json_file
from pairsmith.corpus.options import Reading, ReadOptions
from pairsmith.errors import PairsmithError, UsageError, spelling_options
from pairsmith.output import StrPath
from pairsmith.training.options import SWITCH_OF, TrainingOptions, no_effect_without, with_end_of_text

ConfigSource = StrPath | Mapping[str, Any] | None


class Config(NamedTuple):
    name: str
    """For messages."""
    training: dict[str, Any]
    reading: dict[str, Any]
    is_report: bool = False

    def options(self, given: Mapping[str, Any]) -> TrainingOptions:
        """The training options, with `given` on top."""
        switched_off = {name for name, switch in SWITCH_OF.items() if switch in given and not given[switch]}
        stored = {name: value for name, value in self.training.items() if name not in switched_off}
        try:
            options = _convert(stored | dict(given))
        except UsageError as error:
            if _problem(stored) != str(error):
                raise
            with spelling_options(as_flags=False):  # the fault is in the config, which has no flags
                raise PairsmithError(f"{self.name}: {_problem(stored)}") from None
        repeats_a_run = self.is_report and not given.keys() & {"special_tokens", "add_eos"}
        return options if repeats_a_run else with_end_of_text(options)

    def reading_under(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The reading options, with `given` on top. Either way of ending a document replaces the other."""
        ends = {"separator", "lines"}
        replaced = ends if ends & given.keys() else set()
        return {name: value for name, value in self.reading.items() if name not in replaced} | dict(given)


def read_config(source: ConfigSource) -> Config:
    if source is None or isinstance(source, Mapping):
        name, content = "the config", dict(source or {})
    elif isinstance(source, str | os.PathLike):
        name, content = str(source), json_file.read_object(Path(source).expanduser(), PairsmithError)
    else:
        raise UsageError(f"config must be a path or a mapping, not {type(source).__name__}")
    if content.keys() & {"schema_version", "per_language_evaluation"} or content.keys() == {"config"}:
        if not content.get("config") or not isinstance(content["config"], dict):
            raise PairsmithError(f"{name} is no report of a training run, so it holds no training options")
        return Config(name, content["config"], _reading(name, content.get("reading") or {}), is_report=True)
    reading = {key: content.pop(key) for key in Reading.__annotations__ if key in content}
    return Config(name, content, _reading(name, reading))


def _reading(name: str, stored: Any) -> dict[str, Any]:
    """Those that were chosen. A report lists the others too, with their defaults."""
    try:
        chosen = dataclasses.asdict(msgspec.convert(stored, ReadOptions))
    except (UsageError, msgspec.ValidationError) as error:
        raise PairsmithError(f"{name}: {error}".replace("`$.", "`")) from None
    defaults = dataclasses.asdict(ReadOptions())
    return {key: value for key, value in chosen.items() if value != defaults[key]}


def _problem(values: Mapping[str, Any]) -> str | None:
    try:
        _convert(values)
    except UsageError as error:
        return str(error)
    return None


class _Sweep(msgspec.Struct):
    sweep: tuple[int, ...]


def _plain(value: Any) -> Any:
    """NumPy's values, paths and ranges as what JSON would hold."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _convert(values: Mapping[str, Any]) -> TrainingOptions:
    _require_known(values)
    plain = {name: _plain(value) for name, value in values.items()}
    for name in ("special_tokens", "normalize"):
        if isinstance(plain.get(name), str):
            plain[name] = [plain[name]]
        elif isinstance(plain.get(name), Set) and len(plain[name]) > 1:
            raise UsageError(f"{name} must be a list: the order matters, and a set has none")
    try:
        if plain.get("sweep") and "vocab_size" not in plain:
            plain["vocab_size"] = max(msgspec.convert({"sweep": plain["sweep"]}, _Sweep, strict=False).sweep)
        return msgspec.convert(plain, TrainingOptions, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(str(error).replace("`$.", "`")) from None


def _require_known(values: Mapping[str, Any]) -> None:
    fields = TrainingOptions.__struct_fields__
    for name, value in values.items():
        if name not in fields:
            close = difflib.get_close_matches(str(name), [*fields, *Reading.__annotations__], 1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise UsageError(f"there is no option {name!r}{hint}")
        if name in SWITCH_OF and SWITCH_OF[name] not in values and value is not None:
            raise no_effect_without(name)
