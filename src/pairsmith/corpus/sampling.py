"""A seeded sample of documents. A text's own content decides, so order and storage change nothing.

A short document is in or out as a whole. A long one gives a stretch of the right length from each of its blocks, so
that a corpus of a few long files still has each of them in its share.
"""

from collections.abc import Iterator

import numpy as np

from pairsmith.corpus import blocks
from pairsmith.corpus.lots import draw_lots
from pairsmith.native.texts import Texts

BLOCK = 1 << 17
"""A longer document is sampled in blocks of about this many bytes."""
LONGEST_WHOLE = 1 << 14
"""A longer document or block gives a stretch."""
_SHORTEST_STRETCH = 1 << 10


def sample(texts: Texts, ratio: float, seed: int, divide: blocks.Divide) -> Texts:
    """Each byte has the chance `ratio` of being in it."""
    lots, sizes = draw_lots(texts, seed)
    is_short = sizes <= min(LONGEST_WHOLE, BLOCK)
    chosen = texts.select(np.flatnonzero(is_short & (lots < ratio)).tolist())
    for index in np.flatnonzero(~is_short).tolist():
        text = texts[index]
        for start, end in blocks.parts(text, divide, BLOCK) if len(text) > BLOCK else [(0, len(text))]:
            block = text[start:end]
            lot = lots[index] if len(block) == len(text) else draw_lots(Texts([block]), seed)[0][0]
            for begin, stop in _stretches(block, float(lot), ratio, divide):
                chosen.append(block[begin:stop], start + begin > 0 or texts.is_continued(index))
    return chosen


def _stretches(block: bytes, lot: float, ratio: float, divide: blocks.Divide) -> Iterator[tuple[int, int]]:
    """The bounds of what a block gives. A stretch that passes the block's end goes on at its start."""
    size = len(block)
    if size <= min(LONGEST_WHOLE, BLOCK) or ratio >= 1:
        if lot < ratio:
            yield 0, size
        return
    # At a small ratio, fewer blocks give a stretch rather than all a tiny one.
    length = min(max(round(ratio * size), _SHORTEST_STRETCH), size)
    chance = ratio * size / length
    if lot >= chance:
        return

    def snapped(position: int) -> int:
        place = divide(block, position) if 0 < position < size else position
        return size if place < 0 else place

    start = int(lot / chance * size) if length < size else 0
    wanted = [(0, max(start + length - size, 0)), (start, min(start + length, size))]
    for begin, stop in wanted:
        if (begin := snapped(begin)) < (stop := snapped(stop)):
            yield begin, stop
