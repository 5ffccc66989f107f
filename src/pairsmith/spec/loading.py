"""From a file, a folder or a hub name to a spec."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError, UsageError, require_choice
from pairsmith.output import StrPath
from pairsmith.spec import bare_vocabularies, configuration, json_file, patterns, rank_files, tokenizer_json
from pairsmith.spec.components import NFC
from pairsmith.spec.locating import MAIN_FILES, locate, merges_beside
from pairsmith.spec.model import Spec


def read_spec(
    source: StrPath,
    *,
    preset: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Spec:
    """Read a tokenizer without judging it. The options fill in what a rank file or vocab.json leaves open."""
    if preset is not None:
        require_choice("preset", preset, tuple(patterns.NAMED))
    if preset and pattern:
        raise UsageError("give a preset or a pattern, not both")
    if not all(isinstance(text, str) and text and isinstance(id_, int) for text, id_ in (special_tokens or {}).items()):
        raise UsageError("special_tokens maps each text, which is not empty, to its id")
    pattern = patterns.NAMED[preset] if preset else pattern and patterns.from_fancy_regex(pattern)
    path = locate(source)
    spec = _read(path, pattern or None, special_tokens or {})
    return replace(spec, normalizer=NFC()) if preset == "qwen2" else spec


def _read(path: Path, pattern: str | None, special_tokens: Mapping[str, int]) -> Spec:
    data = json_file.read_bytes(path)
    config = configuration.read(path.parent) if path.name in MAIN_FILES else {}
    merges = merges_beside(path)
    if merges and not re.search(rb'"merges"\s*:\s*\[', data):
        if not merges.is_file():
            raise TokenizerFileError(f"{path} needs {merges.name} beside it")
        spec = bare_vocabularies.read_vocab_and_merges(data, path, merges, pattern, special_tokens, config)
    elif rank_files.looks_like_one(data):
        listed = {token.content: token.id for token in configuration.listed_tokens(config, path.parent)}
        spec = rank_files.read(data, path, pattern, {**listed, **special_tokens})
    elif data[:1] + data[2:3] == b"\n\n" and b"\x15" in data[:32]:
        raise TokenizerFileError(
            f"{path} looks like a SentencePiece model. Load the tokenizer.json that transformers makes of it"
        )
    else:
        spec = tokenizer_json.read(data, path)
        if pattern or special_tokens:
            raise UsageError(f"{path} stores its own pattern and special tokens; those options are for rank files")
    return configuration.apply(spec, config, path.parent) if config else spec
