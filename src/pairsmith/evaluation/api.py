"""`pairsmith.evaluate`."""

import difflib
import inspect
import math
import numbers
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Unpack

from pairsmith.corpus.corpus import Progress
from pairsmith.corpus.options import Reading, ReadOptions
from pairsmith.errors import UsageError, option, option_name
from pairsmith.evaluation import saved, verdicts
from pairsmith.evaluation.findings import findings_of
from pairsmith.evaluation.measuring import measure
from pairsmith.evaluation.report import Report
from pairsmith.evaluation.schema import Comparison, Result
from pairsmith.evaluation.suite_files import storable
from pairsmith.evaluation.suites import SuiteSource, read_suite
from pairsmith.output import StrPath
from pairsmith.tokenizer import Tokenizer, as_tokenizer

MAX_TOKENIZERS = 32

Source = Tokenizer | StrPath


def evaluate(
    tokenizers: Source | Iterable[Source] | Mapping[str, Source],
    suite: SuiteSource = None,
    *,
    baseline: Source | None = None,
    max_regression: float | None = None,
    parallel: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **reading: Unpack[Reading],
) -> Report:
    """Measure one tokenizer, or several side by side.

    >>> pairsmith.evaluate(tok).to_dict()["per_language_evaluation"]["hi"]["tokens_relative_to_english"]
    7.663
    >>> pairsmith.evaluate({"before": old, "after": new}, "flores/devtest").save("comparison")

    A tokenizer is a Tokenizer, anything that `load` takes, or the path of a saved report. A mapping names them.
    `suite` is a folder with a file for each language, a file of records with a group field, or a mapping from name
    to texts; `reading` says how to read files. Groups with as many texts as English are taken for its translations,
    unless `parallel` is false. With `baseline`, the report's `gate` says whether any language needs over
    `max_regression` percent (by default 0) more tokens than there. `seed` is that of the bootstrap intervals.
    An option that could have no effect is an error.
    """
    _require_valid(max_regression, parallel, seed, has_baseline=baseline is not None)
    sources = _listed(tokenizers)
    _require_room(len(sources))
    sources = sources if baseline is None else [(None, baseline), *sources]
    _require_reading_used(reading, suite)
    opened = [_open(source) for _, source in sources]
    live = [item for item in opened if isinstance(item, Tokenizer)]
    if not live:
        _require_nothing_to_measure(
            suite=suite is not None, parallel=not parallel, seed=seed != 0, threads=bool(threads)
        )
    if baseline is not None and isinstance(opened[0], Comparison):
        raise UsageError(f"{baseline} is a report on several tokenizers; a baseline is one")
    if len(opened) == 1 and isinstance(opened[0], Comparison) and sources[0][0] is None:
        return Report(opened[0].tokenizers, opened[0].verdict, opened[0].gate, change=opened[0].change)
    candidates = opened if baseline is None else opened[1:]
    _require_room(sum(len(item.tokenizers) if isinstance(item, Comparison) else 1 for item in candidates))

    measured = measure(live, read_suite(suite, parallel, **reading), seed, threads, progress) if live else []
    for result, _ in measured:
        result.findings = findings_of(result)
    results = _named(sources, opened, [result for result, _ in measured])
    details = {result.name: detail for result, detail in measured}
    gate = None if baseline is None else verdicts.gate_of(results[0], results[1:], float(max_regression or 0))
    verdict = verdicts.verdict_of(results, {name: detail.mean_chars_per_token for name, detail in details.items()})
    return Report(results, verdict, gate, details)


def _require_valid(max_regression: float | None, parallel: bool, seed: int, *, has_baseline: bool) -> None:
    if max_regression is not None and not has_baseline:
        raise UsageError(f"{option_name('max_regression')} needs {option_name('baseline')}")
    if max_regression is not None and not (isinstance(max_regression, numbers.Real) and 0 <= max_regression < math.inf):
        raise UsageError(f"{option_name('max_regression')} takes a percentage of 0 or more, not {max_regression!r}")
    if parallel not in (True, False):
        raise UsageError(f"parallel must be True or False, not {parallel!r}")
    if not isinstance(seed, numbers.Integral):
        raise UsageError(f"seed must be a whole number, not {seed!r}")


