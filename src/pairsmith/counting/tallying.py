"""Counting a corpus into a tally file."""

from pairsmith.corpus.corpus import Corpus, TotalsDict
from pairsmith.corpus.resources import Resources
from pairsmith.counting import tally_file
from pairsmith.counting.gathering import gathering, has_text, text_and_tallies
from pairsmith.counting.marked_words import split_into_words
from pairsmith.counting.plan import CountingPlan, Sample
from pairsmith.counting.tally_file import Splitting
from pairsmith.errors import CorpusError
from pairsmith.output import Claim, staged
from pairsmith.spec.spec import Spec
from pairsmith.splitting import combining_marks


class TallySummary(TotalsDict):
    """What `pairsmith.tally` returns: the number of distinct pieces, in all and by group, and what was read."""

    pieces: int
    groups: dict[str, int]


def write_tally(
    corpus: Corpus,
    claim: Claim,
    resources: Resources,
    *,
    spec: Spec | None,
    default_spec: Spec,
    sample: Sample,
    by_group: bool,
) -> TallySummary:
    """Write the one file that is claimed, and return the numbers of distinct pieces and the amount of text.

    Without a `spec`, the text is split like the first tally in the corpus, or else by `default_spec`.
    Groups that the corpus has from a field or from a tally are always kept.
    """
    text, tallies = text_and_tallies(corpus)
    if spec is None:
        spec = tallies[0].footer.splitting.spec() if tallies else default_spec
    if corpus.options.group_field is not None or any(tally.grouped for tally in tallies):
        by_group = True
    samples = [stored for tally in tallies for stored in tally.footer.samples]
    if has_text(text):
        samples.append(sample.as_stored())

    with gathering(text, tallies, CountingPlan(spec, sample, by_group, text.size), resources) as gathered:
        gathered.totals.warn_of_repairs()
        (path,) = claim.kinds
        with staged(path) as temporary, open(temporary, "wb") as file:
            footer = tally_file.write(file, gathered.store, Splitting.of(spec), samples, gathered.totals)
            if not footer.groups:
                raise CorpusError(f"{corpus.describe()}: the corpus is empty; there is no text to count")
            claim.check()  # a file may have appeared during the work
    pieces = {group.name: group.pieces for group in footer.groups}
    return TallySummary(pieces=sum(pieces.values()), groups=pieces if by_group else {}, **gathered.totals.as_dict())


def splitting_for_extension(spec: Spec, *, keep_marks: bool) -> Spec:
    """Split as `extend` and `prune` do for this tokenizer, so that they accept the tally."""
    if keep_marks and combining_marks.cuts_at_marks(spec):
        spec = combining_marks.keeping_marks(spec)
    return split_into_words(spec)
