"""BPE in its plainest form. It is slow, and is here to be read and to be compared with."""

from itertools import pairwise

from pairsmith.spec import alphabet
from pairsmith.spec.models import BPE


def segment(model: BPE, piece: str) -> list[str]:
    """Start from single symbols, and make the earliest merge of the list that applies, until none does.

    >>> vocab = {token: id_ for id_, token in enumerate(["h", "e", "l", "o", "he", "ll", "llo", "el"])}
    >>> model = BPE(vocab=vocab, merges=[("h", "e"), ("l", "l"), ("e", "l"), ("ll", "o")])
    >>> segment(model, "hello")
    ['he', 'llo']

    By hand, where the number between two tokens is the rank of their merge:

        h 0 e 2 l 1 l - o    rank 0 is the lowest, and uses up the e that rank 2 needs
        he - l 1 l - o
        he - ll 3 o
        he - llo
    """
    if model.ignore_merges and piece in model.vocab:
        return [piece]
    ranks = {merge: rank for rank, merge in enumerate(model.merges)}  # of a merge listed twice, the later counts
    tokens = _first_tokens(model, piece)
    while possible := [(ranks[pair], at) for at, pair in enumerate(pairwise(tokens)) if pair in ranks]:
        _, at = min(possible)  # among equal ranks, the leftmost
        tokens[at : at + 2] = [model.joined(tokens[at], tokens[at + 1])]
    return tokens


def _first_tokens(model: BPE, piece: str) -> list[str]:
    """A token for each symbol. One that has none is spelled in bytes, becomes the unknown token, or is left out."""
    tokens: list[str] = []
    unknown: list[str] = []  # `tokenizers` holds these back until the next known symbol, even past fallback bytes
    for at, symbol in enumerate(piece):
        if at > 0:
            symbol = (model.continuing_subword_prefix or "") + symbol
        if at == len(piece) - 1:
            symbol += model.end_of_word_suffix or ""
        as_bytes = [alphabet.fallback_token(byte) for byte in symbol.encode()]
        if symbol in model.vocab:
            tokens += [*unknown, symbol]
            unknown = []
        elif model.byte_fallback and all(token in model.vocab for token in as_bytes):
            tokens += as_bytes
        elif model.unk_token is not None and model.unk_token in model.vocab:
            if not model.fuse_unk:
                tokens += unknown
            unknown = [model.unk_token]
    return tokens + unknown
