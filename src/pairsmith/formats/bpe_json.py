"""A vocabulary as a JSON object, and merges as lines, as both tokenizer.json and GPT-2's files have them.

A fault raises msgspec's ValidationError, to which the caller adds the file's name.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Raw, ValidationError

from pairsmith import json_file
from pairsmith.formats import flat_json
from pairsmith.spec.flat import FlatMerges, FlatVocab, Merge
from pairsmith.spec.models import MAX_MERGES
from pairsmith.spec.spec import MAX_TOKENS

COMMENT = "#version"
"""A line of merges that starts so is skipped."""

Shadowed = tuple[tuple[str, int], ...]


def read_vocab(raw: Raw, *keys: str) -> tuple[Mapping[str, int], Shadowed]:
    """The vocabulary that lies under these keys of its file, and the entries that a repeated text hides."""
    if entries := flat_json.read_entries(raw, MAX_TOKENS):
        flat = FlatVocab(*entries)
        if len(flat.index) == len(flat):  # no text is repeated
            return flat, ()
    vocab = json_file.decode_member(raw, dict[str, int], *keys)
    listed = json.loads(bytes(raw), object_pairs_hook=list)
    shadowed = tuple((token, id_) for token, id_ in listed if vocab[token] != id_)
    ids = [*vocab.values(), *(id_ for _, id_ in shadowed)]
    for id_ in (min(ids, default=0), max(ids, default=0)):
        if not 0 <= id_ < MAX_TOKENS:
            place = json_file.place_of(*keys)
            raise ValidationError(f"id {id_} in `{place}` is outside the limit, 0 to {MAX_TOKENS - 1:,}")
    return vocab, shadowed


def read_merges(raw: Raw, *keys: str) -> Sequence[Merge]:
    """The merges that lie under these keys of their file."""
    sides = flat_json.read_sides(raw, COMMENT.encode())
    if sides is not None and len(sides) <= 2 * MAX_MERGES:
        return FlatMerges(sides)
    return _split_merges(json_file.decode_member(raw, list[str | Merge], *keys))


def _split_merges(entries: list[Any]) -> list[Merge]:
    """Merges as pairs, from pairs or from lines such as "Ġ t"."""
    if len(entries) > MAX_MERGES:
        raise ValidationError(f"{len(entries):,} merges are more than the limit of {MAX_MERGES:,}")
    merges = []
    for entry in entries:
        if not isinstance(entry, str):
            merges.append(entry)
        elif not entry.startswith(COMMENT):
            tokens = entry.split(" ")
            if len(tokens) != 2:
                raise ValidationError(f"merge {len(merges)}, {entry!r}, is not two tokens with one space between")
            merges.append((tokens[0], tokens[1]))
    return merges
