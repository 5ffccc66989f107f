"""From a file, a folder or a hub name to the file that holds the vocabulary."""

import difflib
import os
import re
from pathlib import Path

from pairsmith.errors import TokenizerFileError
from pairsmith.output import StrPath
from pairsmith.spec import configuration

MAIN_FILES = ("tokenizer.json", "vocab.json", "encoder.json", "tiktoken.model", "tokenizer.model")
_MERGES_OF = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}
_HUB_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)/([A-Za-z0-9][\w.-]{0,95})", re.ASCII)
_FILE_ENDINGS = (".json", ".jsn", ".jso", ".jsonl", ".txt", ".model", ".tiktoken", ".bpe", ".gguf", ".gz", ".zip")
_USUAL_FOLDERS = "build checkpoint ckpt data dist home mnt model out output result run src tmp tok tokenizer work"


def locate(source: StrPath) -> Path:
    """The file that holds a tokenizer's vocabulary, downloaded if need be."""
    if not os.fspath(source):
        raise TokenizerFileError("the tokenizer's path is empty")
    path = Path(os.path.expanduser(source))
    if os.path.isdir(path):
        candidates = [*(path / name for name in MAIN_FILES), *sorted(path.glob("*.tiktoken"))]
        found = [file for file in candidates if os.path.lexists(file)]
        if not found:
            raise TokenizerFileError(f"{path} holds no tokenizer.json, vocab.json with merges.txt, or rank file")
        if found[0].name not in MAIN_FILES and len(found) > 1:
            raise TokenizerFileError(f"{path} holds {len(found)} rank files; name one, such as {found[0]}")
        return found[0]
    if os.path.exists(path):
        return _partner(path, {merges: vocab for vocab, merges in _MERGES_OF.items()}) or path
    if not isinstance(source, str) or not _is_hub_name(source):
        raise TokenizerFileError(
            f"{source}: no such file or folder. (A hub name has the form owner/model, and its owner is not "
            "named like a folder here.)"
        )
    return _download(source)


def merges_beside(path: Path) -> Path | None:
    """Where the merges would be, if the file is named as a bare vocabulary is."""
    return _partner(path, _MERGES_OF)


def _partner(path: Path, endings: dict[str, str]) -> Path | None:
    ending = next((ending for ending in endings if path.name.endswith(ending)), None)
    return path.with_name(path.name.removesuffix(ending) + endings[ending]) if ending else None


def _is_hub_name(source: str) -> bool:
    """A mistyped path must not fetch a stranger's tokenizer, nor tell the hub what the user's folders are called."""
    name = _HUB_NAME.fullmatch(source)
    if not name or source.lower().endswith(_FILE_ENDINGS) or os.path.exists(name[1]):
        return False
    owner = name[1].lower()
    similar = [entry.parent.name.lower() for entry in Path().glob(f"*/{name[2]}")]
    usual = owner.rstrip("0123456789").removesuffix("s") in _USUAL_FOLDERS.split()
    return not usual and not difflib.get_close_matches(owner, similar, cutoff=0.75)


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
            for file in (*configuration.FILES, *(["added_tokens.json"] if path.name == "vocab.json" else [])):
                fetch(file)
            return path
    except (OSError, ValueError, errors.HfHubHTTPError) as error:
        problems.insert(0, error)
    reason = str(problems[0]).strip().partition("\n")[0]
    raise TokenizerFileError(
        f"{name} is no file or folder, and the Hugging Face hub gave no tokenizer for it: {reason}"
    )
