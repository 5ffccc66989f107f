"""Counting the pieces of text on this machine's threads, with seeded sampling and by group."""

import threading

from msgspec import Struct, field

from pairsmith.corpus import sampling
from pairsmith.corpus.blocks import Block
from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.resources import Resources
from pairsmith.counting import budget
from pairsmith.counting.counter import Counter
from pairsmith.counting.excerpts import Excerpts, excerpts_of
from pairsmith.counting.plan import UNGROUPED, CountingPlan
from pairsmith.counting.store import Store
from pairsmith.native.parallel import ordered_map
from pairsmith.native.table import Table
from pairsmith.native.texts import SurrogateFound

_EMPTY_COUNTER = 1 << 18
"""The bytes that a Counter takes besides its tables."""


class Gathered(Struct, frozen=True):
    """All that counting has found so far."""

    store: Store = field(default_factory=Store)
    totals: Totals = field(default_factory=Totals)
    excerpts: Excerpts = field(default_factory=Excerpts)


def count_on_threads(corpus: Corpus, plan: CountingPlan, resources: Resources, into: Gathered) -> None:
    """Each thread has a counter for each group. Under `max_memory` it hands them in when they grow too large."""
    threads, memory_of_a_thread = resources.threads, None
    if resources.memory:
        threads, memory_of_a_thread = budget.counting_share(resources.memory, resources.threads)
    counters_by_thread: dict[int, dict[str, Counter]] = {}

    def count_block(block: Block) -> list[bytes]:
        counters = counters_by_thread.setdefault(threading.get_ident(), {})
        excerpts = _count_block(block, plan, counters)
        if memory_of_a_thread and _memory_of(counters) > memory_of_a_thread:
            for group in list(counters):
                into.store.add_table(group, counters.pop(group).finish())
        return excerpts

    for excerpts in corpus.map(
        count_block,
        plan.divider,
        totals=into.totals,
        threads=threads,
        progress=resources.progress,
        stage="Counting",
        step=plan.step,
    ):
        into.excerpts.offer(excerpts)
    unfinished = [entry for counters in counters_by_thread.values() for entry in counters.items()]
    for group, table in ordered_map(_finish, unfinished, threads):
        into.store.add_table(group, table)


def _count_block(block: Block, plan: CountingPlan, counters: dict[str, Counter]) -> list[bytes]:
    """Add the block's sample to the counters, and return its excerpts."""
    texts_by_group = block.by_group() if plan.by_group else {UNGROUPED: block.texts}
    excerpts = []
    bytes_read = 0
    for group, texts in texts_by_group.items():
        chosen = sampling.sample(texts, plan.sample.ratio, plan.sample.seed, plan.divider) if plan.step else texts
        if group not in counters:
            counters[group] = Counter(plan.pipeline.splitter())
        try:
            counters[group].count(chosen)
        except SurrogateFound as found:  # it has an index among the chosen texts, and the caller needs one in the block
            broken = chosen[found.args[0]]
            index = next(index for index in range(len(block.texts)) if block.texts[index] == broken)
            raise SurrogateFound(index) from None
        bytes_read += chosen.bytes_read
        excerpts += excerpts_of(chosen, texts.length, plan.corpus_size)
    block.texts.bytes_read = bytes_read  # the corpus adds this to its totals
    return excerpts


def _memory_of(counters: dict[str, Counter]) -> int:
    return sum(counter.memory() + _EMPTY_COUNTER for counter in counters.values())


def _finish(entry: tuple[str, Counter]) -> tuple[str, Table]:
    group, counter = entry
    return group, counter.finish()
