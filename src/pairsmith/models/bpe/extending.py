"""Continued BPE: more merges after the last, learned from what the old merges make of new text.

A character that the vocabulary lacks competes with the merges for a place. All of them are added for the merging,
and then the most frequent of both kinds are kept. A character is at least as frequent as any pair that has it, so
no kept merge lacks a part.
"""

import math

from msgspec.structs import replace

from pairsmith.adaptation import styles
from pairsmith.corpus.resources import Resources
from pairsmith.models.bpe import rules as bans
from pairsmith.models.bpe.vocabulary import Vocabulary
from pairsmith.models.bpe.words import symbols_seen
from pairsmith.native.table import Table
from pairsmith.spec import alphabet
from pairsmith.spec.spec import Spec
from pairsmith.training.options import TrainingOptions
from pairsmith.training.pieces import PieceEncoder


def extended(spec: Spec, pieces: Table, add: int, options: TrainingOptions, resources: Resources) -> Spec:
    """The spec with at most `add` more tokens. Added tokens enter the vocabulary, which alone can pin their ids."""
    missing = _missing_symbols(spec, pieces, options.min_frequency)
    rules = styles.rules_of(spec) + ([bans.whole_characters] if options.whole_characters and spec.byte_level else [])
    trial = Vocabulary(spec, options.max_token_length, rules)
    for symbol in missing:
        trial.add(symbol)
    words = PieceEncoder(trial.to_spec(), resources.threads).words(pieces)
    trial.grow(words, len(trial) + add, options.min_frequency, resources.progress)

    frequencies = [*missing.values(), *trial.counts]
    kept = sorted(range(len(frequencies)), key=lambda at: -frequencies[at])[:add]
    symbols = list(missing)[: sum(at < len(missing) for at in kept)]
    merges = trial.merges[len(spec.bpe.merges) :][: len(kept) - len(symbols)]
    new = {token: id_ for id_, token in enumerate([*symbols, *map("".join, merges)], len(spec.tokens))}
    return replace(spec, model=replace(spec.model, vocab=spec.ids | new, merges=[*spec.bpe.merges, *merges]))


def _missing_symbols(spec: Spec, pieces: Table, min_frequency: int) -> dict[str, float]:
    """The symbols that occur and have no token, the most frequent first."""
    seen = symbols_seen(pieces, spec.byte_level)
    if spec.byte_level:  # few can be missing, and text is lost without them
        return {alphabet.SYMBOLS[byte]: math.inf for byte in seen if alphabet.SYMBOLS[byte] not in spec.ids}
    stand_ins = styles.stand_ins(spec)
    counts = {
        chr(point): 0
        for point in seen
        if chr(point) not in spec.ids and not (point < 128 and alphabet.fallback_token(point) in stand_ins)
    }
    for piece, count in pieces.counts() if counts else ():
        for character in filter(counts.__contains__, piece.decode()):
            counts[character] += count
    ranked = sorted(counts.items(), key=lambda entry: -entry[1])
    return {character: count for character, count in ranked if count >= min_frequency}


def old_parts(old: Spec, new: Spec) -> dict[int, list[int]]:
    """The ids that the old model gives to the text of each new token."""
    ids = range(len(old.tokens), len(new.tokens))
    texts = [new.tokens[id_] or "" for id_ in ids]
    pieces = [alphabet.to_bytes(text) or b"" if old.byte_level else text.encode() for text in texts]
    return dict(zip(ids, PieceEncoder(old).encode(pieces).tolist(), strict=True))
