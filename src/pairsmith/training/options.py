"""What to train: every option that affects the resulting tokenizer."""

import difflib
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

    def _require(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        if value is not None and not low <= value <= high:
            raise UsageError(f"{name} must be between {low:,} and {high:,}, not {value}")

    @property
    def byte_level(self) -> bool:
        return self.preset != "whitespace"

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
        _convert(stored | {"add_bos": False, "add_eos": False} if given else stored)
    except UsageError as error:
        raise PairsmithError(f"{'the config' if isinstance(config, Mapping) else config}: {error}") from None
    return _convert(stored | dict(given))


def _convert(values: Mapping[str, Any]) -> TrainingOptions:
    fields = TrainingOptions.__struct_fields__
    for name in values.keys() - fields:
        close = "".join(f"; did you mean {match!r}?" for match in difflib.get_close_matches(name, fields, 1))
        raise UsageError(f"there is no option {name!r}{close}")
    plain = {name: value.item() if hasattr(value, "item") else value for name, value in values.items()}
    if isinstance(plain.get("normalize"), str):
        plain["normalize"] = [plain["normalize"]]
    try:
        return msgspec.convert(plain, TrainingOptions, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(str(error).replace("`$.", "`")) from None
