"""Judging: which tokenizer to ship, and whether one is worse than a baseline."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from pairsmith.errors import PairsmithError
from pairsmith.evaluation import statistics
from pairsmith.evaluation.languages import SAMPLES, label, listed
from pairsmith.evaluation.schema import Gate, Regression, Result, Row, Verdict
from pairsmith.evaluation.statistics import Floats

_TIE = 0.0005
"""A smaller gap would be printed as 0.0%."""


def same_texts(results: list[Result]) -> bool:
    fingerprints = {result.suite.fingerprint for result in results if result.suite}
    sizes = [{name: (row.chars, row.bytes, row.words) for name, row in result.rows.items()} for result in results]
    return len(fingerprints) <= 1 and all(size == sizes[0] for size in sizes)


def languages_of(result: Result) -> list[str]:
    samples = result.suite.samples if result.suite else SAMPLES
    return [name for name in result.rows if name not in samples] or list(result.rows)


def loses_text(result: Result) -> bool:
    return any(row.lossy for row in result.rows.values())


def altered_languages(result: Result) -> list[str]:
    return [name for name in languages_of(result) if result.rows[name].altered]


def verdict_of(results: list[Result], draws: dict[str, Floats]) -> Verdict:
    """`draws` has the resamples of mean characters per token, for the tokenizers that were at hand."""
    if len(results) == 1:
        return _alone(results[0])
    if not same_texts(results):
        advice = "Evaluate the tokenizers themselves, or reports that were made on one suite."
        return Verdict("These reports were measured on different texts, so they cannot be ranked.", [advice])
    whole = sorted((result for result in results if not loses_text(result)), key=_log_tokens)
    # Those that change the text are ranked only if all do.
    ranked = [result for result in whole if not altered_languages(result)] or whole
    details = [
        f"{result.name} is out of the running: it loses text in {listed(_lossy(result))}."
        for result in results
        if loses_text(result)
    ]
    details += [_outrun(result, ranked[0]) for result in whole if altered_languages(result) and result not in ranked]
    if not ranked:
        return Verdict("Every one of these tokenizers loses text.", details)
    if len(ranked) == 1:
        merit = "has tokens for all the text" if altered_languages(ranked[0]) else "keeps all the text"
        return Verdict(f"{ranked[0].name} is the only one that {merit}.", [*_inexact(ranked), *details], ranked[0].name)
    verdict = _lead(ranked[0], ranked[1], draws)
    verdict.details += [*_wins(ranked), *_fairest(ranked), *_inexact(ranked), *details]
    return verdict


def _outrun(result: Result, best: Result) -> str:
    text = f"{result.name} is out of the running: it changes the text in {listed(altered_languages(result))}"
    saving = _saving(result, best)
    return f"{text}, and needs {saving:.1%} fewer tokens than {best.name}." if saving >= _TIE else f"{text}."


def _saving(result: Result, other: Result) -> float:
    return 1 - math.exp(_log_tokens(result) - _log_tokens(other))


def _lossy(result: Result) -> list[str]:
    names = [name for name, row in result.rows.items() if row.missing or not row.tokens]
    return sorted(names, key=lambda name: -result.rows[name].missing_ratio)


def _log_tokens(result: Result) -> float:
    names = languages_of(result)
    return sum(math.log(result.rows[name].tokens) for name in names) / len(names)


def _scope(result: Result) -> str:
    names = languages_of(result)
    unit = "languages" if not result.suite or result.suite.english else "groups"
    return f"on {label(names[0])}" if len(names) == 1 else f"averaged over {len(names)} {unit}"


def _lead(best: Result, second: Result, draws: dict[str, Floats]) -> Verdict:
    saving = _saving(best, second)
    bounds = None
    if best.name in draws and second.name in draws and best.overall and best.overall.intervals:
        bounds = statistics.interval(1 - draws[second.name] / draws[best.name])
    spread = f" (95% interval {bounds[0]:.1%} to {bounds[1]:.1%})" if bounds else ""
    details = [
        f"The gap is {saving:.1%}{spread}, {_scope(best)}; {best.name} has {best.vocab_size:,} tokens in its "
        f"vocabulary and {second.name} has {second.vocab_size:,}."
    ]
    if saving < _TIE or (bounds and bounds[0] <= 0):
        return Verdict(f"{best.name} and {second.name} are too close to call on this text.", details)
    return Verdict(f"{best.name} needs the fewest tokens: {saving:.1%} fewer than {second.name}.", details, best.name)


def _wins(ranked: list[Result]) -> Iterator[str]:
    wins: dict[str, list[str]] = {}
    for name in ranked[0].rows:
        first, second = sorted(ranked, key=lambda result: result.rows[name].tokens)[:2]
        if first.rows[name].tokens < second.rows[name].tokens:
            wins.setdefault(first.name, []).append(name)
    english = ranked[0].suite.english if ranked[0].suite else None
    for result in ranked:
        if len(ranked[0].rows) > 1 and (names := wins.get(result.name)):
            names.sort(key=lambda name: name != english)
            yield f"{result.name} is shortest in {len(names)} of {len(result.rows)}: {listed(names, 6)}."


def _fairest(ranked: list[Result]) -> Iterator[str]:
    ginis = [(result.overall.gini, result) for result in ranked if result.overall and result.overall.gini is not None]
    if ginis:
        gini, fairest = min(ginis, key=lambda pair: pair[0])
        if sum(other == gini for other, _ in ginis) == 1:
            yield f"{fairest.name} is the most even across languages, with a Gini coefficient of {gini:.3f}."


def _inexact(ranked: list[Result]) -> Iterator[str]:
    for result in ranked:
        if names := [name for name, row in result.rows.items() if row.round_trips is False]:
            yield f"{result.name} does not give back the exact text in {listed(names)}, which can save it tokens."


def worst_language(result: Result) -> tuple[str, float] | None:
    """With its tokens relative to English."""
    name = result.overall.worst_language if result.overall else None
    cost = result.rows[name].tokens_relative_to_english if name in result.rows else None
    return (name, cost) if name and cost else None


def _alone(result: Result) -> Verdict:
    rates = {name: result.rows[name].chars_per_token or 0 for name in languages_of(result)}
    low, high = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
    span = f"A token holds {rates[high]:.1f} characters of {label(high)}"
    span += "." if low == high else f" and {rates[low]:.1f} of {label(low)}."
    details = []
    if all(row.round_trips for row in result.rows.values()):
        details.append("Every text decodes back exactly.")
    if loses_text(result):
        return Verdict(f"This tokenizer loses text in {listed(_lossy(result))}.", details)
    if altered := altered_languages(result):
        details.append(f"It changes the text in {listed(altered)}, which can save it tokens.")
    if (worst := worst_language(result)) and worst[1] > 1:
        return Verdict(
            f"{label(worst[0])} fares worst, at {worst[1]:.1f} times the tokens of English.", [span, *details]
        )
    return Verdict(span, details)


def gate_of(baseline: Result, candidates: list[Result], max_regression: float) -> Gate:
    if not same_texts([baseline, *candidates]):
        raise PairsmithError(
            f"the baseline {baseline.name} and the others were measured on different texts. Give the baseline as a "
            "tokenizer, or as a report that was made on the same suite"
        )
    regressions = [
        regression
        for result in candidates
        for name, row in result.rows.items()
        if (regression := _regression(result.name, name, baseline.rows[name], row, max_regression))
    ]
    return Gate(baseline=baseline.name, max_regression=max_regression, passed=not regressions, regressions=regressions)


def _regression(tokenizer: str, name: str, before: Row, after: Row, limit: float) -> Regression | None:
    """Dropping text lowers a token count, so that fails too."""
    percent = round(100 * (after.tokens - before.tokens) / before.tokens, 3) if before.tokens else None
    if before.removed_chars is None:  # a report from before these were counted
        after = replace(after, removed_chars=None, altered_chars=None)
    if after.missing > before.missing:
        problem = f"{after.missing:,} symbols are lost or unknown, against {before.missing:,}"
    elif before.round_trips and after.round_trips is False:
        problem = "the text no longer decodes back exactly"
    elif (after.altered_chars or 0) > (before.altered_chars or 0):
        problem = f"{after.altered_chars:,} characters are changed, against {before.altered_chars or 0:,}"
    elif before.tokens and 100 * (after.tokens - before.tokens) > limit * before.tokens:
        problem = f"{percent:.2f}% more tokens, {after.tokens:,} against {before.tokens:,}"
    else:
        return None
    return Regression(tokenizer, name, percent, f"{tokenizer}, {label(name)}: {problem}")
