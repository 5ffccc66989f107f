"""A corpus's counted pieces, and the tokens that an existing model makes of them: where further merges start from."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.resources import Resources
from pairsmith.counting.counts import Counts, count_pieces
from pairsmith.encoding.batch import Batch
from pairsmith.errors import CorpusError, option, option_name
from pairsmith.models.bpe.words import Words
from pairsmith.native.table import Table
from pairsmith.spec.components import ByteLevel
from pairsmith.spec.spec import Spec
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.options import TrainingOptions

_PIECES_AT_ONCE = 1 << 18


def count_corpus(
    corpus: Corpus, spec: Spec, resources: Resources, options: TrainingOptions, *, by_group: bool = False
) -> Counts:
    """The sample that the options ask for, which must have some text."""
    ratio = options.sample_ratio or 1.0
    counts = count_pieces(corpus, spec, resources, sample_ratio=ratio, seed=options.seed, by_group=by_group)
    counts.totals.warn_of_repairs()
    if not any(counts.groups.values()):
        if ratio < 1 and counts.totals.documents:
            raise CorpusError(
                f"{corpus.describe()}: a sample of {ratio} of its {counts.totals.documents:,} documents is empty. "
                f"Raise {option_name('sample_ratio')}, or make more documents with {option('lines', True)} or "
                f"{option('separator')}"
            )
        raise CorpusError(f"{corpus.describe()}: the corpus is empty; there is no text to train on")
    return counts


class PieceEncoder:
    """A tokenizer's model alone, with nothing that normalizes, splits or adds."""

    def __init__(self, spec: Spec, threads: int | None = None) -> None:
        bytewise = ByteLevel(use_regex=False) if spec.byte_level else None
        self.model = Tokenizer(Spec(model=replace(spec.model, dropout=None), pre_tokenizer=bytewise))
        self.threads = threads

    def encode(self, pieces: list[bytes]) -> Batch:
        return self.model.encode_batch(pieces, unknown="drop", threads=self.threads)

    def batches(self, table: Table) -> Iterator[tuple[Batch, NDArray[np.uint64]]]:
        """The pieces' tokens and counts, some at a time."""
        entries = table.counts()
        while some := dict(islice(entries, _PIECES_AT_ONCE)):
            yield self.encode(list(some)), np.fromiter(some.values(), np.uint64, len(some))

    def words(self, table: Table) -> Words:
        words = Words()
        for batch, counts in self.batches(table):
            words.add_rows(batch.ids, batch.bounds, counts)
        return words
