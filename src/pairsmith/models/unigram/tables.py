"""What the kernels know of a Unigram model. Threads share it."""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from array import array
from typing import Any

import cython
import numpy as np
from cython.cimports.pairsmith.models.trie import Trie, copy_to_huge_pages
from cython.cimports.pairsmith.models.unigram.steps import IS_UNKNOWN, VALUE_MASK
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_u8, p_u32, u8, u32
from cython.cimports.pairsmith.native.utf8 import STRAY_BYTES, is_surrogate, read_character, write_character

_LONGEST_CHARACTER = cython.declare(i64, 4)


class UnigramTables:
    """`scores` and `entries` go by id. The id `no_token` is past all others, and has an unknown symbol's score.

    `unknown_id` is -1 if there is no unknown token. `fallbacks` has the ids that stand in for each byte, if any do.
    """

    def __init__(
        self,
        texts: Strings,
        ids: Any,
        scoring: Any,
        *,
        bytewise: cython.bint,
        follows_tokenizers: cython.bint,
        unknown_id: int | None,
        fallbacks: list[list[int]],
    ) -> None:
        """`texts`, `ids` and the Scoring's `scores` have an item for each entry of the vocabulary."""
        is_usable = ~np.isnan(scoring.scores)
        self.texts, self.trie = texts, Trie(texts, np.where(is_usable, ids.astype(np.int32), -1))
        self.no_token = int(ids.max(initial=0)) + 1
        scores, entries = np.full(self.no_token + 1, scoring.unknown_score), np.zeros(self.no_token, np.uint32)
        scores[ids[is_usable]], entries[ids[is_usable]] = scoring.scores[is_usable], np.flatnonzero(is_usable)
        self.memory, self.entries, self.largest_score = Buffer(), Buffer(entries), np.abs(scores).max()
        self.scores = cython.cast(cython.p_double, copy_to_huge_pages(Buffer(scores), self.memory))
        self.bytewise, self.is_single_precision = bytewise, scoring.is_single_precision
        self.follows_tokenizers, self.unknown_id = follows_tokenizers, -1 if unknown_id is None else unknown_id
        self.fallbacks = Strings([array("I", row).tobytes() for row in fallbacks])

    def read_unknown(self, text: p_u8, available: i64, step: p_u32) -> i64:
        """Make an unknown step of a text's first symbol, and return its size."""
        symbol: u32 = text[0]
        size: i64 = 1 if self.bytewise else read_character(text, available, cython.address(symbol))
        step[0] = IS_UNKNOWN | symbol
        return size

    def append_text(self, steps: p_u32, count: i64, text: Buffer) -> cython.int:
        """Append the bytes that some steps cover."""
        at: i64
        for at in range(count):
            value: u32 = steps[at] & VALUE_MASK
            if steps[at] & IS_UNKNOWN:
                text.size += _write_symbol(text.reserve(_LONGEST_CHARACTER), value, self.bytewise)
            else:
                entry: u32 = self.entries.as_u32()[value]
                text.append_padded(self.texts.start(entry), self.texts.size(entry))
        return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_symbol(target: p_u8, symbol: u32, bytewise: cython.bint) -> i64:
    if not bytewise and not is_surrogate(symbol):
        return write_character(target, symbol)
    target[0] = cython.cast(u8, symbol if bytewise else symbol - STRAY_BYTES)
    return 1
