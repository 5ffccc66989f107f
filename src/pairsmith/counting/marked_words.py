"""Counting for SentencePiece-style tokenizers, which spell a space as a marker such as ▁ and have no split pattern."""

import re

from msgspec.structs import replace

from pairsmith.models.table import algorithm_of
from pairsmith.spec import components as parts
from pairsmith.spec.spec import Spec


def split_into_words(spec: Spec) -> Spec:
    """Such a tokenizer takes a whole document as one piece. If no token spans two words, words can be counted instead.

    That gives the same tokens from far fewer distinct pieces. Any other spec is returned as it is.
    """
    marker = spec.space_marker
    chain = parts.flatten(spec.pre_tokenizer)
    if marker is None or not all(isinstance(part, parts.Metaspace) for part in chain):
        return spec
    if algorithm_of(spec).spans_words(marker):
        return spec
    space = re.escape(marker)
    words = parts.Split(parts.Pattern(regex=f"{space}*[^{space}]+|{space}+"))
    return replace(spec, pre_tokenizer=parts.PreTokenizerSequence((*chain, words)))
