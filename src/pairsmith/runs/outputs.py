"""An output folder: a tokenizer, and the files that describe it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pairsmith.output import StrPath, check_writable, write_files
from pairsmith.spec import tokenizer_json

# Each description, by a key that marks it as ours. A page goes with its JSON.
_DESCRIPTIONS = {
    "report.json": "per_language_evaluation",
    "evaluation.json": "per_language_evaluation",
    "sweep.json": "per_language_evaluation",
    "new_tokens.json": "old_ids",
    "id_map.json": "old_to_new",
}


def require_free(folder: StrPath, names: Iterable[str], *, force: bool) -> None:
    """Refuse now if a tokenizer and these files cannot be written."""
    check_writable((Path(folder, name) for name in (*tokenizer_json.FILES, *names)), force=force)


def write_folder(folder: StrPath, files: Mapping[str, bytes], *, force: bool) -> None:
    """Write a tokenizer's files. What we wrote about a tokenizer that they replace goes with it."""
    stale = []
    for name, key in _DESCRIPTIONS.items() if force else ():
        path = Path(folder, name)
        if name not in files and path.is_file() and f'"{key}"'.encode() in path.read_bytes():
            stale += [path, path.with_suffix(".html")] if key == "per_language_evaluation" else [path]
    write_files(folder, files, force=force)
    for path in stale:
        path.unlink(missing_ok=True)
