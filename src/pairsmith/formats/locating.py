"""From a file, a folder or a hub name to the file that holds the vocabulary."""

import difflib
import os
import re
from pathlib import Path, PurePosixPath

from pairsmith.errors import TokenizerFileError, UsageError, option, option_name
from pairsmith.output import StrPath

MAIN_FILES = ("tokenizer.json", "vocab.json", "encoder.json", "tiktoken.model", "tokenizer.model")
HUB_PREFIX = "hf://"
_MERGES_OF = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}
_HUB_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)/([A-Za-z0-9][\w.-]{0,95})", re.ASCII)
_FILE_ENDINGS = (".json", ".jsn", ".jso", ".jsonl", ".txt", ".model", ".tiktoken", ".bpe", ".gguf", ".gz", ".zip")
_USUAL_FOLDERS = "build checkpoint ckpt data dist home mnt model out output result run src tmp tok tokenizer work"


def locate(source: StrPath, revision: str | None = None, subfolder: str | None = None) -> Path:
    """The file that holds a tokenizer's vocabulary, downloaded if need be."""
    if not isinstance(source, str | os.PathLike):
        raise UsageError(f"a tokenizer is loaded from a path or a hub name, not from {type(source).__name__}")
    if not os.fspath(source):
        raise TokenizerFileError("the tokenizer's path is empty")
    if revision is not None and not (isinstance(revision, str) and revision):
        raise UsageError(f"{option_name('revision')} must name a branch, tag or commit, not {revision!r}")
    inner = _inner_folder(subfolder)
    path = Path(os.path.expanduser(source))
    if name := _hub_name(source, path):
        from pairsmith.folders import hub

        return _main_file(hub.download(name, revision, inner))
    if not os.path.exists(path):
        raise TokenizerFileError(
            f"{source}: no such file or folder. (A hub name has the form owner/model. If its owner is named like a "
            f"folder, write {HUB_PREFIX}owner/model.)"
        )
    if revision is not None:
        raise UsageError(
            f"{option('revision')} is for hub names, and {source} is a file or folder here. For the repository, "
            f"write {HUB_PREFIX}owner/model"
        )
    if inner and not os.path.isdir(path / inner):
        raise TokenizerFileError(f"{source} has no subfolder {inner!r}")
    if os.path.isdir(path):
        return _main_file(path / inner)
    return _partner(path, {merges: vocab for vocab, merges in _MERGES_OF.items()}) or path


def name_of(source: StrPath, revision: str | None = None, subfolder: str | None = None) -> str:
    """What reports and messages call a tokenizer."""
    name = str(Path(os.fspath(source).removeprefix(HUB_PREFIX), subfolder or ""))
    return f"{name}@{revision}" if revision else name


def _inner_folder(subfolder: object) -> str:
    if subfolder is None:
        return ""
    if isinstance(subfolder, str | os.PathLike):
        inner = PurePosixPath(subfolder)
        if not inner.is_absolute() and ".." not in inner.parts:
            return "/".join(inner.parts)
    raise UsageError(f"{option_name('subfolder')} must name a folder inside the model's, not {subfolder!r}")


def _main_file(folder: Path) -> Path:
    candidates = [*(folder / name for name in MAIN_FILES), *sorted(folder.glob("*.tiktoken"))]
    found = [file for file in candidates if os.path.lexists(file)]
    if not found:
        raise TokenizerFileError(f"{folder} holds no tokenizer.json, vocab.json with merges.txt, or rank file")
    if found[0].name not in MAIN_FILES and len(found) > 1:
        raise TokenizerFileError(f"{folder} holds {len(found)} rank files; name one, such as {found[0]}")
    return found[0]


def _hub_name(source: StrPath, path: Path) -> str | None:
    if not isinstance(source, str):
        return None
    if not source.startswith(HUB_PREFIX):
        return source if not os.path.exists(path) and _is_hub_name(source) else None
    name = source.removeprefix(HUB_PREFIX)
    if not _HUB_NAME.fullmatch(name):
        raise UsageError(
            f"{source} does not have the form {HUB_PREFIX}owner/model. A revision and a folder are given with "
            f"{option('revision')} and {option('subfolder')}"
        )
    return name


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
