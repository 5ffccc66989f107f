"""One fingerprint for each document, however the corpus was cut into blocks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pairsmith.encoding.corpora import Encoded
from pairsmith.encoding.survey import HEAD_BYTES, fingerprint
from pairsmith.shards.records import Dealing


class Fingerprinted(NamedTuple):
    """Documents' ids. If there is one more fingerprint than there are ends, the last document goes on."""

    ids: NDArray[Any]
    ends: NDArray[np.int64]
    fingerprints: NDArray[np.uint64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.ends, prepend=0, append=len(self.ids))[: len(self.fingerprints)]


class Fingerprinter:
    """A fingerprint is that of a document's head. So its ids wait here until all of that head has been seen."""

    def __init__(self, state: Dealing) -> None:
        self._state = state
        self._undecided: list[NDArray[Any]] = []
        """The ids so far of a document whose `_head` is too short for its fingerprint."""
        self._head = b""

    @property
    def holds_back(self) -> bool:
        return bool(self._undecided)

    def add(self, encoded: Encoded) -> Fingerprinted | None:
        """Take the next block, and give whatever has its fingerprint now."""
        ids, ends, findings = encoded
        prints, state = findings.fingerprints.copy(), self._state
        if not len(prints):
            return None
        if self._undecided:  # the first document began earlier, too briefly for a fingerprint
            self._head += findings.first_head
            if not len(ends) and len(self._head) < HEAD_BYTES:
                self._undecided.append(ids.copy())
                return None
            ends = ends + sum(map(len, self._undecided))
            ids, self._undecided = np.concatenate([*self._undecided, ids]), []
            state.fingerprint = fingerprint(self._head)
        if state.fingerprint is not None:  # the first document began earlier
            prints[0] = state.fingerprint
            if not len(ends):
                return Fingerprinted(ids, ends, prints)
        state.fingerprint = None
        if len(prints) == len(ends):  # the last document ends here
            return Fingerprinted(ids, ends, prints)
        last_start = int(ends[-1]) if len(ends) else 0
        if len(findings.last_head) >= HEAD_BYTES:
            state.fingerprint = int(prints[-1])
            return Fingerprinted(ids, ends, prints)
        self._undecided, self._head = [ids[last_start:].copy()], findings.last_head
        return Fingerprinted(ids[:last_start], ends, prints[:-1])
