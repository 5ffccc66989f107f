"""`pairsmith.check`."""

import dataclasses
import warnings
from collections.abc import Mapping
from pathlib import Path

from pairsmith.checks import coverage, merges, numbering, readers, repairs, settings
from pairsmith.checks.findings import CheckReport, Finding, PatternPath, Repair
from pairsmith.errors import PairsmithWarning, TokenizerFileError, UsageError
from pairsmith.output import StrPath, check_writable
from pairsmith.spec import loading, locating, tokenizer_json
from pairsmith.spec.model import Spec
from pairsmith.tokenizer import Tokenizer

_SEVERITIES = ("error", "warning", "note")


def check(
    tokenizer: Tokenizer | StrPath,
    *,
    fix: bool = False,
    output: StrPath | None = None,
    names: Mapping[int, str] | None = None,
    declared_ids: bool = False,
    force: bool = False,
    preset: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> CheckReport:
    """Find what makes a tokenizer lose text or give wrong ids. A file too damaged for `load` can be checked too.

    >>> report = pairsmith.check("damaged.json", fix=True, output="repaired", names={1: "<s>"})
    >>> report.ok, [finding.code for finding in report.errors], report.repair.ok
    (False, ['rewritten-bytes', 'empty-tokens'], True)

    `fix` makes a repaired copy, `report.repair.tokenizer`, and saves it to `output` if that is given.
    `names` has the texts of tokens that lost theirs, by id; the others get placeholders.
    `declared_ids` gives added tokens the ids that the file declares, not those that readers give them.
    The last three options are as for `load`.
    """
    if not fix and (output is not None or names or declared_ids):
        raise UsageError("an output, names and declared ids are for a repair: add --fix (fix=True)")
    if output is not None:
        check_writable((Path(output, name) for name in tokenizer_json.FILES), force=force)
    if isinstance(tokenizer, Tokenizer):
        spec, name, form = tokenizer.spec, tokenizer.name, []
    else:
        path, name = locating.locate(tokenizer), str(tokenizer)
        with warnings.catch_warnings(action="ignore", category=PairsmithWarning):  # they become findings
            spec = loading.read_spec(path, preset=preset, pattern=pattern, special_tokens=special_tokens)
        form = list(readers.file_findings(path))
    report = CheckReport(name, len(spec.tokens), *_examine(spec, form))
    if not fix:
        return report
    repair = _repair(spec, name, names or {}, declared_ids, [finding.code for finding in report.findings])
    if output is not None:
        repair.tokenizer.save(output, force=force)
    return dataclasses.replace(report, repair=repair)


def _examine(spec: Spec, known: list[Finding]) -> tuple[list[Finding], list[PatternPath]]:
    runnable, broken = merges.without_broken_merges(spec)
    found = [*known, *merges.broken_findings(spec, broken)]
    found += [*coverage.findings(spec), *numbering.findings(spec), *settings.findings(spec)]
    paths: list[PatternPath] = []
    try:
        tokenizer = Tokenizer(runnable)
        pipeline = tokenizer.engine.pipeline
        tokenizer.decode(tokenizer.encode("a b", template=False, unknown="drop"))
        paths = readers.pattern_paths(spec, pipeline)
        found += [*merges.findings(runnable), *readers.pattern_findings(paths), *readers.swap_findings(spec, pipeline)]
    except TokenizerFileError as error:
        cause = str(error).removeprefix("tokenizer: ")
        found.append(
            Finding("error", "cannot-run", f"{cause}.", "Nothing can be encoded.", "Edit that part of the file.")
        )
    return sorted(found, key=lambda finding: _SEVERITIES.index(finding.severity)), paths


def _repair(spec: Spec, name: str, names: Mapping[int, str], declared_ids: bool, codes: list[str]) -> Repair:
    mended, changes = repairs.repaired(spec, names, declared_ids)
    if "file-form" in codes:
        changes.append("The copy is format 1.0 in plain UTF-8.")
    if "transformers-swaps-pattern" in codes:
        changes.append("The copy's configuration names the class that runs the file as it is.")
    mended = tokenizer_json.as_saved(mended)
    return Repair(Tokenizer(mended, name), changes, _examine(mended, [])[0])
