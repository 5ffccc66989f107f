"""A tokenizer's model as data, as tokenizer.json spells it.

Every model says how its tokens are spelled, under the same names: `vocab`, `unk_token`, `continuing_subword_prefix`,
`end_of_word_suffix`, `byte_fallback` and `dropout`. Any room may read those. The other fields belong to one
algorithm, and only `models/`, `formats/` and this room read them.

`vocab` and `merges` are a dict and a list, or what stands for them in flat.py. For `scores` that is scores.py.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field

from pairsmith.spec.alphabet import fallback_token

MAX_MERGES = 2**22 - 2
LARGEST_SCORE = 1e30
"""Sums of scores up to this size cannot overflow."""


class BPE(Struct, frozen=True, kw_only=True, tag_field="type", tag=True):
    dropout: Annotated[float, Meta(ge=0, le=1)] | None = None
    unk_token: str | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    vocab: Mapping[str, int]
    merges: Sequence[tuple[str, str]]

    def joined(self, left: str, right: str) -> str:
        """The token that merging two tokens makes."""
        return left + right[len(self.continuing_subword_prefix or "") :]


class ScoredBPE(BPE, frozen=True, kw_only=True):
    """sentencepiece's BPE, where no list of merges stands for its scores. `merges` is then the nearest list."""

    scores: Mapping[str, float]
    """Of the tokens that a text can be merged into."""
    unused: frozenset[str] = frozenset()
    """Those of them that are taken apart again at the end."""
    obstacle: str
    """What the merges cannot say, for messages."""


class WordPiece(Struct, frozen=True, kw_only=True, tag_field="type", tag=True):
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 100
    """A longer word becomes the unknown token."""
    vocab: Mapping[str, int]

    end_of_word_suffix: ClassVar[None] = None
    byte_fallback: ClassVar[bool] = False
    dropout: ClassVar[None] = None


TokenKind = Literal["unknown", "control", "user_defined", "unused", "byte"]
"""sentencepiece's types of token, other than the normal one."""


class Unigram(Struct, frozen=True, kw_only=True, tag_field="type", tag=True):
    """Sums of scores start from zero in each piece. With no pre-tokenizer that splits, they run across a segment."""

    vocab: Mapping[str, int]
    scores: Mapping[str, float]
    """By text, so that they stay right when ids change. Scores of tokens that are not in `vocab` do not count."""
    unk_token: str | None = None
    byte_fallback: bool = False
    library: Literal["tokenizers", "sentencepiece", "llama.cpp"] = "tokenizers"
    """Whose arithmetic and rules hold; see models/unigram/scoring.py. tokenizer.json can spell only the first."""
    kinds: Mapping[str, TokenKind] = field(default_factory=dict)
    """Of each token that is not normal. `tokenizers` knows no kinds. Elsewhere a token with no score is a control."""
    spare_score: float = 0.0
    """What tokenizer.json has for an entry with no score, such as a shadowed one or an added token."""

    continuing_subword_prefix: ClassVar[None] = None
    end_of_word_suffix: ClassVar[None] = None
    dropout: ClassVar[None] = None

    @classmethod
    def of(cls, scores: Mapping[str, float], **others: Any) -> "Unigram":
        """With ids in the order of the scores."""
        return cls(vocab={token: id_ for id_, token in enumerate(scores)}, scores=scores, **others)

    @staticmethod
    def placeholder(id_: int) -> str:
        """The text for an id that has no token. The file lists the tokens, so it cannot leave one out."""
        return f"<|unused_{id_}|>"

    @property
    def unk_id(self) -> int | None:
        return None if self.unk_token is None else self.vocab.get(self.unk_token)

    def tokens_of_kind(self, kind: TokenKind) -> list[str]:
        return [token for token, its_kind in self.kinds.items() if its_kind == kind]


class WordLevel(Struct, frozen=True, kw_only=True, tag_field="type", tag=True, omit_defaults=True):
    """tokenizer.json can spell only `vocab` and `unk_token`. The rest is for sentencepiece's words and characters."""

    vocab: Mapping[str, int]
    unk_token: str
    unit: Literal["piece", "word", "character"] = "piece"
    """What is looked up: a whole piece, each part of it that starts with ▁, or each character.

    A user-defined token counts as one character. A piece's unknown units that follow each other give one id.
    """
    byte_fallback: bool = False
    kinds: Mapping[str, TokenKind] = field(default_factory=dict)
    """Of each token that is not normal."""

    continuing_subword_prefix: ClassVar[None] = None
    end_of_word_suffix: ClassVar[None] = None
    dropout: ClassVar[None] = None

    def can_match(self, token: str) -> bool:
        return self.kinds.get(token) in (None, "user_defined")

    def byte_tokens(self) -> list[str]:
        """The token of each byte; none unless the model falls back to them and has them all."""
        tokens = [fallback_token(byte) for byte in range(256)] if self.byte_fallback else []
        return tokens if all(token in self.vocab for token in tokens) else []


Model = BPE | Unigram | WordPiece | WordLevel
