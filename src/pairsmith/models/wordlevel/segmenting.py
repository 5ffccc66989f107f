"""A WordLevel model, compiled into one table."""

from collections.abc import Collection

import numpy as np

from pairsmith.models.segmenter import Segmenter
from pairsmith.models.segmenting import Segmenting
from pairsmith.models.wordlevel.segmenter import WordLevelSegmenter
from pairsmith.native.buffer import Buffer
from pairsmith.native.table import Table
from pairsmith.patterns import dfa
from pairsmith.patterns.matcher import Automaton
from pairsmith.spec import alphabet
from pairsmith.spec.models import WordLevel


class WordLevelSegmenting(Segmenting):
    def __init__(self, model: WordLevel, byte_level: bool, controls: Collection[int], guarded: bool) -> None:
        super().__init__()
        self._model, self._byte_level = model, byte_level
        usable = {token: id_ for token, id_ in model.vocab.items() if model.can_match(token)}
        self.spelled_controls = set(controls).intersection(usable.values())
        if guarded:
            usable = {token: id_ for token, id_ in usable.items() if id_ not in self.spelled_controls}
        self._words = Table()
        spellings = alphabet.spellings(usable, byte_level)
        self._words.put_all((text, id_) for text, id_ in zip(spellings, usable.values(), strict=True) if text)

        whole = [token.encode() for token in usable if model.kinds.get(token) == "user_defined"]
        self._user_defined = dfa.of_literals(whole) if whole and model.unit == "character" else None
        self._byte_ids = Buffer(np.array([model.vocab[token] for token in model.byte_tokens()], np.uint32))
        self.has_every_symbol = bool(self._byte_ids.size)

    def segmenter(self) -> Segmenter:
        model = self._model
        user_defined = None if self._user_defined is None else Automaton(self._user_defined)
        unknown = model.vocab.get(model.unk_token, -1)
        return WordLevelSegmenter(self._words, model.unit, user_defined, self._byte_ids, unknown, self._byte_level)
