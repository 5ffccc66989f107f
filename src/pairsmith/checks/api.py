"""`pairsmith.check`."""

import contextlib
import warnings

from pairsmith.checks import file_form, repairs
from pairsmith.checks.examining import examine
from pairsmith.checks.options import CheckArguments
from pairsmith.checks.results import CheckReport, Repair
from pairsmith.errors import PairsmithWarning, UsageError, option
from pairsmith.folders.saved_configuration import as_saved, require_own_splitting
from pairsmith.formats import loading, locating, tokenizer_json
from pairsmith.formats.options import LoadOptions
from pairsmith.formats.saving import claimed_folder
from pairsmith.models.faults import Finding
from pairsmith.options.calling import takes
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer, require_tokenizer_or_path


@takes(CheckArguments)
def check(options: CheckArguments) -> CheckReport:
    """Find what makes a tokenizer lose text or give wrong ids. A file too damaged for `load` can be checked too.

    >>> pairsmith.check(tok).findings
    []
    >>> narrow = pairsmith.train(texts=["only these letters"], vocab_size=20, alphabet="seen")
    >>> report = pairsmith.check(narrow, fix=True, output="repaired")
    >>> report.ok, [finding.code for finding in report.errors], report.repair.ok
    (False, ['missing-bytes'], True)

    `fix` makes a repaired copy, `report.repair.tokenizer`, and saves it to `output` if that is given.
    """
    output, force = options.output, options.force
    # The folder is claimed first, so that a name that is taken stops the work before it starts.
    with contextlib.nullcontext() if output is None else claimed_folder(output, force=force) as folder:
        spec, name, about_the_file = _read(options)
        findings, patterns = examine(spec, about_the_file)
        repair = _repair(spec, name, findings, options) if options.fix else None
        if repair and folder:
            require_own_splitting(repair.tokenizer.spec, folder.path, force=force)
            folder.write(tokenizer_json.write(repair.tokenizer.spec))
    return CheckReport(name, len(spec.tokens), findings, patterns, repair)


def _read(options: CheckArguments) -> tuple[Spec, str, list[Finding]]:
    """The spec, its name, and what is wrong with the form of its file."""
    source = options.tokenizer
    require_tokenizer_or_path(source)
    if isinstance(source, Tokenizer):
        for keyword in LoadOptions.declarations:
            if getattr(options, keyword):
                raise UsageError(f"{option(keyword)} says how to load a tokenizer, and this one is loaded already")
        return source.spec, source.name, []
    path = locating.locate(source, options.revision, options.subfolder)
    with warnings.catch_warnings(action="ignore", category=PairsmithWarning):  # they become findings
        spec = loading.read_spec(
            path, preset=options.preset, pattern=options.pattern, special_tokens=options.special_tokens
        )
    return spec, locating.name_of(source, options.revision, options.subfolder), list(file_form.findings(path))


def _repair(spec: Spec, name: str, findings: list[Finding], options: CheckArguments) -> Repair:
    mended, changes = repairs.repaired(spec, options.names or {}, options.declared_ids)
    codes = {finding.code for finding in findings}
    if "file-form" in codes:
        changes.append("The copy is format 1.0 in plain UTF-8.")
    is_swapped = "transformers-swaps-pattern" in codes
    if is_swapped:
        changes.append("The copy's configuration names the class that runs the file as it is.")
    mended = as_saved(mended, exact=is_swapped)
    remaining, _ = examine(mended, [])
    return Repair(Tokenizer(mended, name), changes, remaining)
