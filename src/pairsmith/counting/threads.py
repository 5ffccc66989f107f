"""Counting the pieces of text on this machine's threads, with seeded sampling and by group."""

import threading
from dataclasses import dataclass
from functools import cached_property

from pairsmith.corpus import blocks, sampling
from pairsmith.corpus.blocks import Block
from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.resources import Resources
from pairsmith.counting import budget
from pairsmith.counting.counter import Counter
from pairsmith.counting.store import Store
from pairsmith.native.parallel import ordered_map
from pairsmith.native.texts import SurrogateFound, Texts
from pairsmith.spec.spec import Spec
from pairsmith.splitting.pipeline import Pipeline

_EXCERPT_BYTES = 1 << 21
_EMPTY_COUNTER = 1 << 18
"""The bytes that a Counter takes besides its tables."""


@dataclass(frozen=True)
class Method:
    """How to count."""

    spec: Spec
    sample_ratio: float
    seed: int
    by_group: bool
    size: int | None
    """Of the whole corpus, which decides how much of each block becomes an excerpt."""
    divide_as: Spec | None = None
    """Cut long documents into blocks where this spec allows it, even if that cuts a piece of `spec`."""

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.spec)

    @cached_property
    def divider(self) -> blocks.Divide:
        return (Pipeline(self.divide_as) if self.divide_as else self.pipeline).divider

    @property
    def step(self) -> int | None:
        return sampling.BLOCK if self.sample_ratio < 1 or self.divide_as else None


class Excerpts:
    """A few megabytes from all over a corpus, however much larger it is than its files let on."""

    def __init__(self) -> None:
        self.texts: list[bytes] = []
        self._offers = self._stride = self._size = 0

    def offer(self, texts: list[bytes]) -> None:
        if self._offers % 2**self._stride == 0:
            self.texts += texts
            self._size += sum(map(len, texts))
        self._offers += 1
        if self._size > 2 * _EXCERPT_BYTES:
            self.texts, self._stride = self.texts[::2], self._stride + 1
            self._size = sum(map(len, self.texts))


def count_text(
    corpus: Corpus, method: Method, resources: Resources, store: Store, totals: Totals, excerpts: Excerpts
) -> None:
    """Add to `store`, `totals` and `excerpts`."""
    memory = resources.memory
    threads, share = budget.counting_share(memory, resources.threads) if memory else (resources.threads, 0)
    by_thread: dict[int, dict[str, Counter]] = {}

    def work(block: Block) -> list[bytes]:
        counters = by_thread.setdefault(threading.get_ident(), {})
        found = _count_block(block, method, counters)
        if share and sum(counter.memory() + _EMPTY_COUNTER for counter in counters.values()) > share:
            for group in list(counters):
                store.add_table(group, counters.pop(group).finish())
        return found

    progress, step = resources.progress, method.step
    for found in corpus.map(
        work, method.divider, totals=totals, threads=threads, progress=progress, stage="Counting", step=step
    ):
        excerpts.offer(found)
    left = [entry for counters in by_thread.values() for entry in counters.items()]
    for group, table in ordered_map(lambda entry: (entry[0], entry[1].finish()), left, threads):
        store.add_table(group, table)


def _count_block(block: Block, method: Method, counters: dict[str, Counter]) -> list[bytes]:
    """Returns its excerpts."""
    excerpts, used = [], 0
    for group, texts in (block.by_group() if method.by_group else {"": block.texts}).items():
        chosen = sampling.sample(texts, method.sample_ratio, method.seed, method.divider) if method.step else texts
        if group not in counters:
            counters[group] = Counter(method.pipeline.splitter())
        try:
            counters[group].count(chosen)
        except SurrogateFound as found:
            broken = chosen[found.args[0]]
            raise SurrogateFound(next(i for i in range(len(block.texts)) if block.texts[i] == broken)) from None
        used += chosen.bytes_read
        excerpts += _excerpts(chosen, texts.length * _EXCERPT_BYTES // (method.size or _EXCERPT_BYTES * 4))
    block.texts.bytes_read = used
    return excerpts


def _excerpts(texts: Texts, room: int) -> list[bytes]:
    excerpts = []
    for index in range(min(len(texts), 2000)):
        if room <= 0:
            break
        excerpts.append(texts.head(index, room))
        room -= len(excerpts[-1])
    return excerpts
