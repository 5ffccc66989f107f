"""An output folder: a tokenizer, and the files that describe it."""

from collections.abc import Iterable, Mapping

from pairsmith.output import StrPath
from pairsmith.tokenizer_folder import claimed_folder


def require_free(folder: StrPath, names: Iterable[str], *, force: bool) -> None:
    """Refuse now if a tokenizer and these files cannot be written."""
    with claimed_folder(folder, names, force=force):
        pass


def write_folder(folder: StrPath, files: Mapping[str, bytes], *, force: bool) -> None:
    with claimed_folder(folder, files, force=force, is_run=True) as place:
        place.write(files)
