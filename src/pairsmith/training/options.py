"""What to train: every option that affects the resulting tokenizer."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from pairsmith.errors import PairsmithError, UsageError, require_choice
from pairsmith.output import StrPath
from pairsmith.spec import json_file, patterns
from pairsmith.spec.model import MAX_TOKENS

PRESETS = (*patterns.NAMED, "whitespace")
NORMALIZERS = ("nfc", "nfd", "nfkc", "nfkd", "lowercase", "strip-accents")
MAX_SWEEP = 30

# The names by which a special token takes a role without being told to.
_USUAL_NAMES = {
    "bos_token": r"<s>|\W+(bos|begin_of_text|startoftext)\W+",
    "eos_token": r"</s>|\W+(eos|end_of_text|endoftext)\W+",
    "pad_token": r"\W+pad(ding)?\W+",
    "unk_token": r"\W+unk\W+",
}


class TrainingOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """This is also the `config` object of a report. docs/training.md describes each field."""

    preset: str = "multilingual"
    vocab_size: int = 32_000
    min_frequency: int = 2
    bpe_dropout: float | None = None
    single_digit: bool = False
    max_token_length: int | None = 64
    special_tokens: tuple[str, ...] = ("<|endoftext|>",)
    sample_ratio: float | None = 1.0
    seed: int = 0
    pattern: str | None = None
    prefix_space: bool = False
    normalize: tuple[str, ...] = ()
    alphabet: str = "full"
    bos_token: str | None = None
    eos_token: str | None = None
    pad_token: str | None = None
    unk_token: str | None = None
    add_bos: bool = False
    add_eos: bool = False
    truncation: int | None = None
    whole_characters: bool = False
    superwords: bool = False
    superword_start: float = 0.8
    superword_max_words: int = 4
    superword_sample_mb: float = 200.0
    superword_pattern: str | None = None
    group_weights: dict[str, float] = msgspec.field(default_factory=dict)
    temperature: float = 1.0
    fair: str | None = None
    fair_share: float = 0.75
    sweep: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, PRESETS)
        require_choice("alphabet", self.alphabet, ("full", "seen"))
        for name in self.normalize:
            require_choice("normalize", name, NORMALIZERS)
        self._require("vocab_size", 1, MAX_TOKENS - 1)
        self._require("min_frequency", 0, 2**63)
        self._require("max_token_length", 1, 2**31)
        self._require("bpe_dropout", 0, 1)
        self._require("truncation", 1 + self.add_bos + self.add_eos, 2**31)
        if self.sample_ratio is not None and not 0 < self.sample_ratio <= 1:
            raise UsageError(f"sample_ratio must be above 0 and at most 1, not {self.sample_ratio}")
        if not all(self.all_special_tokens) or self.pattern == "":
            raise UsageError("the pattern is empty" if self.pattern == "" else "a special token is empty")
        for side, wanted in (("bos", self.add_bos), ("eos", self.add_eos)):
            if wanted and f"{side}_token" not in self.roles:
                raise UsageError(f"--add-{side} needs a token for that role; name one with --{side}-token")
        if self.prefix_space and not self.byte_level:
            raise UsageError("the whitespace preset drops spaces, so --prefix-space cannot apply")
        self._check_superwords()
        self._check_mix()
        self._check_sweep()

    def _check_superwords(self) -> None:
        self._require("superword_start", 0, 1)
        self._require("superword_max_words", 1, 2**31)
        self._require("superword_sample_mb", 0.001, 4000)
        self._only_with("superwords", *(name for name in self.__struct_fields__ if name.startswith("superword_")))
        if self.superwords and not self.byte_level:
            raise UsageError("the whitespace preset drops spaces, so --superwords cannot join words across them")
        if self.superwords and self.pattern and self.superword_pattern is None:
            raise UsageError("with a --pattern of your own, --superwords needs its wider form: --superword-pattern")
        if self.superword_pattern == "":
            raise UsageError("the superword pattern is empty")

    def _check_mix(self) -> None:
        self._require("temperature", 0.1, 1000)
        self._require("fair_share", 0, 1)
        self._only_with("fair", "fair_share")
        if self.fair == "":
            raise UsageError("--fair needs a folder of parallel text")
        for group, weight in self.group_weights.items():
            if weight and not 0.001 <= weight <= 10_000:
                raise UsageError(f"the weight of {group!r} must be 0, or between 0.001 and 10,000, not {weight}")

    def _check_sweep(self) -> None:
        if self.sweep and self.superwords:
            raise UsageError(
                "--sweep and --superwords cannot be combined: the switch point depends on the size, so each size "
                "needs a run of its own"
            )
        if len(self.sweep) > MAX_SWEEP:
            raise UsageError(f"a sweep has at most {MAX_SWEEP} sizes, not {len(self.sweep):,}")
        for size in self.sweep:
            if not 1 <= size <= self.vocab_size:
                raise UsageError(f"a sweep's sizes must be between 1 and vocab_size, {self.vocab_size:,}, not {size}")

    def _only_with(self, switch: str, *names: str) -> None:
        for field in msgspec.structs.fields(self) if not getattr(self, switch) else ():
            if field.name in names and getattr(self, field.name) != field.default:
                raise UsageError(f"--{field.name.replace('_', '-')} has no effect without --{switch}")

    def _require(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        if value is not None and not low <= value <= high:
            raise UsageError(f"{name} must be between {low:,} and {high:,}, not {value}")

    @property
    def byte_level(self) -> bool:
        return self.preset != "whitespace"

    @property
    def by_group(self) -> bool:
        return bool(self.group_weights or self.temperature != 1 or self.fair)

    @property
    def roles(self) -> dict[str, str]:
        roles = {}
        for role, usual in _USUAL_NAMES.items():
            guess = next((text for text in self.special_tokens if re.fullmatch(usual, text, re.IGNORECASE)), None)
            if (text := guess if getattr(self, role) is None else getattr(self, role)) is not None:
                roles[role] = text
        return roles if self.byte_level else {"unk_token": "[UNK]"} | roles

    @property
    def all_special_tokens(self) -> list[str]:
        """In id order: the listed ones, then those that only have a role."""
        return list(dict.fromkeys((*self.special_tokens, *self.roles.values())))


def options_from(config: StrPath | Mapping[str, Any] | None, given: Mapping[str, Any]) -> TrainingOptions:
    """Options from a config object or a whole report, in a file or not, with `given` on top."""
    if config is None or isinstance(config, Mapping):
        stored = dict(config or {})
    else:
        stored = json_file.read_object(Path(config), PairsmithError)
    stored = stored["config"] if isinstance(stored.get("config"), dict) else stored
    try:
        return _convert(stored | dict(given))
    except UsageError as error:
        if _problem(stored) != str(error):
            raise
        raise PairsmithError(f"{'the config' if isinstance(config, Mapping) else config}: {error}") from None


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
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, range) else value


def _convert(values: Mapping[str, Any]) -> TrainingOptions:
    fields = TrainingOptions.__struct_fields__
    for name in values.keys() - fields:
        close = "".join(f"; did you mean {match!r}?" for match in difflib.get_close_matches(name, fields, 1))
        raise UsageError(f"there is no option {name!r}{close}")
    plain = {name: _plain(value) for name, value in values.items()}
    if isinstance(plain.get("normalize"), str):
        plain["normalize"] = [plain["normalize"]]
    try:
        if plain.get("sweep") and "vocab_size" not in plain:
            plain["vocab_size"] = max(msgspec.convert({"sweep": plain["sweep"]}, _Sweep, strict=False).sweep)
        return msgspec.convert(plain, TrainingOptions, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(str(error).replace("`$.", "`")) from None
