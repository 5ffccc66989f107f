"""Which bytes a model has tokens for."""

import itertools

from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec


def missing_bytes(spec: Spec) -> dict[str, int]:
    """Each token that the model would need for some byte and lacks, with that byte."""
    return {token: byte for token, byte in _needed_tokens(spec).items() if token not in spec.model.vocab}


def _needed_tokens(spec: Spec) -> dict[str, int]:
    model = spec.model
    needed: dict[str, int] = {}
    if spec.byte_level:
        # A symbol is spelled one way at the start of a word, another inside it, and another at its end.
        prefixes = ("", model.continuing_subword_prefix or "")
        suffixes = ("", model.end_of_word_suffix or "")
        for prefix, suffix in itertools.product(prefixes, suffixes):
            needed |= {prefix + symbol + suffix: byte for byte, symbol in enumerate(alphabet.SYMBOLS)}
    elif model.byte_fallback:
        for byte in range(256):
            is_a_token = chr(byte).isascii() and chr(byte) in model.vocab
            if not is_a_token:
                needed[alphabet.fallback_token(byte)] = byte
    return needed
