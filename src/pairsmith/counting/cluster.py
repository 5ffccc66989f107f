"""Counting the pieces of text on a cluster: a task for each part, and a tree of tasks that add their counts."""

import dataclasses
import functools
from typing import NamedTuple

from pairsmith.corpus import parts
from pairsmith.corpus.cluster import Tree, connected, reported
from pairsmith.corpus.corpus import Corpus, Totals
from pairsmith.corpus.resources import Resources
from pairsmith.counting import threads as text_counting
from pairsmith.counting.store import Store, merged, run_of
from pairsmith.counting.threads import Excerpts, Method


class _Counted(NamedTuple):
    records: dict[str, bytes]
    """Sorted, by group."""
    totals: Totals
    excerpts: list[bytes]


def count_text(
    corpus: Corpus, method: Method, resources: Resources, store: Store, totals: Totals, excerpts: Excerpts
) -> None:
    """As `text_counting.count_text`. A tree's root holds all counts, so under `max_memory` they go to disk instead."""

    def receive(counted: _Counted) -> None:
        for group, records in counted.records.items():
            store.add_records(group, records)
        totals.add(counted.totals)
        excerpts.offer(counted.excerpts)

    prepare = functools.partial(Method, *(getattr(method, field.name) for field in dataclasses.fields(method)))
    with connected(resources, prepare) as cluster:
        largest = 4 * parts.PART_BYTES
        size = cluster.part_size(corpus.size, min(resources.memory // 16, largest) if resources.memory else largest)
        divided = parts.parts_of(corpus, method.divider, size, method.step)
        tree = Tree(cluster, _add)
        for part, future in reported(cluster.finished(_count, divided), "Counting", corpus, resources):
            if future is None:
                here = dataclasses.replace(resources, progress=None)
                text_counting.count_text(part.corpus, method, here, store, totals, excerpts)
            elif store.spilling:
                receive(cluster.result(future))
            else:
                tree.add(future)
        for counted in tree.results():
            receive(counted)


def _count(method: Method, corpus: Corpus, threads: int | None) -> _Counted:
    store, totals, excerpts = Store(), Totals(), Excerpts()
    text_counting.count_text(corpus, method, Resources(threads), store, totals, excerpts)
    return _Counted({group: b"".join(store.records(group)) for group in store.groups}, totals, excerpts.texts)


def _add(*results: _Counted) -> _Counted:
    totals, excerpts = Totals(), Excerpts()
    for result in results:
        totals.add(result.totals)
        excerpts.offer(result.excerpts)
    groups = {group for result in results for group in result.records}
    runs = {group: [run_of(result.records[group]) for result in results if group in result.records] for group in groups}
    return _Counted({group: b"".join(merged(runs[group])) for group in groups}, totals, excerpts.texts)
