"""BERT's vocab.txt, which is recognised and refused."""

from pairsmith.errors import TokenizerFileError
from pairsmith.formats.interface import Supplied
from pairsmith.formats.opening import OpenFile
from pairsmith.spec.spec import Spec


def sniff(file: OpenFile) -> bool:
    """It is a bare list of tokens, so only the name tells."""
    return file.path.name.endswith("vocab.txt") and bool(file.text_head)


def read(file: OpenFile, supplied: Supplied) -> Spec:
    raise TokenizerFileError(
        f"{file.path} is a WordPiece vocab.txt, which does not say how to normalize or split text. "
        "Load the tokenizer.json that transformers makes of it"
    )
