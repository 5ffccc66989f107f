"""What to train: every option that affects the resulting tokenizer."""

import re

import msgspec

from pairsmith.errors import UsageError, option, option_name, require_choice
from pairsmith.patterns import well_known
from pairsmith.spec import ends
from pairsmith.spec.spec import MAX_TOKENS

PRESETS = (*well_known.NAMED, "whitespace")
NORMALIZERS = ("nfc", "nfd", "nfkc", "nfkd", "lowercase", "strip-accents")
MAX_SWEEP = 30
END_OF_TEXT = "<|endoftext|>"
SWITCH_OF = {
    **dict.fromkeys(
        ("superword_start", "superword_max_words", "superword_sample_mb", "superword_pattern"), "superwords"
    ),
    "fair_share": "fair",
}
"""The options that only count while another is on."""

# The names by which a special token takes a role without being told to. `ends` knows those of the end token.
_USUAL_NAMES = {
    "bos_token": r"<s>|\W+(bos|begin_of_text|startoftext)\W+",
    "pad_token": r"\W+pad(ding)?\W+",
    "unk_token": r"\W+unk\W+",
}
_CHAT_TOKEN = (
    r"\W+(im_(start|end|sep)|(start|end)_(header_id|of_turn)(_token)?|eo[tm](_id)?|end|turn|inst"
    r"|system|user|human|assistant|bot)\W+"
)


class TrainingOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """This is also the `config` object of a report. docs/training.md describes each field."""

    preset: str = "multilingual"
    vocab_size: int = 32_000
    min_frequency: int = 2
    bpe_dropout: float | None = None
    single_digit: bool = False
    max_token_length: int | None = 64
    special_tokens: tuple[str, ...] = (END_OF_TEXT,)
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
            raise UsageError(f"{option_name('sample_ratio')} must be above 0 and at most 1, not {self.sample_ratio}")
        if not all(self.all_special_tokens) or self.pattern == "":
            raise UsageError("the pattern is empty" if self.pattern == "" else "a special token is empty")
        for name, switch in SWITCH_OF.items():
            if not getattr(self, switch) and getattr(self, name) != _default_of(name):
                raise no_effect_without(name)
        ends_to_add = [("bos", self.add_bos), ("eos", self.add_eos and not self.lacks_end_for_chat)]
        for side, wanted in ends_to_add:
            if wanted and f"{side}_token" not in self.roles:
                switch, role = option(f"add_{side}", True), option(f"{side}_token")
                raise UsageError(f"{switch} needs a token for that role; name one with {role}")
        if self.prefix_space and not self.byte_level:
            raise UsageError(f"the whitespace preset drops spaces, so {option_name('prefix_space')} cannot apply")
        self._check_superwords()
        self._check_mix()
        self._check_sweep()

    def _check_superwords(self) -> None:
        self._require("superword_start", 0, 1)
        self._require("superword_max_words", 1, 2**31)
        self._require("superword_sample_mb", 0.001, 4000)
        if self.superwords and not self.byte_level:
            raise UsageError(f"the whitespace preset drops spaces, so {option_name('superwords')} cannot join words")
        if self.superwords and self.pattern and self.superword_pattern is None:
            raise UsageError(
                f"with a pattern of your own, {option_name('superwords')} needs its wider form: "
                f"{option('superword_pattern')}"
            )
        if self.superword_pattern == "":
            raise UsageError("the superword pattern is empty")

    def _check_mix(self) -> None:
        self._require("temperature", 0.1, 1000)
        self._require("fair_share", 0, 1)
        if self.fair == "":
            raise UsageError(f"{option_name('fair')} needs a folder of parallel text")
        for group, weight in self.group_weights.items():
            if weight and not 0.001 <= weight <= 10_000:
                raise UsageError(f"the weight of {group!r} must be 0, or between 0.001 and 10,000, not {weight}")

    def _check_sweep(self) -> None:
        if self.sweep and self.superwords:
            raise UsageError(
                f"{option_name('sweep')} and {option_name('superwords')} cannot be combined: the switch point "
                "depends on the size, so each size needs a run of its own"
            )
        if len(self.sweep) > MAX_SWEEP:
            raise UsageError(f"a sweep has at most {MAX_SWEEP} sizes, not {len(self.sweep):,}")
        for size in self.sweep:
            if not 1 <= size <= self.vocab_size:
                raise UsageError(
                    f"a sweep's sizes must be between 1 and {option_name('vocab_size')}, {self.vocab_size:,}, "
                    f"not {size}"
                )

    def _require(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        if value is not None and not low <= value <= high:
            raise UsageError(f"{option_name(name)} must be between {low:,} and {high:,}, not {value}")

    @property
    def byte_level(self) -> bool:
        return self.preset != "whitespace"

    @property
    def by_group(self) -> bool:
        return bool(self.group_weights or self.temperature != 1 or self.fair)

    @property
    def roles(self) -> dict[str, str]:
        guesses = {"bos_token": None, "eos_token": ends.usual_end(self.special_tokens)}
        for role, usual in _USUAL_NAMES.items():
            guesses[role] = self._special_token_named(usual)
        roles = {}
        for role, guess in guesses.items():
            text = guess if getattr(self, role) is None else getattr(self, role)
            if text is not None:
                roles[role] = text
        return roles if self.byte_level else {"unk_token": "[UNK]"} | roles

    @property
    def all_special_tokens(self) -> list[str]:
        """In id order: the listed ones, then those that only have a role."""
        return list(dict.fromkeys((*self.special_tokens, *self.roles.values())))

    @property
    def lacks_end_for_chat(self) -> bool:
        """The special tokens mark the turns of a chat, and none of them ends a text."""
        return "eos_token" not in self.roles and self._special_token_named(_CHAT_TOKEN) is not None

    def _special_token_named(self, pattern: str) -> str | None:
        return next((text for text in self.special_tokens if re.fullmatch(pattern, text, re.IGNORECASE)), None)


def with_end_of_text(options: TrainingOptions) -> TrainingOptions:
    """A chat model is trained on plain documents too, and the end of a turn is not the end of one of those."""
    if not options.lacks_end_for_chat:
        return options
    return msgspec.structs.replace(options, special_tokens=(*options.special_tokens, END_OF_TEXT))


def no_effect_without(name: str) -> UsageError:
    return UsageError(f"{option_name(name)} has no effect without {option_name(SWITCH_OF[name])}")


def _default_of(name: str) -> object:
    return next(field.default for field in msgspec.structs.fields(TrainingOptions) if field.name == name)
