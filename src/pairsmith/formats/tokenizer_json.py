"""tokenizer.json: reads formats 1.0 and 2.0, writes 1.0."""

import json
import re
from itertools import repeat
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw

from pairsmith import json_file
from pairsmith.errors import TokenizerFileError
from pairsmith.folders.saved_configuration import as_saved
from pairsmith.formats import json_versions
from pairsmith.spec.models import BPE, MAX_MERGES
from pairsmith.spec.spec import MAX_TOKENS, Spec

FILES = ("tokenizer.json", "tokenizer_config.json")
"""What saving a tokenizer writes."""

_PARTS = ("truncation", "padding", "added_tokens", "normalizer", "pre_tokenizer", "post_processor", "decoder")
_KEYS = {"version", "model", "piece_normalizer", "role_to_token", *_PARTS}


def read(data: bytes, path: Path) -> Spec:
    """The spec in a file's bytes, faults and all: `pairsmith check` starts from here."""
    top = json_file.parse(data, dict[str, Raw], path)
    if "model" not in top:
        beside = ". Give the folder that it is in" if path.name.endswith(("config.json", "_map.json")) else ""
        raise TokenizerFileError(f"{path} is not a tokenizer.json: it has no `model`{beside}")
    try:
        model = _decode(top.pop("model"), dict[str, Raw], "$.model")
        vocab, merges = model.pop("vocab", None), model.pop("merges", None)
        document = {key: _decode(raw, Any, f"$.{key}") for key, raw in top.items()}
        document["model"] = {key: _decode(raw, Any, f"$.model.{key}") for key, raw in model.items()}
        json_file.check_depth(document, path)
        kind = _checked_kind(document, vocab, merges)
        assert vocab is not None
        entries, shadowed = read_vocab(vocab)
        json_versions.reduce_to_format_1(document, entries)
        document["model"] |= {"type": kind, "vocab": {}, "merges": []}
        spec = msgspec.convert({key: value for key, value in document.items() if value is not None}, Spec)
        full = msgspec.structs.replace(spec.model, vocab=entries)
        if isinstance(full, BPE) and merges is not None:
            full = msgspec.structs.replace(full, merges=_read_merges(merges))
        return msgspec.structs.replace(spec, model=full, shadowed=shadowed)
    except RecursionError:
        raise TokenizerFileError(f"{path} is nested too deeply; the limit is {json_file.MAX_DEPTH} levels") from None
    except msgspec.ValidationError as error:
        message = re.sub(r"Invalid value (.*) - at `(.*)\.type`", r"unsupported component \1 at `\2`", str(error))
        raise TokenizerFileError(f"{path}: {message}") from None


def _decode(raw: Raw, kind: Any, place: str) -> Any:
    try:
        return msgspec.json.decode(raw, type=kind)
    except msgspec.DecodeError as error:
        message = str(error)
        placed = message.replace("`$", f"`{place}") if "`$" in message else f"{message} - at `{place}`"
        raise msgspec.ValidationError(placed) from None


def _checked_kind(document: dict[str, Any], vocab: Raw | None, merges: Raw | None) -> str:
    model = document["model"]
    kind = model.get("type", "BPE")
    if "type" not in model and merges is None and vocab is not None:
        kind = "WordPiece" if "max_input_chars_per_word" in model else "Unigram" if "unk_id" in model else "WordLevel"
    if kind not in ("BPE", "WordPiece"):
        raise msgspec.ValidationError(f"this is a {kind} tokenizer (`$.model`); pairsmith runs BPE and WordPiece")
    if vocab is None or (merges is None and kind == "BPE"):
        raise msgspec.ValidationError(f"`$.model` has no `{'vocab' if vocab is None else 'merges'}`")
    if document.get("version", "1.0") not in ("1.0", "2.0"):
        raise msgspec.ValidationError(f"unsupported format {document['version']!r} at `$.version`; 1.0 and 2.0 load")
    for key in sorted(document.keys() - _KEYS):
        raise msgspec.ValidationError(f"unsupported component {key!r} at `$.{key}`")
    return str(kind)


