"""Excerpts of the text that is counted, on which a report measures the finished tokenizer."""

from pairsmith.native.texts import Texts

_WANTED_BYTES = 2 << 20
_ASSUMED_CORPUS_BYTES = 4 * _WANTED_BYTES
"""For a corpus whose size is not known, such as a pipe."""
_MOST_IN_A_BLOCK = 2000


class Excerpts:
    """A few megabytes from all over a corpus, even if it is far larger than its files' sizes suggest."""

    def __init__(self) -> None:
        self.texts: list[bytes] = []
        self._size = 0
        self._offers = 0
        self._keep_every = 1

    def offer(self, texts: list[bytes]) -> None:
        if self._offers % self._keep_every == 0:
            self.texts += texts
            self._size += sum(map(len, texts))
        self._offers += 1
        if self._size > 2 * _WANTED_BYTES:  # thin out what there is, and what is to come
            self.texts = self.texts[::2]
            self._size = sum(map(len, self.texts))
            self._keep_every *= 2


def excerpts_of(texts: Texts, block_size: int, corpus_size: int | None) -> list[bytes]:
    """The start of a block's texts, as much as is the block's share of all excerpts."""
    room = block_size * _WANTED_BYTES // (corpus_size or _ASSUMED_CORPUS_BYTES)
    excerpts = []
    for index in range(min(len(texts), _MOST_IN_A_BLOCK)):
        if room <= 0:
            break
        excerpts.append(texts.head(index, room))
        room -= len(excerpts[-1])
    return excerpts
