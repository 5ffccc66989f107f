"""The step that rewrites a text by looking each character up. mapping.py says what goes into its table.

text      C   a   f   É   \\x01
entry     →   0   0   →   →         0 leaves a character as it is, and → points into the images
result    c   a   f   e
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
import numpy as np
from cython import NULL, address
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u32, unlikely
from cython.cimports.pairsmith.native.utf8 import FIRST_NON_ASCII, STRAY_BYTES, point_beyond_ascii, size_beyond_ascii
from cython.cimports.pairsmith.splitting.mapping_step import (
    LONGEST_IMAGE,
    NO_ENTRY,
    POINTS,
    SIZE_BITS,
    SIZE_MASK,
    UNCHANGED,
)
from cython.cimports.pairsmith.splitting.ranges import OPENING, TEXT, Range, SplitText, p_Range, p_SplitText
from cython.cimports.pairsmith.splitting.steps import CopyingStep, copy_text, push_range

# For Python callers.
TABLE_SIZE = POINTS
MOST_BYTES = LONGEST_IMAGE


def entries_of(olds: Any, has_entry: Any, sizes: Any) -> Any:
    """The table for these characters, whose images lie one after another."""
    starts = sizes.cumsum() - sizes
    entries = np.full(POINTS, UNCHANGED, np.uint32)
    entries[olds] = np.where(has_entry & (sizes <= LONGEST_IMAGE), starts << SIZE_BITS | sizes + 1, NO_ENTRY)
    entries[STRAY_BYTES : STRAY_BYTES + 256] = NO_ENTRY  # two of them can meet, and make a character
    return entries


class MappingStep(CopyingStep):
    """`stages` are the steps that the table stands for."""

    def __init__(self, entries: Buffer, images: Buffer, changes_higher: bool, stages: Any) -> None:
        CopyingStep.__init__(self)
        self.entries, self.images, self.stages = entries, images, stages
        self.higher_entry = NO_ENTRY if changes_higher else UNCHANGED

    def _take_text(self, split: p_SplitText, whole: p_Range) -> cython.int:
        written: i64 = self.text.size
        if unlikely(not self._map(split, whole)):
            self.text.size = written
            if split.origins != NULL:
                self.origins.set_count_u32(written)
            return self._take_by_stages(split, whole)
        kind: i64 = TEXT if whole.kind == OPENING and self.loses_first else whole.kind
        return push_range(self.ranges, written, self.text.size, kind)

    def _map(self, split: p_SplitText, whole: p_Range) -> cython.bint:
        """Append the image of each character. Returns False at one that has no entry."""
        entries: p_u32 = self.entries.as_u32()
        text: p_u8 = split.text
        self.loses_first = False
        at: i64 = whole.start
        while at < whole.end:
            size: i64 = 1
            point: u32 = text[at]
            if point >= FIRST_NON_ASCII:
                size = size_beyond_ascii(text + at, whole.end - at)
                point = point_beyond_ascii(text + at, size)
            entry: u32 = entries[point] if point < POINTS else self.higher_entry
            if unlikely(entry == NO_ENTRY):
                return False
            image: p_u8 = text + at if entry == UNCHANGED else self.images.data + (entry >> SIZE_BITS)
            image_size: i64 = size if entry == UNCHANGED else (entry & SIZE_MASK) - 1
            memcpy(self.text.reserve(LONGEST_IMAGE), image, LONGEST_IMAGE)  # the next overwrites what is too much
            self.text.size += image_size
            if unlikely(image_size == 0) and at == whole.start:
                self.loses_first = True
            if unlikely(split.origins != NULL):
                _add_origins(self.origins, split.origins + at, size, image_size)
            at += size
        return True

    def _take_by_stages(self, split: p_SplitText, whole: p_Range) -> cython.int:
        only_range: Range = whole[0]
        alone: SplitText = split[0]
        alone.ranges, alone.count = address(only_range), 1
        self.stages.run(address(alone))
        if alone.count == 0:
            return 0
        written: i64 = self.text.size
        copy_text(self, address(alone), alone.ranges.start, alone.ranges.end)
        return push_range(self.ranges, written, self.text.size, alone.ranges.kind)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _add_origins(origins: Buffer, old: p_u32, old_size: i64, new_size: i64) -> cython.int:
    target: p_u32 = origins.reserve_u32(new_size)
    at: i64
    for at in range(new_size):
        target[at] = old[min(at, old_size - 1)]
    origins.set_end(target + new_size)
    return 0