def read_vocab(raw: Raw) -> tuple[dict[str, int], tuple[tuple[str, int], ...]]:
    """The vocabulary, and the entries that a repeated key hides."""
    vocab: dict[str, int] = _decode(raw, dict[str, int], "$.model.vocab")
    shadowed: tuple[tuple[str, int], ...] = ()
    text = bytes(raw)
    colons = text.count(b":") + text.count(b"\\u003a") + text.count(b"\\u003A")
    if colons != len(vocab) + "".join(vocab).count(":"):  # each entry has one colon outside its key
        entries = json.loads(text, object_pairs_hook=list)
        shadowed = tuple((token, id_) for token, id_ in entries if vocab[token] != id_)
    ids = [*vocab.values(), *(id_ for _, id_ in shadowed)]
    if ids and not 0 <= min(ids) <= max(ids) < MAX_TOKENS:
        outside = min(ids) if min(ids) < 0 else max(ids)
        raise msgspec.ValidationError(f"id {outside} in `$.model.vocab` is outside the limit, 0 to {MAX_TOKENS - 1:,}")
    return vocab, shadowed


def _read_merges(raw: Raw) -> list[tuple[str, str]]:
    return split_merges(_decode(raw, list[str | tuple[str, str]], "$.model.merges"))


def split_merges(entries: list[Any]) -> list[tuple[str, str]]:
    """Merges as pairs, from pairs or from lines such as "Ġ t"."""
    if len(entries) > MAX_MERGES:
        raise msgspec.ValidationError(f"{len(entries):,} merges are more than the limit of {MAX_MERGES:,}")
    kinds = set(map(type, entries))
    if str not in kinds:
        return entries
    if (
        kinds == {str}
        and set(map(str.count, entries, repeat(" "))) == {1}
        and "#version" not in (text := " ".join(entries))
    ):
        parts = iter(text.split(" "))
        return list(zip(parts, parts, strict=True))
    merges: list[Any] = [
        tuple(entry.split(" ")) if isinstance(entry, str) else entry
        for entry in entries
        if not (isinstance(entry, str) and entry.startswith("#version"))
    ]
    if set(map(len, merges)) - {2}:
        rank, merge = next((rank, merge) for rank, merge in enumerate(merges) if len(merge) != 2)
        raise msgspec.ValidationError(f"merge {rank}, {' '.join(merge)!r}, is not two tokens with one space between")
    return merges


def write(spec: Spec) -> dict[str, bytes]:
    """The content of each of FILES, and of any file that the tokenizer's class needs besides."""
    document: dict[str, Any] = {"version": "1.0"} | {part: getattr(spec, part) for part in _PARTS}
    document["added_tokens"] = [*(token for token in spec.added_tokens if not token.content), *spec.added]
    document["model"] = msgspec.structs.replace(spec.model, vocab=_write_vocab(spec))
    if isinstance(spec.model, BPE):
        document["model"] = msgspec.structs.replace(document["model"], merges=_write_merges(spec.model))
    saved = as_saved(spec)
    contents = json_file.dump(document), json_file.dump(saved.config)
    return dict(zip(FILES, contents, strict=True)) | saved.folder.companions


def _write_vocab(spec: Spec) -> Any:
    ordered = msgspec.json.encode(dict(sorted(spec.model.vocab.items(), key=lambda entry: entry[1])))
    hidden = b"".join(msgspec.json.encode({text: id_})[1:-1] + b"," for text, id_ in spec.shadowed)
    return Raw(b"{" + hidden + ordered[1:])


def _write_merges(model: BPE) -> Any:
    """As strings, which more readers take, unless a string could be misread."""
    lines = [f"{left} {right}" for left, right in model.merges]
    text = "\0" + "\0".join(lines)
    return lines if text.count(" ") == len(lines) and "\0#version" not in text else model.merges
