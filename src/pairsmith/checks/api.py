"""`pairsmith.check`."""

import contextlib
import dataclasses
import warnings
from collections.abc import Mapping
from typing import Any

from pairsmith.checks import readers, repairs
from pairsmith.checks.examining import examine
from pairsmith.checks.options import CheckArguments
from pairsmith.checks.results import CheckReport, Repair
from pairsmith.errors import PairsmithWarning, UsageError, option
from pairsmith.folders.saved_configuration import as_saved, require_own_splitting
from pairsmith.folders.writing import claimed_folder
from pairsmith.formats import loading, locating, tokenizer_json
from pairsmith.models.faults import Finding
from pairsmith.options.calling import takes
from pairsmith.output import StrPath
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer


@takes(CheckArguments)
def check(options: CheckArguments) -> CheckReport:
    """Find what makes a tokenizer lose text or give wrong ids. A file too damaged for `load` can be checked too.

    >>> report = pairsmith.check("damaged.json", fix=True, output="repaired", names={1: "<s>"})
    >>> report.ok, [finding.code for finding in report.errors], report.repair.ok
    (False, ['rewritten-bytes', 'empty-tokens'], True)

    `fix` makes a repaired copy, `report.repair.tokenizer`, and saves it to `output` if that is given.
    """
    place = {"revision": options.revision, "subfolder": options.subfolder}
    reading = {"preset": options.preset, "pattern": options.pattern, "special_tokens": options.special_tokens}
    output, force = options.output, options.force
    with contextlib.nullcontext() if output is None else claimed_folder(output, force=force) as folder:
        spec, name, form = _read(options.tokenizer, place, reading)
        report = CheckReport(name, len(spec.tokens), *examine(spec, form))
        if not options.fix:
            return report
        codes = [finding.code for finding in report.findings]
        repair = _repair(spec, name, options.names or {}, options.declared_ids, codes)
        if folder:
            require_own_splitting(repair.tokenizer.spec, folder.path, force=force)
            folder.write(tokenizer_json.write(repair.tokenizer.spec))
    return dataclasses.replace(report, repair=repair)


def _read(
    tokenizer: Tokenizer | StrPath, place: dict[str, Any], reading: dict[str, Any]
) -> tuple[Spec, str, list[Finding]]:
    """The spec, its name, and what is wrong with the form of its file."""
    if isinstance(tokenizer, Tokenizer):
        for keyword in (keyword for keyword, value in (place | reading).items() if value):
            raise UsageError(f"{option(keyword)} says how to load a tokenizer, and this one is loaded already")
        return tokenizer.spec, tokenizer.name, []
    path = locating.locate(tokenizer, **place)
    with warnings.catch_warnings(action="ignore", category=PairsmithWarning):  # they become findings
        spec = loading.read_spec(path, **reading)
    return spec, locating.name_of(tokenizer, **place), list(readers.file_findings(path))


def _repair(spec: Spec, name: str, names: Mapping[int, str], declared_ids: bool, codes: list[str]) -> Repair:
    mended, changes = repairs.repaired(spec, names, declared_ids)
    if "file-form" in codes:
        changes.append("The copy is format 1.0 in plain UTF-8.")
    is_swapped = "transformers-swaps-pattern" in codes
    if is_swapped:
        changes.append("The copy's configuration names the class that runs the file as it is.")
    mended = as_saved(mended, exact=is_swapped)
    return Repair(Tokenizer(mended, name), changes, examine(mended, [])[0])
