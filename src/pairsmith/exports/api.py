"""`pairsmith.export`."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from pairsmith.errors import option, require_choice, warn
from pairsmith.exports import converter, fit, to_gguf, to_gpt2, to_tiktoken, verifying
from pairsmith.exports.fit import ExportError
from pairsmith.folders.writing import files_read_from
from pairsmith.formats import tiktoken as rank_files
from pairsmith.output import StrPath, claimed, local_path, write_files, writing
from pairsmith.own_files import FileKind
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
    converter_lines: str | None = None
    """For GGUF: what llama.cpp's convert_hf_to_gguf.py needs to take a model with this tokenizer."""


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
    kinds = _destination(to, output)
    paths = list(kinds)
    if target is not to_gguf:  # a GGUF file says by itself who wrote it
        with writing(paths[0]):
            target.require_no_foreign_files(paths[0])
    with claimed(kinds, force=force, inputs=files_read_from(tokenizer)) as claim:
        tok = as_tokenizer(tokenizer)
        tok.engine  # noqa: B018 (a tokenizer that cannot run says so here)
        try:
            fit.require_plain_model(tok.spec)
            draft = target.draft(tok.spec, paths[0].name)
            if draft.differences and not inexact:
                raise ExportError(f"{'; '.join(draft.differences)}. {option('inexact', True)} writes it all the same")
            verified = _verify(tok, target, draft, paths[0].name, inexact) if verify else 0
        except ExportError as error:
            raise ExportError(f"{target.RUNTIME} cannot give the ids of {tok.name}: {error}") from None
        claim.write({path: draft.files[path.name] for path in paths})
    if draft.differences:
        warn(f"{target.RUNTIME} will give other ids for some texts: {'; '.join(draft.differences)}")
    for note in draft.notes:
        warn(note)
    lines = converter.lines_for(tok, draft.pattern_name) if draft.pattern_name else None
    return Export(paths, target.RUNTIME, verified, draft.differences, lines)


def _destination(to: str, output: StrPath) -> dict[Path, FileKind]:
    """The files to write, the main one first."""
    path = local_path(output)
    if to == "gpt2":
        return {path / name: FileKind.TOKENIZER for name in to_gpt2.FILES}
    if os.path.isdir(path) or os.fspath(output).endswith(("/", os.sep)) or not path.name:
        path /= f"tokenizer.{to}"
    if to == "gguf":
        return {path: FileKind.GGUF}
    return {path: FileKind.RANKS, path.with_name(rank_files.settings_name(path.name)): FileKind.RANK_SETTINGS}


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
