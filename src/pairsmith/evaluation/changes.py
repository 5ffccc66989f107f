"""What `extend` or `prune` did to a tokenizer: its subject first, then whatever else moved."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from pairsmith.evaluation.figures import row_labels
from pairsmith.evaluation.findings import findings_of
from pairsmith.evaluation.languages import label, listed
from pairsmith.evaluation.report import Report
from pairsmith.evaluation.schema import NEGLIGIBLE, Amount, Change, Remark, Result, Row, Verdict
from pairsmith.evaluation.vocabulary import unknown_id
from pairsmith.tokenizer import Tokenizer

_SLIGHT = 0.01
"""A smaller gain makes no language the subject."""
_SHARE_OF_GAIN = 0.5
"""A subject gains at least this share of what the corpus, or the best language, gains; on a logarithmic scale."""
_SHARE_OF_LOSS = 0.1
"""Lost symbols may change by this share of the change in tokens without explaining it."""
_MOST_NAMED = 3


def amount_of(tok: Tokenizer, texts: list[str]) -> Amount:
    """Encoded as a corpus is."""
    batch = tok.encode_batch(texts, template=False, special="text", unknown="drop")
    id_ = unknown_id(tok.spec)
    unknown = 0 if id_ is None else int((batch.ids == id_).sum())
    return Amount(tokens=len(batch.ids), missing=batch.lost + unknown)


def as_change(report: Report, kind: Literal["extend", "prune"], corpus: tuple[Amount, Amount] | None) -> Report:
    """A report on a tokenizer before and after, judged as a change and not as a contest."""
    before, after = report.results
    subjects = _subjects(before, after, corpus) if kind == "extend" else []
    change = Change(kind=kind, subjects=subjects, corpus=corpus, findings=_findings(before, after, subjects))
    details = [*_measured(before, after, change), *_others(before, after, subjects)]
    return dataclasses.replace(report, verdict=Verdict(_headline(before, after, change), details), change=change)


def growth(before: Row | Amount, after: Row | Amount) -> float | None:
    """Tokens after over tokens before. None if so much more or less text is lost that the counts do not compare."""
    fewest = min(before.tokens, after.tokens)
    tolerated = max(NEGLIGIBLE * fewest, _SHARE_OF_LOSS * abs(after.tokens - before.tokens))
    if not fewest or abs(after.missing - before.missing) > tolerated:
        return None
    return after.tokens / before.tokens


def growths(before: Result, after: Result) -> dict[str, float | None]:
    """Of each row whose token count moved, from the greatest fall to the greatest rise."""
    moved = {
        name: growth(row, after.rows[name])
        for name, row in before.rows.items()
        if row.tokens != after.rows[name].tokens
    }
    return dict(sorted(moved.items(), key=lambda entry: entry[1] or math.inf))


def percent(ratio: float | None) -> str:
    """A growth for a table: "-71.4%"."""
    if ratio is None:
        return "loses text"
    return f"{ratio - 1:+.1%}" if abs(ratio - 1) >= 0.0005 else f"{ratio - 1:+.2%}"


def _subjects(before: Result, after: Result, corpus: tuple[Amount, Amount] | None) -> list[str]:
    """The rows that gain about as the corpus does. There are none if the suite has no text like it."""
    corpus_ratio = growth(*corpus) if corpus else None
    rescued = {
        name: row.missing_ratio - after.rows[name].missing_ratio
        for name, row in before.rows.items()
        if growth(row, after.rows[name]) is None and after.rows[name].missing < _SHARE_OF_GAIN * row.missing
    }
    if rescued and corpus_ratio is None:
        return _foremost(rescued)
    gains = {name: -math.log(ratio) for name, ratio in growths(before, after).items() if ratio and ratio < 1 - _SLIGHT}
    if corpus_ratio and max(gains.values(), default=0) < _SHARE_OF_GAIN * -math.log(corpus_ratio):
        return []
    return _foremost(gains)


def _foremost(gains: dict[str, float]) -> list[str]:
    ranked = sorted(gains, key=gains.__getitem__, reverse=True)
    return [name for name in ranked if gains[name] >= _SHARE_OF_GAIN * gains[ranked[0]]]


def _headline(before: Result, after: Result, change: Change) -> str:
    if change.subjects:
        fates = (f"{label(name)} {_fares(before.rows[name], after.rows[name])}" for name in change.subjects[:2])
        return f"{', and '.join(fates)}."
    if change.kind == "extend":
        size = f"With {after.vocab_size - before.vocab_size:,} tokens added"
    else:
        size = f"With {after.vocab_size:,} of {before.vocab_size:,} tokens left"
    if change.corpus:
        return f"{size}, the corpus {_fares(*change.corpus)}."
    if rises := _rises(before, after):
        return f"{size}, {label(rises[0])} pays most: it {_fares(before.rows[rises[0]], after.rows[rises[0]])}."
    return f"{size}, no language of the suite changes by much."


def _fares(before: Row | Amount, after: Row | Amount) -> str:
    """The predicate of a sentence."""
    if ratio := growth(before, after):
        return f"{_takes(ratio)} but still loses text" if after.lossy else _takes(ratio)
    if not after.lossy:
        return "no longer loses text"
    if after.missing < before.missing:
        return f"loses {1 - after.missing / before.missing:.1%} less text"
    return "loses more text" if after.missing > before.missing else "has no tokens"


def _takes(ratio: float) -> str:
    if ratio == 1:
        return "takes as many tokens as before"
    if ratio <= 1 / 2:
        return f"takes {1 / ratio:.1f} times fewer tokens"
    if ratio >= 2:
        return f"takes {ratio:.1f} times as many tokens"
    return f"takes {percent(ratio).lstrip('+-')} {'fewer' if ratio < 1 else 'more'} tokens"


def _measured(before: Result, after: Result, change: Change) -> Iterator[str]:
    for name in change.subjects[:_MOST_NAMED]:
        old, new = before.rows[name], after.rows[name]
        costs = (old.tokens_relative_to_english, new.tokens_relative_to_english)
        cost = ""
        if costs[0] != costs[1] and not before.misleads(name) and not after.misleads(name):
            cost = f", or from {costs[0]:.1f} to {costs[1]:.1f} times those of English"
        yield f"{label(name)} goes {_from_to(old, new)}{cost}."
    if more := change.subjects[_MOST_NAMED:]:
        yield f"There is a gain of that kind in {listed(more)} too."
    if change.subjects:
        yield f"The vocabulary grows from {before.vocab_size:,} tokens to {after.vocab_size:,}."
    if change.corpus:
        yield f"A sample of the corpus goes {_from_to(*change.corpus)}. Text from outside the corpus can do worse."
    if change.corpus and change.kind == "extend" and not change.subjects:
        yield "No language of the suite gains nearly as much, so measure on a suite of held-out text too."


def _from_to(before: Row | Amount, after: Row | Amount) -> str:
    if growth(before, after) is None:
        return f"from {before.missing:,} lost or unknown symbols to {after.missing:,}"
    return f"from {before.tokens:,} tokens to {after.tokens:,}"


def _rises(before: Result, after: Result) -> list[str]:
    """The greatest first."""
    return [name for name, ratio in reversed(growths(before, after).items()) if ratio and ratio > 1]


def _others(before: Result, after: Result, subjects: list[str]) -> Iterator[str]:
    moved = growths(before, after)
    english = before.suite.english if before.suite else None
    if losses := [name for name, row in before.rows.items() if after.rows[name].missing > row.missing]:
        yield f"More text is lost than before in {listed(losses)}."
    if english and english not in subjects and moved.get(english):
        yield f"{label(english)} {_fares(before.rows[english], after.rows[english])}."
    if rises := _rises(before, after):
        yield f"Tokens rise by up to {percent(moved[rises[0]]).lstrip('+')} in {listed(rises)}."
    if falls := [name for name, ratio in moved.items() if ratio and ratio < 1 and name not in subjects]:
        yield f"Tokens fall by up to {percent(moved[falls[0]]).lstrip('-')} in {listed(falls)}."
    if same := [name for name in row_labels([before]) if name not in moved and name not in subjects]:
        yield f"The count stays the same in {listed(same, 2)}."


def _findings(before: Result, after: Result, subjects: list[str]) -> list[Remark]:
    """Each kind of finding is made again, from just the subjects and the rows of which it is newly true."""
    findings = []
    for kind in dict.fromkeys(finding.kind for finding in after.findings or ()):
        old, new = ([found for found in result.findings or () if found.kind == kind] for result in (before, after))
        known = {name for finding in old for name in finding.languages}.difference(subjects)
        if rows := {name: after.rows[name] for finding in new for name in finding.languages if name not in known}:
            narrowed = findings_of(replace(after, per_language_evaluation=rows), keep_marks="extend --keep-marks")
            findings += [finding for finding in narrowed if finding.kind == kind]
        elif not old:
            findings += new
    return findings
