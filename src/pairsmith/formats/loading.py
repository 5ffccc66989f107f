"""From a file, a folder or a hub name to a spec."""

import operator
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from pairsmith import json_file
from pairsmith.errors import TokenizerFileError, UsageError, option, option_name, require_choice
from pairsmith.folders import configuration, side_files
from pairsmith.formats import tiktoken as rank_files
from pairsmith.formats import tokenizer_json, vocab_and_merges
from pairsmith.formats.locating import MAIN_FILES, locate, merges_beside
from pairsmith.output import StrPath
from pairsmith.patterns import dialects, well_known
from pairsmith.spec.components import NFC
from pairsmith.spec.spec import Spec


def read_spec(
    source: StrPath,
    *,
    revision: str | None = None,
    subfolder: str | None = None,
    preset: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Spec:
    """Read a tokenizer without judging it. The options fill in what a bare vocabulary leaves open."""
    if preset is not None and pattern is not None:
        raise UsageError(f"give {option('preset')} or {option('pattern')}, not both")
    if preset is not None:
        require_choice("preset", preset, tuple(well_known.NAMED))
        pattern = well_known.NAMED[preset]
    elif pattern is not None:
        if not isinstance(pattern, str) or not pattern:
            raise UsageError(f"{option_name('pattern')} must be the text of a regular expression, not {pattern!r}")
        pattern = dialects.from_fancy_regex(pattern)
    ids = _ids_by_text(special_tokens)
    spec = _read(locate(source, revision, subfolder), pattern, ids)
    return replace(spec, normalizer=NFC()) if preset == "qwen2" else spec


def _ids_by_text(given: object) -> dict[str, int]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(
        isinstance(text, str) and text and hasattr(id_, "__index__") and not isinstance(id_, bool)
        for text, id_ in given.items()
    ):
        raise UsageError('special_tokens maps each text, which is not empty, to its id, as in {"<s>": 100257}')
    return {text: operator.index(id_) for text, id_ in given.items()}


def _read(path: Path, pattern: str | None, special_tokens: Mapping[str, int]) -> Spec:
    data = json_file.read_bytes(path)
    files = side_files.read(path.parent) if path.name in MAIN_FILES else side_files.SideFiles()
    merges = merges_beside(path)
    if merges and not re.search(rb'"merges"\s*:\s*\[', data):
        if not merges.is_file():
            raise TokenizerFileError(f"{path} needs {merges.name} beside it")
        return vocab_and_merges.read_vocab_and_merges(data, path, merges, pattern, special_tokens, files)
    if rank_files.looks_like_one(data):
        listed = {token.content: token.id for token in files.listed}
        spec = rank_files.read(data, path, pattern, {**listed, **special_tokens})
        flagged = {token.content: token for token in files.listed if token.content not in special_tokens}
        spec = replace(spec, added_tokens=tuple(flagged.get(token.content, token) for token in spec.added_tokens))
    elif data[:1] + data[2:3] == b"\n\n" and b"\x15" in data[:32]:
        raise TokenizerFileError(
            f"{path} looks like a SentencePiece model. Load the tokenizer.json that transformers makes of it"
        )
    else:
        spec = tokenizer_json.read(data, path)
        if pattern or special_tokens:
            raise UsageError(
                f"{path} stores its own pattern and special tokens; {option('preset')}, {option('pattern')} and "
                f"{option('special_tokens', flag='--special-id')} are for rank files"
            )
    return configuration.apply(spec, files) if spec.config or files != side_files.SideFiles() else spec
