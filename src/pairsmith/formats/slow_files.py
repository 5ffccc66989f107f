"""The vocabulary as the slow tokenizer classes of transformers 4 read it. They take no model from tokenizer.json."""

import msgspec

from pairsmith.folders import classes
from pairsmith.formats import bpe_json
from pairsmith.own_files import WORDPIECE_VOCABULARY
from pairsmith.spec.models import BPE, Model
from pairsmith.spec.spec import Spec


def write(saved: Spec) -> dict[str, bytes]:
    """The files that a copy's class reads, by name. A SentencePiece model cannot be made from tokenizer.json."""
    kind, model = classes.named(saved.folder.tokenizer_class), saved.model
    if kind is None or kind.name in classes.SENTENCEPIECE_FILES:
        return {}
    if isinstance(model, BPE):
        # These classes cut a line at any white space, and no piece that they merge holds some.
        lines = [line for line in map(" ".join, model.merges) if len(line.split()) == 2]
        return vocab_and_merges(dict(model.vocab.items()), lines)
    return {WORDPIECE_VOCABULARY: _token_lines(model)}


def vocab_and_merges(ids: dict[str, int], merge_lines: list[str]) -> dict[str, bytes]:
    return {
        "vocab.json": msgspec.json.encode(dict(sorted(ids.items(), key=lambda entry: entry[1]))),
        "merges.txt": "\n".join([f"{bpe_json.COMMENT}: 0.2", *merge_lines, ""]).encode(),
    }


def _token_lines(model: Model) -> bytes:
    """A line's number is its id. So an id has an empty line if it has no token, or one that would take two lines."""
    lines = [""] * (max(model.vocab.values(), default=-1) + 1)
    for token, id_ in model.vocab.items():
        if "\n" not in token and "\r" not in token:
            lines[id_] = token
    return "\n".join([*lines, ""]).encode()
