"""SentencePiece-style tokenizers, which spell a space as a marker such as ▁ and have no split pattern."""

import re

from msgspec.structs import replace

from pairsmith.spec import components as parts
from pairsmith.spec.spec import Spec


def space_marker(spec: Spec) -> str | None:
    """The character that stands for a space in a SentencePiece-style tokenizer."""
    for part in (*parts.flatten(spec.normalizer), *parts.flatten(spec.pre_tokenizer)):
        match part:
            case parts.Metaspace(replacement=marker) | parts.Replace(parts.Pattern(string=" "), marker):
                return marker if len(marker) == 1 and not spec.byte_level else None
    return None


def split_into_words(spec: Spec) -> Spec:
    """For counting. A SentencePiece-style tokenizer takes a document as one piece, though no token spans two words."""
    marker = space_marker(spec)
    if marker is None or not all(isinstance(part, parts.Metaspace) for part in parts.flatten(spec.pre_tokenizer)):
        return spec
    if any(marker in (left + right).lstrip(marker) for left, right in spec.bpe.merges):
        return spec
    escaped = re.escape(marker)
    words = parts.Split(parts.Pattern(regex=f"{escaped}*[^{escaped}]+|{escaped}+"))
    return replace(spec, pre_tokenizer=parts.PreTokenizerSequence((*parts.flatten(spec.pre_tokenizer), words)))
