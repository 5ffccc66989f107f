"""A corpus's counts of pieces, from its text and its tallies, on this machine or on a cluster."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.resources import Resources
from pairsmith.corpus.sources import is_tally
from pairsmith.counting import budget, sorted_counts, tally_file
from pairsmith.counting import cluster as cluster_counting
from pairsmith.counting.store import Store
from pairsmith.counting.tally_file import Sample, Splitting, Tally
from pairsmith.counting.threads import Excerpts, Method, count_text
from pairsmith.errors import CorpusError, UsageError, option, option_name
from pairsmith.native.table import Table
from pairsmith.spec.spec import Spec


@dataclass
class Counts:
    """How often each piece occurs."""

    groups: dict[str, Table] = field(default_factory=dict)
    """The one group "" unless counted by group."""
    totals: Totals = field(default_factory=Totals)
    excerpts: list[bytes] = field(default_factory=list)
    """About 2 MB from all over the corpus's text, for the report. An excerpt may end inside a character."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What else the report should say of the counting, as JSON."""


class Gathered(NamedTuple):
    store: Store
    totals: Totals
    excerpts: list[bytes]


def count_pieces(
    corpus: Corpus,
    spec: Spec,
    resources: Resources,
    *,
    sample_ratio: float = 1.0,
    seed: int = 0,
    by_group: bool = False,
    divide_as: Spec | None = None,
) -> Counts:
    """Exact, unless `resources.max_memory` is too little to train on all pieces; then the notes say what is missing."""
    text, tallies = text_and_tallies(corpus)
    method = Method(spec, sample_ratio, seed, by_group, text.size, divide_as)
    with gathered(text, tallies, method, resources) as (store, totals, excerpts):
        counts, least = Counts(totals=totals, excerpts=excerpts), 1
        if tallies:
            counts.notes["tallies"] = [_note(tally) for tally in tallies]
        if resources.memory:
            least, counts.notes["max_memory"] = budget.threshold(store, resources.memory)
        counts.groups = {group: store.take_table(group, least) for group in store.groups}
    return counts


def text_and_tallies(corpus: Corpus) -> tuple[Corpus, list[Tally]]:
    marks = [(source, is_tally(source)) for source in corpus.sources]
    text = dataclasses.replace(corpus, sources=[source for source, tally in marks if not tally])
    return text, [tally_file.read(source) for source, tally in marks if tally]


def sample_of(method: Method) -> Sample:
    return (float(method.sample_ratio), method.seed % 2**64) if method.sample_ratio < 1 else (1.0, 0)


@contextlib.contextmanager
def gathered(text: Corpus, tallies: list[Tally], method: Method, resources: Resources) -> Iterator[Gathered]:
    """Every count, with none left out. A tally that does not fit the method is refused before any text is read."""
    totals, excerpts = Totals(), Excerpts()
    with contextlib.closing(Store(spilling=resources.memory is not None)) as store:
        for tally in tallies:
            _require_fit(tally, method)
            totals.add(tally.footer.totals)
            for group, run in tally.runs():
                store.add_run((group or tally.source.group) if method.by_group else "", run)
        if sum(group.bytes for tally in tallies for group in tally.footer.groups) > sorted_counts.MAX_BYTES // 2:
            raise CorpusError("the tallies stand for more text than the limit of 2^59 bytes")
        if text.sources or text.texts is not None:
            count = cluster_counting.count_text if resources.distributed else count_text
            count(text, method, resources, store, totals, excerpts)
        yield Gathered(store, totals, excerpts.texts)


def _require_fit(tally: Tally, method: Method) -> None:
    if difference := tally.footer.splitting.difference(Splitting.of(method.spec)):
        raise CorpusError(
            f"{tally.name} was counted with another splitting: {difference}. Give `tally` and this command the same "
            f"preset, pattern, normalizers and special tokens; for `extend` and `prune`, give `tally` "
            f"{option('tokenizer')}"
        )
    if method.sample_ratio < 1 and tally.footer.samples != [sample_of(method)]:
        raise UsageError(
            f"{tally.name} is a tally, which has no documents to sample. "
            f"Give {option_name('sample_ratio')} and {option_name('seed')} to `tally`"
        )


def _note(tally: Tally) -> dict[str, Any]:
    samples = [{"sample_ratio": ratio, "seed": seed} for ratio, seed in tally.footer.samples if ratio < 1]
    return {"path": tally.name, **vars(tally.footer.totals), "samples": samples}
