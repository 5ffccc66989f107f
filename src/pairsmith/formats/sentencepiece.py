"""SentencePiece's `.model` files, which are recognised and refused."""

import re

from pairsmith.errors import TokenizerFileError
from pairsmith.formats.interface import Supplied
from pairsmith.formats.opening import OpenFile
from pairsmith.spec.spec import Spec

# Protobuf: the tag and length of the first piece, the tag and length of its text, that text, and its score's tag.
_FIRST_PIECE = re.compile(rb"\n.\n.{1,28}\x15", re.DOTALL)


def sniff(file: OpenFile) -> bool:
    return _FIRST_PIECE.match(file.head) is not None


def read(file: OpenFile, supplied: Supplied) -> Spec:
    raise TokenizerFileError(
        f"{file.path} looks like a SentencePiece model. Load the tokenizer.json that transformers makes of it"
    )