def _require_room(count: int) -> None:
    if not 0 < count <= MAX_TOKENIZERS:
        raise UsageError(f"give between 1 and {MAX_TOKENIZERS} tokenizers, not {count}")


def _require_reading_used(reading: Mapping[str, object], suite: SuiteSource) -> None:
    """Reading options are for a suite of files."""
    defaults = ReadOptions()
    for name, value in reading.items():
        if name not in Reading.__annotations__:
            known = [*inspect.signature(evaluate).parameters, *Reading.__annotations__]
            hint = "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(name, known, 1))
            raise UsageError(f"evaluate has no option {name!r}{hint}")
        if name == "lines" and not value and not reading.get("separator"):
            raise UsageError(f"each line of a suite's file is a text; {option('separator')} gives longer texts")
        if value != getattr(defaults, name) and not isinstance(suite, str | os.PathLike):
            instead = "the suite is a mapping" if suite is not None else f"there is no {option_name('suite')}"
            raise UsageError(f"{option_name(name)} says how to read a suite's files, and {instead}")


def _require_nothing_to_measure(**given: bool) -> None:
    for name in filter(given.get, given):
        spelled = option(name, False, flag="--not-parallel") if name == "parallel" else option_name(name)
        raise UsageError(f"a saved report is not measured again, so {spelled} would do nothing. Give its tokenizer")


def _listed(tokenizers: Source | Iterable[Source] | Mapping[str, Source]) -> list[tuple[str | None, Source]]:
    if isinstance(tokenizers, Mapping):
        return [(str(name), source) for name, source in tokenizers.items()]
    several = isinstance(tokenizers, Iterable) and not isinstance(tokenizers, str)
    return [(None, source) for source in (tokenizers if several else [tokenizers])]  # type: ignore[union-attr, misc]


def _open(source: Source) -> Tokenizer | Result | Comparison:
    if not isinstance(source, Tokenizer | str | os.PathLike):
        raise UsageError(f"expected a pairsmith Tokenizer or a path, not {type(source).__name__}")
    return (
        as_tokenizer(source)
        if isinstance(source, Tokenizer) or not saved.is_report(source)
        else saved.read_report(source)
    )


def _named(
    sources: list[tuple[str | None, Source]], opened: list[Tokenizer | Result | Comparison], measured: list[Result]
) -> list[Result]:
    """All results in the order given, each under a short name that no other has."""
    fresh = iter(measured)
    choices: list[tuple[Result, str, str]] = []
    for (given, source), item in zip(sources, opened, strict=True):
        path = source.name if isinstance(source, Tokenizer) else os.fspath(source)
        short, longer = _short_names(path)
        if isinstance(item, Comparison):
            for result in item.tokenizers:
                within = f"{given or short}/{result.name}"
                choices.append((result, within if given else result.name, within))
        elif isinstance(item, Result):
            stored = item.name if item.config is None else ""
            choices.append((item, given or stored or short, given or (short if stored else longer)))
        else:
            choices.append((next(fresh), given or short, given or longer))
    uses, taken = Counter(short for _, short, _ in choices), set()
    for result, short, longer in choices:
        name = storable(short if uses[short] == 1 else longer)
        numbered = (f"{name} ({number})" for number in range(2, len(choices) + 2))
        result.name = next(choice for choice in (name, *numbered) if choice not in taken)
        taken.add(result.name)
    return [result for result, _, _ in choices]


def _short_names(source: str) -> tuple[str, str]:
    """`runs/a/tokenizer.json` is "a", or else "runs/a". A report that is sent on shows no more of the path."""
    if not os.path.exists(source) and "@" in source:  # a hub name with a revision, which can have slashes
        repository, _, revision = source.partition("@")
        short, longer = _short_names(repository)
        return f"{short}@{revision}", f"{longer}@{revision}"
    path = Path(os.path.abspath(source) if os.path.exists(source) else source)
    if path.name in ("tokenizer.json", "vocab.json", "tokenizer.model", "report.json") and path.parent.name:
        path = path.parent
    short = path.name.removesuffix(".json").removesuffix(".tokenizer") or "tokenizer"
    return short, f"{path.parent.name}/{short}".lstrip("/")
