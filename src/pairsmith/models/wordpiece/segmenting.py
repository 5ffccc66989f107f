"""A WordPiece model, compiled into two tables: the tokens that start a word, and those that go on with one."""

from collections.abc import Collection, Mapping

from pairsmith.models.segmenter import Segmenter
from pairsmith.models.segmenting import Segmenting
from pairsmith.models.wordpiece.segmenter import WordPieceSegmenter
from pairsmith.native.table import Table
from pairsmith.spec import alphabet
from pairsmith.spec.models import WordPiece


class WordPieceSegmenting(Segmenting):
    """It offers no short cut: whether a part of a word has tokens depends on all of the word."""

    def __init__(self, model: WordPiece, byte_level: bool, controls: Collection[int], guarded: bool) -> None:
        super().__init__()
        self.spelled_controls = set(controls)
        self._model, self._byte_level = model, byte_level
        usable = model.vocab
        if guarded:
            usable = {token: id_ for token, id_ in usable.items() if id_ not in self.spelled_controls}
        prefix = model.continuing_subword_prefix
        inner = {token.removeprefix(prefix): id_ for token, id_ in usable.items() if token.startswith(prefix)}
        # A word that itself starts with the prefix can start with an inner token, so the first table has them all.
        self._first, self._inner = self._table(usable), self._table(inner)

    def _table(self, ids: Mapping[str, int]) -> Table:
        table = Table()
        spellings = alphabet.spellings(ids, self._byte_level)
        table.put_all((spelling, id_) for spelling, id_ in zip(spellings, ids.values(), strict=True) if spelling)
        return table

    def segmenter(self) -> Segmenter:
        unknown = self._model.vocab.get(self._model.unk_token, -1)
        longest_word = self._model.max_input_chars_per_word
        return WordPieceSegmenter(self._first, self._inner, unknown, longest_word, self._byte_level)
