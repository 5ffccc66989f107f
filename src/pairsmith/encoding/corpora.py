"""A corpus's ids in order, part by part, from this machine's threads or from a cluster."""

import contextlib
import functools
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.corpus import cluster as clusters
from pairsmith.corpus import parts
from pairsmith.corpus.corpus import Corpus, Paths, Progress, Totals
from pairsmith.corpus.parts import Part, Position, parts_of
from pairsmith.corpus.resources import Resources
from pairsmith.encoding.engine import Engine, Job
from pairsmith.errors import warn
from pairsmith.spec.model import Spec

LARGEST_SENT = 256 << 20
"""A task's ids are held in memory, so a file that cannot be split and has more bytes than this is not sent away."""


class Encoded(NamedTuple):
    ids: NDArray[Any]
    ends: NDArray[np.int64]
    """Where documents end in `ids`. What follows the last belongs to one that goes on."""
    dropped: int


def encoded_parts(
    engine: Engine, corpus: Corpus, job: Job, resources: Resources, totals: Totals, first: Position, before: int
) -> Generator[tuple[Part, Iterator[Encoded]], None, None]:
    """Each part from `first` on, with its ids. `totals` has a part once its ids are used up; `before` is in bytes."""
    size, divide = corpus.size, engine.divider(job)

    def report(stage: str, done: int, total: int | None, unit: str = "bytes") -> None:
        if resources.progress:
            resources.progress(stage, before + done, size)

    with contextlib.ExitStack() as stack:
        planned: Iterator[tuple[Part, Any]]
        if resources.distributed:
            cluster = stack.enter_context(clusters.connected(resources, functools.partial(_prepare, engine.spec, job)))
            divided = parts_of(corpus, divide, cluster.part_size(size, parts.PART_BYTES // 2), first=first)
            planned = stack.enter_context(contextlib.closing(cluster.finished(_encode, divided, _too_large)))
        else:
            planned = ((part, None) for part in parts_of(corpus, divide, parts.PART_BYTES, first=first))
        for part, future in planned:
            if future is None:
                yield part, _encode_here(engine, part.corpus, job, totals, resources.threads, report)
            else:
                encoded, read = cluster.result(future)
                totals.add(read)
                report("Encoding", part.size, size)
                yield part, iter([encoded])
            before += part.size


def count_files(engine: Engine, paths: Paths, job: Job, options: dict[str, Any]) -> dict[str, int]:
    """The `tokens` of a corpus, and the fields of its Totals. `options` say how to read and where to run."""
    resources = Resources.for_encoding(options)
    corpus = Corpus.of(paths, **options)
    if resources.distributed:
        tokens, totals = _count_on_cluster(engine, corpus, job, resources)
    else:
        tokens, totals = _count((engine, job), corpus, resources.threads, resources.progress)
    totals.warn_of_repairs()
    return {"tokens": tokens, **vars(totals)}


def _count_on_cluster(engine: Engine, corpus: Corpus, job: Job, resources: Resources) -> tuple[int, Totals]:
    tokens, totals = 0, Totals()
    with clusters.connected(resources, functools.partial(_prepare, engine.spec, job)) as cluster:
        divided = parts_of(corpus, engine.divider(job), cluster.part_size(corpus.size, parts.PART_BYTES))
        for part, future in clusters.reported(cluster.finished(_count, divided), "Encoding", corpus, resources):
            here = future is None
            found, read = _count((engine, job), part.corpus, resources.threads) if here else cluster.result(future)
            tokens += found
            totals.add(read)
    return tokens, totals


def _too_large(part: Part) -> bool:
    if part.size > LARGEST_SENT:
        warn(f"{part.corpus.describe()} cannot be split and is too large for one task, so this machine encodes it")
    return part.size > LARGEST_SENT


def _encode_here(
    engine: Engine, corpus: Corpus, job: Job, totals: Totals, threads: int | None, progress: Progress
) -> Iterator[Encoded]:
    """Each result's memory is reused once the next is asked for, so keep no view of it."""
    previous = None
    for rows in engine.encode_corpus(corpus, job, totals, threads, progress):
        yield Encoded(rows.tokens.array(np.uint32), rows.document_ends, rows.lost)
        if previous is not None:  # the caller's loop variable still views the newest
            engine.recycle(previous)
        previous = rows


def _prepare(spec: Spec, job: Job) -> tuple[Engine, Job]:
    return Engine(spec), job


def _encode(prepared: tuple[Engine, Job], corpus: Corpus, threads: int | None) -> tuple[Encoded, Totals]:
    (engine, job), totals = prepared, Totals()
    batch = engine.batch(engine.encode_corpus(corpus, job, totals, threads))
    ids = batch.ids.astype(np.uint16) if len(engine.spec.tokens) <= 2**16 else batch.ids
    return Encoded(ids, batch.bounds[1:], batch.lost), totals


def _count(
    prepared: tuple[Engine, Job], corpus: Corpus, threads: int | None, progress: Progress | None = None
) -> tuple[int, Totals]:
    (engine, job), totals = prepared, Totals()
    return engine.total(engine.encode_corpus(corpus, job, totals, threads, progress)), totals
