"""`pairsmith.export`."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from pairsmith.errors import OutputError, require_choice, warn
from pairsmith.exports import fit, to_gguf, to_gpt2, to_tiktoken, verifying
from pairsmith.exports.fit import ExportError
from pairsmith.output import StrPath, check_writable, write_files
from pairsmith.spec import rank_files
from pairsmith.tokenizer import Tokenizer, as_tokenizer

_TARGETS = {"tiktoken": to_tiktoken, "gguf": to_gguf, "gpt2": to_gpt2}


@dataclass(frozen=True)
class Export:
    files: list[Path]
    runtime: str
    verified_ids: int
    """How many ids the runtime gave just as the tokenizer does; 0 if it did not run, or gave others."""
    differences: list[str]
    """Empty unless `inexact` was asked for."""


def export(
    tokenizer: Tokenizer | StrPath,
    to: str,
    output: StrPath,
    *,
    verify: bool = False,
    inexact: bool = False,
    force: bool = False,
) -> Export:
    """Write a tokenizer for another runtime, or raise an error that says why that would give other ids.

    >>> pairsmith.export("out", "gguf", "out/vocabulary.gguf", verify=True).files
    [PosixPath('out/vocabulary.gguf')]

    `to` is "tiktoken" or "gguf", for which `output` is a file or an existing folder, or "gpt2", for a folder.
    `verify` first compares ids in the real runtime, if that is installed.
    `inexact` writes, with a warning, what gives other ids on some texts only.
    """
    require_choice("to", to, tuple(_TARGETS))
    target = _TARGETS[to]
    folder, names = _destination(to, output)
    _check_destination(target, [folder / name for name in names], force)
    tok = as_tokenizer(tokenizer)
    tok.engine  # noqa: B018 (a tokenizer that cannot run says so here)
    try:
        fit.require_plain_model(tok.spec)
        draft = target.draft(tok.spec, names[0])
        if draft.differences and not inexact:
            raise ExportError(f"{'; '.join(draft.differences)}. --inexact (inexact=True) writes it all the same")
        verified = _verify(tok, target, draft, names[0], inexact) if verify else 0
    except ExportError as error:
        raise ExportError(f"{target.RUNTIME} cannot give the ids of {tok.name}: {error}") from None
    write_files(folder, draft.files, force=force)
    if draft.differences:
        warn(f"{target.RUNTIME} will give other ids for some texts: {'; '.join(draft.differences)}")
    for note in draft.notes:
        warn(note)
    return Export([folder / name for name in names], target.RUNTIME, verified, draft.differences)


def _destination(to: str, output: StrPath) -> tuple[Path, list[str]]:
    path = Path(output)
    if to == "gpt2":
        return path, list(to_gpt2.FILES)
    if path.is_dir() or os.fspath(output).endswith(("/", os.sep)) or not path.name:
        path /= f"tokenizer.{to}"
    return path.parent, [path.name, rank_files.settings_name(path.name)] if to == "tiktoken" else [path.name]


def _check_destination(target: ModuleType, paths: list[Path], force: bool) -> None:
    check_writable(paths, force=force)
    for path in paths:
        if path.exists() and not (path.is_file() and (not path.stat().st_size or target.is_ours(path))):
            raise OutputError(f"{path} is not an earlier export, so --force does not replace it. Choose another place")
    if target is to_gpt2 and (full := paths[0].with_name("tokenizer.json")).exists():
        raise OutputError(f"{full} would be read in place of the exported files. Choose another folder")


def _verify(tok: Tokenizer, target: ModuleType, draft: fit.Draft, name: str, inexact: bool) -> int:
    texts = verifying.texts_for(tok)
    with tempfile.TemporaryDirectory() as scratch:
        write_files(scratch, draft.files, force=False)
        theirs = target.ids_in_runtime(Path(scratch, name), texts)
    if theirs is None:
        draft.notes.append(f"the export is not verified: {target.RUNTIME} is not installed")
        return 0
    ours = tok.encode_batch(texts, template=target is not to_tiktoken).tolist()
    if difference := verifying.first_difference(tok, ours, theirs):
        if not inexact:
            raise ExportError(f"{difference}. Nothing was written")
        draft.differences.append(difference)
        return 0
    return sum(map(len, ours))
