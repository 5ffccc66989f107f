"""Continued BPE: more merges after the last, learned from what the old merges make of new text.

A character that the vocabulary lacks competes with the merges for a place. All such characters are added for a trial
run of merges, and then the most frequent of both kinds are kept. A character is at least as frequent as any pair that
has it, so no kept merge lacks a part.
"""

import math

from msgspec.structs import replace

from pairsmith.models import rules
from pairsmith.models.bpe.vocabulary import Vocabulary
from pairsmith.models.bpe.words import symbols_seen
from pairsmith.native.count_table import CountTable
from pairsmith.spec import alphabet
from pairsmith.spec.models import BPE
from pairsmith.spec.spec import Spec


def missing_symbols(spec: Spec, pieces: CountTable, min_frequency: int) -> dict[str, float]:
    """The symbols that occur and have no token, with their counts, the most frequent first."""
    seen = symbols_seen(pieces, spec.byte_level)
    if spec.byte_level:
        # Few bytes can be missing, and text is lost without them. So they win against any merge.
        symbols = (alphabet.SYMBOLS[byte] for byte in seen)
        return {symbol: math.inf for symbol in symbols if symbol not in spec.ids}

    stand_ins = rules.stand_ins(spec)
    # An ASCII character that falls back to its byte is one token already.
    as_bytes = {chr(byte) for byte in range(128) if alphabet.fallback_token(byte) in stand_ins}
    missing = [character for character in map(chr, seen) if character not in spec.ids and character not in as_bytes]
    ranked = sorted(_count_characters(missing, pieces).items(), key=lambda entry: -entry[1])
    return {character: count for character, count in ranked if count >= min_frequency}


def _count_characters(characters: list[str], pieces: CountTable) -> dict[str, int]:
    if not characters:
        return {}
    counts = dict.fromkeys(characters, 0)
    for piece, count in pieces.counts():
        for character in piece.decode():
            if character in counts:
                counts[character] += count
    return counts


def with_most_frequent(spec: Spec, missing: dict[str, float], trial: Vocabulary, add: int) -> BPE:
    """The spec's model with the `add` most frequent of the missing symbols and the trial's merges."""
    candidates = [(count, "symbol") for count in missing.values()]
    candidates += [(count, "merge") for count in trial.merge_counts]
    candidates.sort(key=lambda candidate: -candidate[0])  # the sort is stable, so a symbol wins a tie
    winners = [kind for _, kind in candidates[:add]]

    merges = trial.to_model().merges[: len(spec.bpe.merges) + winners.count("merge")]
    extended = Vocabulary(spec)
    extended.add_tokens(list(missing)[: winners.count("symbol")])
    extended.add_tokens(left + right for left, right in merges[len(spec.bpe.merges) :])
    return replace(extended.to_model(), merges=merges)
