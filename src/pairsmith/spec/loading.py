"""From a file, a folder or a hub name to a spec."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pairsmith.errors import TokenizerFileError, UsageError, require_choice
from pairsmith.output import StrPath
from pairsmith.spec import bare_vocabularies, json_file, patterns, tokenizer_json
from pairsmith.spec.components import NFC
from pairsmith.spec.model import Spec

_MAIN_FILES = ("tokenizer.json", "vocab.json", "encoder.json", "tiktoken.model", "tokenizer.model")
_MERGES_BESIDE = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}
_SIDE_FILES = ("tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja")
_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*")
_FILE_ENDINGS = (".json", ".txt", ".model", ".tiktoken", ".bpe", ".gguf")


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
    pattern = patterns.NAMED[preset] if preset else pattern and patterns.from_fancy_regex(pattern)
    path = locate(source)
    config = _read_config(path.parent) if path.name in _MAIN_FILES else {}
    if merges := _merges_beside(path):
        spec = bare_vocabularies.read_vocab_and_merges(path, merges, pattern, config)
    else:
        spec = _read_single_file(path, pattern, special_tokens or {})
    return replace(spec, config=spec.config | config, normalizer=NFC() if preset == "qwen2" else spec.normalizer)


def _read_single_file(path: Path, pattern: str | None, special_tokens: Mapping[str, int]) -> Spec:
    data = json_file.read_bytes(path)
    if b"{" not in data and bare_vocabularies.RANK_LINE.match(data):
        if pattern is None:
            raise UsageError(
                f"{path} is a tiktoken rank file, which stores no split pattern. Give --preset or --pattern"
            )
        return bare_vocabularies.read_ranks(data, path, pattern, special_tokens)
    if path.suffix == ".model" or (data[:1] + data[2:3] == b"\n\n" and b"\x15" in data[:32]):
        raise TokenizerFileError(
            f"{path} looks like a SentencePiece model. Load the tokenizer.json that transformers makes of it"
        )
    if pattern or special_tokens:
        raise UsageError(f"{path} stores its own pattern and special tokens; those options are for rank files")
    return tokenizer_json.read(data, path)


def _merges_beside(path: Path) -> Path | None:
    for ending, merges in _MERGES_BESIDE.items():
        if path.name.endswith(ending):
            beside = path.with_name(path.name.removesuffix(ending) + merges)
            if not beside.is_file():
                raise TokenizerFileError(f"{path} needs {beside.name} beside it")
            return beside
    return None


def locate(source: StrPath) -> Path:
    """The file that holds a tokenizer's vocabulary, downloaded if need be."""
    path = Path(source).expanduser()
    if os.path.isdir(path):
        candidates = [*(path / name for name in _MAIN_FILES), *sorted(path.glob("*.tiktoken"))]
        if found := next((file for file in candidates if file.is_file()), None):
            return found
        raise TokenizerFileError(f"{path} holds no tokenizer.json, vocab.json with merges.txt, or rank file")
    if os.path.exists(path):
        return path.with_name(path.name.replace("merges.txt", "vocab.json"))
    named = isinstance(source, str) and _HUB_NAME.fullmatch(source) and not source.lower().endswith(_FILE_ENDINGS)
    if not named or os.path.exists(path.parent):
        raise TokenizerFileError(f"{source}: no such file or folder. (A hub name has the form owner/model.)")
    return _download(str(source))


def _download(name: str) -> Path:
    from huggingface_hub import errors, hf_hub_download

    problems: list[Exception] = []

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file))
        except errors.EntryNotFoundError as error:
            problems.append(error)
            return None

    try:
        path = fetch("tokenizer.json") or (fetch("merges.txt") and fetch("vocab.json"))
        if path:
            for file in _SIDE_FILES:
                fetch(file)
            return path
    except (OSError, ValueError, errors.HfHubHTTPError) as error:
        problems.insert(0, error)
    reason = str(problems[0]).strip().splitlines()[0]
    raise TokenizerFileError(
        f"{name} is no file or folder, and the Hugging Face hub gave no tokenizer for it: {reason}"
    )


def _read_config(folder: Path) -> dict[str, Any]:
    config_path, roles_path, template_path = (folder / name for name in _SIDE_FILES)
    config = json_file.read_object(roles_path) if roles_path.is_file() else {}
    if config_path.is_file():
        stored = json_file.read_object(config_path)
        config |= {key: value for key, value in stored.items() if value is not None or key not in config}
    if template_path.is_file():
        try:
            config["chat_template"] = template_path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise TokenizerFileError(f"cannot read {template_path}: {error}") from error
    return config
