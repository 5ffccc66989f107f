"""Opening the corpus of a job that counts pieces: train, tally, extend or prune."""

from collections.abc import Iterable

from pairsmith.corpus.corpus import Corpus, Paths
from pairsmith.corpus.options import Documents, ReadOptions
from pairsmith.corpus.sources import is_tally
from pairsmith.counting import tally_file
from pairsmith.errors import UsageError, option_name


def open_corpus(files: Paths | None, texts: Documents | None, reading: ReadOptions, asked_for: Iterable[str]) -> Corpus:
    """`asked_for` names the reading options that the caller changed, as opposed to those of a config."""
    corpus = Corpus.found(files, texts, reading)
    if texts is None and corpus.sources and all(map(is_tally, corpus.sources)):
        _require_nothing_to_read(corpus, list(asked_for))
    return corpus


def _require_nothing_to_read(tallies: Corpus, unused: list[str]) -> None:
    if "group_field" in unused and any(tally_file.read(source).grouped for source in tallies.sources):
        unused.remove("group_field")
    if unused:
        raise UsageError(
            f"{option_name(unused[0])} has no effect on {tallies.describe()}: a tally's text has been read "
            "already. Give the option to `tally` when it counts the text"
        )


def files_of(corpus: Corpus) -> list[str]:
    return [source.path for source in corpus.sources]
