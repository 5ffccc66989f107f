"""A tokenizer's model as data, as tokenizer.json spells it.

Every model says how its tokens are spelled, under the same names: `vocab`, `unk_token`, `continuing_subword_prefix`,
`end_of_word_suffix`, `byte_fallback` and `dropout`. Any room may read those. The other fields belong to one
algorithm, and only `models/`, `formats/` and this room read them.

`vocab` and `merges` are a dict and a list, or what stands for them in flat.py.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

MAX_MERGES = 2**22 - 2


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


class WordPiece(Struct, frozen=True, kw_only=True, tag_field="type", tag=True):
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 100
    """A longer word becomes the unknown token."""
    vocab: Mapping[str, int]

    end_of_word_suffix: ClassVar[None] = None
    byte_fallback: ClassVar[bool] = False
    dropout: ClassVar[None] = None


Model = BPE | WordPiece
