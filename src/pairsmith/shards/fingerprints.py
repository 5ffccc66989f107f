"""One fingerprint for a document that spans blocks, however the corpus was cut into them."""

from pairsmith.encoding.survey import HEAD_BYTES, fingerprint
from pairsmith.shards.parcels import Fragment
from pairsmith.shards.records import Dealing


class Fingerprinter:
    """A fingerprint is that of a document's start. So its fragments wait here until all of that has been seen."""

    def __init__(self, state: Dealing) -> None:
        self._state = state
        self._waiting: list[Fragment] = []
        self._start = b""

    @property
    def holds_back(self) -> bool:
        return bool(self._waiting)

    def add(self, fragment: Fragment) -> list[tuple[Fragment, int]]:
        """Take the next fragment, and give those that have their document's fingerprint now."""
        self._waiting.append(fragment)
        known = self._state.fingerprint
        if known is None:
            self._start += fragment.text.read()
            if len(self._start) < HEAD_BYTES and not fragment.is_last:
                return []
            known = fingerprint(self._start)
        self._state.fingerprint = None if fragment.is_last else known
        ready, self._waiting, self._start = self._waiting, [], b""
        return [(waiting, known) for waiting in ready]
