"""`pairsmith.export`."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from pairsmith.errors import OutputError, option, warn
from pairsmith.exports import verifying
from pairsmith.exports.options import ExportArguments
from pairsmith.formats import table
from pairsmith.formats.interface import Converted, Exporter, ExportError
from pairsmith.formats.saving import files_read_from, parts_in
from pairsmith.options.calling import takes
from pairsmith.output import StrPath, claimed, local_path, writing
from pairsmith.own_files import SIDE_FILES, TOKENIZER_FILES
from pairsmith.spec.numbering import wrong_template_tokens
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer, as_tokenizer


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


@takes(ExportArguments)
def export(options: ExportArguments) -> Export:
    """Write a tokenizer for another runtime, or raise an error that says why that would give other ids.

    >>> [file.name for file in pairsmith.export(tok, "tiktoken", "gpt2.tiktoken").files]
    ['gpt2.tiktoken', 'gpt2.tiktoken.json']
    """
    tokenizer, to, output = options.tokenizer, options.to, options.output
    exporter = table.TARGETS[to].exporter
    place = _place(output, exporter)
    with writing(place):
        kinds = exporter.files_at(place)
        if exporter.FILE_NAME:
            _refuse_second_tokenizer(place)
    paths = list(kinds)
    with claimed(kinds, force=options.force, inputs=files_read_from(tokenizer)) as claim:
        tok = as_tokenizer(tokenizer)
        tok.engine  # noqa: B018 (a tokenizer that cannot run says so here)
        try:
            converted = _convert(tok, exporter, paths[0].name, options.inexact)
            verified_ids = _verify(tok, exporter, converted, paths[0].name, options.inexact) if options.verify else 0
        except ExportError as error:
            raise ExportError(f"{exporter.RUNTIME} cannot give the ids of {tok.name}: {error}") from None
        claim.write({path: converted.files[path.name] for path in paths})
    if converted.differences:
        warn(f"{exporter.RUNTIME} will give other ids for some texts: {'; '.join(converted.differences)}")
    for note in converted.notes:
        warn(note)
    return Export(paths, exporter.RUNTIME, verified_ids, converted.differences, converted.converter_lines)


def _place(output: StrPath, exporter: Exporter) -> Path:
    """Where a format of one file is given a folder, the file is named after the format."""
    path = local_path(output)
    names_a_folder = os.path.isdir(path) or os.fspath(output).endswith(("/", os.sep)) or not path.name
    return path / exporter.FILE_NAME if names_a_folder else path


def _refuse_second_tokenizer(file: Path) -> None:
    """Under a name such as tokenizer.model, an export would be read as a part of the tokenizer that lies beside it."""
    if file.name not in (*TOKENIZER_FILES, *SIDE_FILES):
        return
    if others := [part for part in parts_in(file.parent) if part != file]:
        raise OutputError(
            f"{file} would be read as a part of the tokenizer that is there ({others[0].name}). Choose another "
            f"folder, or another name, such as exported{file.suffix}"
        )


def _convert(tok: Tokenizer, exporter: Exporter, name: str, inexact: bool) -> Converted:
    _require_sound_ids(tok.spec)
    converted = exporter.convert(tok.spec, name, functools.partial(tok.encode, unknown="drop"))
    if converted.differences and not inexact:
        raise ExportError(f"{'; '.join(converted.differences)}. {option('inexact', True)} writes it all the same")
    return converted


def _require_sound_ids(spec: Spec) -> None:
    if spec.shadowed or any(spec.tokens[id_] != text for text, id_ in spec.ids.items()):
        raise ExportError("the tokenizer lists an id or a text twice. See `pairsmith check`")
    if wrong_template_tokens(spec):
        raise ExportError("the tokenizer's template has wrong ids. See `pairsmith check`")


def _verify(tok: Tokenizer, exporter: Exporter, converted: Converted, name: str, inexact: bool) -> int:
    """How many ids the runtime confirms. What keeps it from confirming any is added to `converted`."""
    comparison = verifying.compare(tok, exporter, converted.files, name)
    if comparison is None:
        converted.notes.append(f"the export is not verified: {exporter.RUNTIME} is not installed")
        return 0
    if comparison.difference is None:
        return comparison.id_count
    if not inexact:
        raise ExportError(f"{comparison.difference}. Nothing was written")
    converted.differences.append(comparison.difference)
    return 0
