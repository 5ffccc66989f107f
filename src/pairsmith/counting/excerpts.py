"""Excerpts of the text that is counted, on which a report measures the finished tokenizer."""

import math

from pairsmith.native.texts import Texts

_WANTED_BYTES = 2 << 20
_ASSUMED_CORPUS_BYTES = 4 * _WANTED_BYTES
"""For a corpus whose size is not known, such as a pipe."""
_MOST_IN_A_BLOCK = 2000
_MOST_STRETCHES = 64
_SHORTEST_STRETCH = 1 << 10
"""Each cut adds about a token, so shorter ones would make a tokenizer look worse."""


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
    """As much as is the block's share of all excerpts, in stretches that are evenly spread over its texts."""
    room = block_size * _WANTED_BYTES // (corpus_size or _ASSUMED_CORPUS_BYTES)
    if not room or not texts.length:
        return []
    count = 1 if room >= texts.length else min(max(room // _SHORTEST_STRETCH, 1), _MOST_STRETCHES)
    return texts.stretches(room // count, math.ceil(texts.length / count))[:_MOST_IN_A_BLOCK]
