"""Writing a tokenizer into a folder, so that the folder never holds parts of two.

With `force`, all of the tokenizer that was there goes. What pairsmith did not write is moved to `.replaced/N/` in the
folder, never deleted. A model's own files, its config.json and its weights, are never touched.
"""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pairsmith import json_file
from pairsmith.errors import OutputError, option, warn
from pairsmith.folders import classes
from pairsmith.folders.side_files import MODEL_CONFIG
from pairsmith.output import Claim, StrPath, claimed, local_path, require_apart, writing
from pairsmith.own_files import SIDE_FILES, TOKENIZER_FILES, WHISPER_SPELLINGS, FileKind, head_of, kind_of_file

REPLACED = ".replaced"
DESCRIPTIONS = {
    **dict.fromkeys(("report.json", "evaluation.json", "sweep.json"), FileKind.REPORT),
    **dict.fromkeys(("report.html", "evaluation.html", "sweep.html"), FileKind.PAGE),
    **dict.fromkeys(("new_tokens.json", "id_map.json"), FileKind.ID_MAP),
}
"""What train, extend and prune write about a tokenizer."""
_EXPORTS = {
    "tokenizer.gguf": FileKind.GGUF,
    "tokenizer.tiktoken": FileKind.RANKS,
    "tokenizer.tiktoken.json": FileKind.RANK_SETTINGS,
}
_WEIGHTS = ("*.safetensors", "pytorch_model*.bin", "tf_model*.h5", "flax_model*.msgpack", "consolidated*.pth")
_VOCABULARY, _CONFIG = TOKENIZER_FILES


@dataclass(frozen=True)
class ClaimedFolder:
    """A claimed folder. `is_run`: train, extend or prune writes it, and so replaces the results of an earlier run."""

    path: Path
    claim: Claim
    is_run: bool
    new_ids: bool

    def refuse_inputs(self, inputs: Iterable[StrPath]) -> None:
        require_apart([*self.claim.kinds, *parts_in(self.path)], inputs)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write the files, by their names in the folder, in place of the tokenizer that is there."""
        paths = {self.path / name: content for name, content in files.items()}
        folders = [path.parent for path in paths if path.name == _VOCABULARY]
        warnings = []
        claim = Claim(_kinds_of(paths), self.claim.force)  # a tokenizer may bring files that were not known before
        with writing(self.path), claim.staging(paths):
            for folder in folders:
                _require_room(folder, self.claim.force)
            for folder in folders:
                model = _model_in(folder)
                if model and (self.new_ids or _ids_change(folder, paths[folder / _VOCABULARY])):
                    warnings.append(
                        f"the model in {folder} ({model.name}) stays as it is. If it was made for the old tokenizer, "
                        "it will not work with the new ids until it has embeddings and a configuration for them"
                    )
                warnings += self._clear(folder, paths)
        for warning in warnings:  # only now, since a caller may have turned warnings into errors
            warn(warning)

    def _clear(self, folder: Path, new: Mapping[Path, bytes]) -> list[str]:
        """Take the old tokenizer away, and return what the user should know of that."""
        parts = parts_in(folder)
        vocabulary = folder / _VOCABULARY
        changes = vocabulary.is_file() and vocabulary.read_bytes() != new[vocabulary]
        aside = []
        if not _is_ours(folder, parts, new):
            aside += parts
        if changes:
            aside += _files_of_kinds(folder, _EXPORTS)
        if changes or (parts and self.is_run):
            described = [*_files_of_kinds(folder, DESCRIPTIONS), *_sweep_folders(folder)]
            stale = [path for path in described if path not in new and path / _VOCABULARY not in new]
            if self.is_run:  # a run replaces the results of the last one
                _delete(stale)
            else:
                aside += stale
        if not aside:
            return []
        place = _move_aside(folder, aside)
        return [f"moved the files of the replaced tokenizer to {place}: {', '.join(path.name for path in aside)}"]


@contextlib.contextmanager
def claimed_folder(
    folder: StrPath,
    others: Iterable[str] = (),
    *,
    force: bool,
    inputs: Iterable[StrPath] = (),
    is_run: bool = False,
    new_ids: bool = False,
) -> Iterator[ClaimedFolder]:
    """Claim a folder for a tokenizer and for these other files, as `output.claimed` claims files.

    `new_ids`: the tokenizer's ids are about to be chosen, so no model can have been trained with them.
    """
    path = local_path(folder)
    paths = [path / name for name in dict.fromkeys((*TOKENIZER_FILES, *others))]
    with claimed(_kinds_of(paths), force=force, inputs=inputs) as claim:
        with writing(path):
            for place in (file.parent for file in paths if file.name == _VOCABULARY):
                _require_room(place, force)
                if new_ids:
                    _require_room_for_new_ids(place, force)
        yield ClaimedFolder(path, claim, is_run, new_ids)


def save_folder(folder: StrPath, files: Mapping[str, bytes], *, force: bool) -> None:
    """Claim a folder and write a tokenizer's files at once."""
    with claimed_folder(folder, files, force=force) as place:
        place.write(files)


