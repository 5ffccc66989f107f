"""Pruning a tokenizer: count the corpus, let the algorithm remove what it needs least, and renumber."""

from pairsmith.adaptation import refusals
from pairsmith.adaptation.renumbering import configured_ids, renumbered_for
from pairsmith.adaptation.results import Pruned
from pairsmith.corpus.corpus import Corpus
from pairsmith.corpus.resources import Resources
from pairsmith.counting.counts import count_corpus
from pairsmith.counting.marked_words import split_into_words
from pairsmith.counting.plan import UNGROUPED
from pairsmith.errors import PairsmithError, warn
from pairsmith.evaluation.suites import SuiteSource
from pairsmith.models.rules import stand_ins
from pairsmith.models.table import algorithm_of
from pairsmith.native.count_table import CountTable
from pairsmith.spec.spec import Spec
from pairsmith.spec.template import template_of
from pairsmith.tokenizer import Tokenizer
from pairsmith.training.handover import sample_of, tools_of
from pairsmith.training.settings import TrainingOptions


def run_pruning(
    old: Tokenizer,
    corpus: Corpus | None,
    vocab_size: int,
    options: TrainingOptions,
    resources: Resources,
    suite: SuiteSource,
) -> Pruned:
    """Only the sample is read from `options`. The result is evaluated on `suite` when that is asked for."""
    with refusals.naming(old):
        pruner = algorithm_of(old.spec).pruner(_protected_tokens(old.spec))
    refusals.require_distinct_ids(old, "prune")
    if vocab_size < (needed := pruner.smallest_size()):
        raise PairsmithError(
            f"cannot prune to {vocab_size:,} tokens: the alphabet and the added tokens need {needed:,}"
        )

    pieces, excerpts = CountTable(), []
    if corpus:
        counts = count_corpus(corpus, split_into_words(old.spec), resources, sample_of(options))
        pieces, excerpts = counts.groups[UNGROUPED], counts.excerpts
    model = pruner.prune(pieces, vocab_size, tools_of(resources))

    new = Pruned(renumbered_for(old.spec, model), old, suite, excerpts)
    if new.vocab_size < vocab_size:
        warn(f"only {new.vocab_size:,} tokens are left, not {vocab_size:,}: no text could ever give the others")
    return new


def _protected_tokens(spec: Spec) -> set[str]:
    """The alphabet, the added tokens, and whatever else the file names."""
    template = template_of(spec.post_processor)
    named_ids = [item.id for item in (*template.single, *template.pair) if item.sequence is None]
    named_ids += configured_ids(spec)
    if spec.padding:
        named_ids.append(spec.padding.pad_id)
    named = {spec.tokens[id_] for id_ in named_ids if id_ < len(spec.tokens)}
    named.update(spec.roles.values(), stand_ins(spec), (token.content for token in spec.added))
    return {token for token in spec.ids if len(token) == 1 or token in named}
