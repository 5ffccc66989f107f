"""The parallel text that steers fair training: the same lines in several languages."""

from collections.abc import Collection

from pairsmith.counting.counter import Counter, split_spans
from pairsmith.errors import CorpusError, option_name
from pairsmith.evaluation.languages import language_of
from pairsmith.native.count_table import CountTable
from pairsmith.native.texts import Texts
from pairsmith.splitting.pipeline import Pipeline

ParallelText = dict[str, list[str]]
"""The lines of each language."""

_MOST_LISTED = 6
_COUNTER_BYTES = 1 << 20


def read(folder: str) -> ParallelText:
    from pairsmith.evaluation.suites import read_suite  # most runs need none of the evaluation

    suite = read_suite(folder)
    if uneven := [name for name in suite.languages if name not in suite.parallel]:
        listed = [*suite.parallel[:1], *uneven[:_MOST_LISTED]]
        lines = ", ".join(f"{name} has {len(suite.groups[name]):,}" for name in listed)
        raise CorpusError(
            f"{folder}: {option_name('fair')} needs parallel text, the same lines in two or more languages, with files "
            f"named by language code; but {lines}"
        )
    return {name: suite.groups[name] for name in suite.parallel}


def named_like(groups: Collection[str], text: ParallelText) -> ParallelText:
    """The text under the groups' names. `hin_Deva` serves `hi`, if neither has a rival for that language."""
    renamed = {}
    for name, lines in text.items():
        matching_groups = _of_same_language(name, groups)
        if len(matching_groups) == 1 and len(_of_same_language(name, text)) == 1:
            renamed[matching_groups[0]] = lines
        else:
            renamed[name] = lines
    return renamed


def _of_same_language(name: str, others: Collection[str]) -> list[str]:
    language = language_of(name)
    return [other for other in others if language_of(other) == language] if language else []


def count_lines(lines: list[str], pipeline: Pipeline) -> CountTable:
    spans, pieces, splitter = CountTable(), CountTable(), pipeline.splitter()
    counter = Counter(splitter, spans, _COUNTER_BYTES)
    counter.count(Texts(lines))
    counter.finish()
    for part in spans.parts:
        split_spans(part, splitter, pieces)
    return pieces