def files_read_from(source: object) -> list[Path]:
    """The files of a tokenizer that is given as a path, for `inputs`. A loaded one has none."""
    if not isinstance(source, str | os.PathLike):
        return []
    path = Path(os.path.expanduser(source))
    return parts_in(path) if os.path.isdir(path) else [path]


def parts_in(folder: Path) -> list[Path]:
    """The files of the tokenizer that a folder holds."""
    names = [*TOKENIZER_FILES, *SIDE_FILES]
    if (folder / _CONFIG).exists() and not _has_our_layout(folder / _VOCABULARY):
        names.append("vocab.txt")  # on its own, a file of this name could be anything
    if kind_of_file(folder / WHISPER_SPELLINGS) is FileKind.TOKENIZER:
        names.append(WHISPER_SPELLINGS)
    return [folder / name for name in names if os.path.lexists(folder / name)]


def _kinds_of(paths: Iterable[Path]) -> dict[Path, FileKind]:
    return {path: DESCRIPTIONS.get(path.name, FileKind.TOKENIZER) for path in paths}


def _require_room(folder: Path, force: bool) -> None:
    if not force and (parts := parts_in(folder)):
        raise OutputError(
            f"{parts[0]} exists, and would be read as part of the new tokenizer. Choose another folder, or move "
            f"the old tokenizer's files aside with {option('force', True)}"
        )


def _require_room_for_new_ids(folder: Path, force: bool) -> None:
    model_type = _model_type_in(folder)
    if classes.overrides_class(model_type):
        raise OutputError(
            f"{folder / MODEL_CONFIG} makes transformers split text as for {model_type}, whichever tokenizer is "
            "beside it. Choose another folder"
        )
    if not force and (model := _model_in(folder)):
        raise OutputError(
            f"{folder} holds a model ({model.name}), which will not work with the new tokenizer's ids. Choose "
            f"another folder, or write there all the same with {option('force', True)}"
        )


def _model_in(folder: Path) -> Path | None:
    """A file that shows a model in the folder."""
    weights = [path for pattern in _WEIGHTS for path in sorted(folder.glob(pattern))]
    if weights:
        return weights[0]
    return folder / MODEL_CONFIG if _model_type_in(folder) else None


def _model_type_in(folder: Path) -> str:
    return str(json_file.object_or_empty(folder / MODEL_CONFIG).get("model_type") or "")


def _ids_change(folder: Path, new_vocabulary: bytes) -> bool:
    """Whether a token of the folder's tokenizer loses its id."""
    old = _vocabulary_in(folder)
    if not old:
        return False
    new = msgspec.json.decode(new_vocabulary)["model"]["vocab"]
    return any(new.get(token) != id_ for token, id_ in old.items())


def _is_ours(folder: Path, parts: list[Path], new: Mapping[Path, bytes]) -> bool:
    """Whether pairsmith wrote the folder's tokenizer, and the new one replaces every file of it."""
    complete = folder / _CONFIG in parts and all(path in new for path in parts)
    return complete and _has_our_layout(folder / _VOCABULARY)


def _has_our_layout(path: Path) -> bool:
    """`tokenizers` starts the file just as pairsmith does, but writes no line end after it."""
    if not path.is_file() or not head_of(path).startswith(b'{\n  "version": "1.0",\n  "truncation":'):
        return False
    ending = b"\n}\n"
    with path.open("rb") as file:
        file.seek(-len(ending), os.SEEK_END)
        return file.read() == ending


def _files_of_kinds(folder: Path, kinds: Mapping[str, FileKind]) -> list[Path]:
    return [folder / name for name, kind in kinds.items() if kind_of_file(folder / name) is kind]


def _sweep_folders(folder: Path) -> list[Path]:
    """The subfolders that are named by a size and hold nothing but a smaller version of the folder's tokenizer."""
    candidates = [path for path in sorted(folder.iterdir()) if _is_saved_under_a_size(path)]
    if not candidates:
        return []
    whole = _vocabulary_in(folder).items()
    return [path for path in candidates if (smaller := _vocabulary_in(path)) and smaller.items() <= whole]


def _is_saved_under_a_size(path: Path) -> bool:
    if not path.name.isdecimal() or not path.is_dir() or path.is_symlink():
        return False
    return sorted(os.listdir(path)) == sorted(TOKENIZER_FILES) and _has_our_layout(path / _VOCABULARY)


def _vocabulary_in(folder: Path) -> dict[str, int]:
    match json_file.object_or_empty(folder / _VOCABULARY):
        case {"model": {"vocab": dict(vocab)}}:
            return vocab
    return {}


def _delete(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir():
            _delete([path / name for name in TOKENIZER_FILES])
            path.rmdir()
        else:
            path.unlink()


def _move_aside(folder: Path, paths: list[Path]) -> Path:
    numbered = (folder / REPLACED / str(number) for number in itertools.count(1))
    place = next(path for path in numbered if not os.path.lexists(path))
    place.mkdir(parents=True)
    for path in paths:
        if path.is_symlink():  # a relative link, as in the hub's cache, would lead nowhere from there
            (place / path.name).symlink_to(path.resolve())
            path.unlink()
        else:
            path.rename(place / path.name)
    return place
