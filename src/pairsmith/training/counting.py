"""Counting a corpus's pieces on threads, with seeded sampling and by group."""

import threading
from dataclasses import dataclass, field
from typing import Any

from pairsmith.corpus import blocks
from pairsmith.corpus.blocks import Block
from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.resources import Resources
from pairsmith.native.parallel import ordered_map
from pairsmith.native.table import Table
from pairsmith.native.texts import SurrogateFound, Texts
from pairsmith.spec.model import Spec
from pairsmith.splitting.pipeline import Pipeline
from pairsmith.training.counter import Counter

SAMPLED_BLOCK = 1 << 17
"""A document longer than this is sampled in blocks of about this size."""
_EXCERPT_BYTES = 1 << 21


@dataclass
class Counts:
    """How often each piece occurs. Counts of parts of a corpus add up."""

    groups: dict[str, Table] = field(default_factory=dict)
    """The one group "" unless counted by group."""
    totals: Totals = field(default_factory=Totals)
    excerpts: list[bytes] = field(default_factory=list)
    """About 2 MB from all over the corpus, for the report. An excerpt may end inside a character."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What else the report should say of the counting, as JSON."""

    def add_table(self, group: str, table: Table) -> None:
        """Takes the table over."""
        if present := self.groups.get(group):
            smaller, table = sorted((present, table), key=len)
            table.absorb(smaller)
        self.groups[group] = table


def count_pieces(
    corpus: Corpus,
    spec: Spec,
    resources: Resources,
    *,
    sample_ratio: float = 1.0,
    seed: int = 0,
    by_group: bool = False,
) -> Counts:
    threads, progress = resources.threads, resources.progress
    counters: dict[tuple[int, str], Counter] = {}
    size = corpus.size
    sampling = sample_ratio < 1
    pipeline = Pipeline(spec)
    divider = pipeline.divider

    def work(block: Block) -> list[bytes]:
        excerpts, used = [], 0
        for group, texts in (block.by_group() if by_group else {"": block.texts}).items():
            chosen = _sample(texts, sample_ratio, seed, divider) if sampling else texts
            key = threading.get_ident(), group
            if key not in counters:
                counters[key] = Counter(pipeline.splitter())
            try:
                counters[key].count(chosen)
            except SurrogateFound as found:
                broken = chosen[found.args[0]]
                raise SurrogateFound(next(i for i in range(len(block.texts)) if block.texts[i] == broken)) from None
            used += chosen.bytes_read
            excerpts += _excerpts(chosen, texts.length * _EXCERPT_BYTES // (size or _EXCERPT_BYTES * 4))
        block.texts.bytes_read = used
        return excerpts

    counts = Counts()
    stride = kept = 0
    step = SAMPLED_BLOCK if sampling else None
    results = corpus.map(
        work, divider, totals=counts.totals, threads=threads, progress=progress, stage="Counting", step=step
    )
    for number, excerpts in enumerate(results):
        if number % 2**stride == 0:
            counts.excerpts += excerpts
            kept += sum(map(len, excerpts))
        if kept > 2 * _EXCERPT_BYTES:  # the corpus is larger than its files let on
            counts.excerpts, stride = counts.excerpts[::2], stride + 1
            kept = sum(map(len, counts.excerpts))
    groups = [group for _, group in counters]
    for group, table in zip(groups, ordered_map(Counter.finish, counters.values(), threads), strict=True):
        counts.add_table(group, table)
    counts.groups = dict(sorted(counts.groups.items()))
    return counts


def _sample(texts: Texts, ratio: float, seed: int, divide: blocks.Divide) -> Texts:
    """A text's own content decides, so the sample is the same however the documents are ordered or stored."""
    seed %= 2**64
    picked, long = texts.draw(seed, ratio, SAMPLED_BLOCK)
    chosen = texts.select(picked)
    for index in long:
        text, parts = texts[index], Texts()
        for start, end in blocks.parts(text, divide, SAMPLED_BLOCK):
            parts.append(text[start:end], start > 0 or texts.is_continued(index))
        for part in parts.draw(seed, ratio, len(text))[0]:
            chosen.append(parts[part], parts.is_continued(part))
    return chosen


def _excerpts(texts: Texts, budget: int) -> list[bytes]:
    excerpts = []
    for index in range(min(len(texts), 2000)):
        if budget <= 0:
            break
        excerpts.append(texts.head(index, budget))
        budget -= len(excerpts[-1])
    return excerpts
