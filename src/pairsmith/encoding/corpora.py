"""A corpus's ids in order, part by part, from this machine's threads or from a cluster."""

import contextlib
import dataclasses
import functools
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.corpus import cluster as clusters
from pairsmith.corpus import parts
from pairsmith.corpus.corpus import Corpus, Progress, Totals, TotalsDict
from pairsmith.corpus.parts import Part, Position, parts_of
from pairsmith.corpus.resources import Resources
from pairsmith.encoding.batch import Batch
from pairsmith.encoding.engine import Engine
from pairsmith.encoding.findings import Account, Findings
from pairsmith.encoding.formatting import Evidence, Watch, grouped_by_file
from pairsmith.encoding.job import Job
from pairsmith.encoding.rows import Rows
from pairsmith.errors import warn
from pairsmith.spec.spec import Spec

LARGEST_SENT = 256 << 20
"""A task's ids are held in memory, so a file that cannot be split and has more bytes than this is not sent away."""


class Encoded(NamedTuple):
    ids: NDArray[Any]
    ends: NDArray[np.int64]
    """Where documents end in `ids`. What follows the last belongs to one that goes on."""
    findings: Findings


class Audit:
    """Sums up the findings of each block, in order, and refuses a formatted corpus if the job is `watched`."""

    def __init__(self, engine: Engine, corpus: Corpus, job: Job, account: Account, evidence: Evidence) -> None:
        self.account = account
        self._watch = Watch(engine.sought, evidence, corpus) if job.watched else None

    def add(self, findings: Findings) -> None:
        self.account.add(findings)
        if self._watch:
            self._watch.add(findings)

    def finish(self) -> None:
        if self._watch:
            self._watch.finish()


def encoded_parts(
    engine: Engine, corpus: Corpus, job: Job, resources: Resources, totals: Totals, first: Position, before: int
) -> Generator[tuple[Part, Iterator[Encoded]], None, None]:
    """Each part from `first` on, with its ids. `totals` has a part once its ids are used up; `before` is in bytes."""
    corpus = grouped_by_file(corpus)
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
                yield part, iter(encoded)
            before += part.size


def encode_files(engine: Engine, corpus: Corpus, job: Job, threads: int | None, progress: Progress | None) -> Batch:
    job = dataclasses.replace(job, counts_literals=job.watched)
    audit, totals = Audit(engine, corpus, job, Account(), Evidence()), Totals()

    def audited(results: Iterable[Rows]) -> Iterator[Rows]:
        for rows in results:
            audit.add(_findings(rows))
            yield rows

    results = engine.encode_corpus(grouped_by_file(corpus), job, totals, threads, progress)
    batch = engine.batch(audited(results), threads)
    audit.finish()
    totals.warn_of_repairs()
    if audit.account.unknown_tokens:  # the batch has the number of dropped symbols
        warn(audit.account.describe_unknown())
    return batch


class CorpusCounts(TotalsDict):
    """What `Tokenizer.count_files` returns: the tokens of a corpus, what was read, and what was lost."""

    tokens: int
    unknown_tokens: int
    dropped_symbols: int
    special_tokens_as_text: int


def count_files(engine: Engine, corpus: Corpus, job: Job, resources: Resources) -> CorpusCounts:
    corpus = grouped_by_file(corpus)
    account, totals = Account(), Totals()
    audit = Audit(engine, corpus, job, account, Evidence())
    if resources.distributed:
        found = _count_on_cluster(engine, corpus, job, totals, resources)
    else:
        found = _count_here(engine, corpus, job, totals, resources.threads, resources.progress)
    with contextlib.closing(found):
        for findings in found:
            audit.add(findings)
    audit.finish()
    totals.warn_of_repairs()
    account.warn_of_losses()
    return CorpusCounts(
        tokens=account.tokens,
        **totals.as_dict(),
        unknown_tokens=account.unknown_tokens,
        dropped_symbols=account.dropped_symbols,
        special_tokens_as_text=account.special_tokens_as_text,
    )


def _count_here(
    engine: Engine, corpus: Corpus, job: Job, totals: Totals, threads: int | None, progress: Progress | None = None
) -> Generator[Findings, None, None]:
    for rows in engine.encode_corpus(corpus, job, totals, threads, progress):
        engine.recycle(rows)
        yield _findings(rows)


def _count_on_cluster(
    engine: Engine, corpus: Corpus, job: Job, totals: Totals, resources: Resources
) -> Generator[Findings, None, None]:
    with clusters.connected(resources, functools.partial(_prepare, engine.spec, job)) as cluster:
        divided = parts_of(corpus, engine.divider(job), cluster.part_size(corpus.size, parts.PART_BYTES))
        with contextlib.closing(cluster.finished(_count, divided)) as finished:
            for part, future in clusters.reported(finished, "Encoding", corpus, resources):
                if future is None:
                    yield from _count_here(engine, part.corpus, job, totals, resources.threads)
                else:
                    found, read = cluster.result(future)
                    totals.add(read)
                    yield from found


def _findings(rows: Rows) -> Findings:
    assert rows.findings is not None, "a corpus's job is surveyed"
    return rows.findings


def _too_large(part: Part) -> bool:
    if part.size > LARGEST_SENT:
        warn(f"{part.corpus.describe()} cannot be split and is too large for one task, so this machine encodes it")
    return part.size > LARGEST_SENT


def _encode_here(
    engine: Engine, corpus: Corpus, job: Job, totals: Totals, threads: int | None, progress: Progress | None
) -> Iterator[Encoded]:
    """Each result's memory is reused once the next is asked for, so keep no view of it."""
    previous = None
    for rows in engine.encode_corpus(corpus, job, totals, threads, progress):
        yield Encoded(rows.tokens.array(np.uint32), rows.document_ends, _findings(rows))
        if previous is not None:  # the caller's loop variable still views the newest
            engine.recycle(previous)
        previous = rows


def _prepare(spec: Spec, job: Job) -> tuple[Engine, Job]:
    return Engine(spec), job


def _encode(prepared: tuple[Engine, Job], corpus: Corpus, threads: int | None) -> tuple[list[Encoded], Totals]:
    (engine, job), totals = prepared, Totals()
    smallest = np.uint16 if len(engine.spec.tokens) <= 2**16 else np.uint32
    blocks = _encode_here(engine, corpus, job, totals, threads, None)
    return [block._replace(ids=block.ids.astype(smallest)) for block in blocks], totals


def _count(prepared: tuple[Engine, Job], corpus: Corpus, threads: int | None) -> tuple[list[Findings], Totals]:
    (engine, job), totals = prepared, Totals()
    return list(_count_here(engine, corpus, job, totals, threads)), totals
