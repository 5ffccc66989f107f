"""The shortest way from one short text to a list of ids. Anything unusual is left to the way of batches."""

from typing import Any

import cython
from cython import address
from cython.cimports.pairsmith.encoding.encoder import Encoder
from cython.cimports.pairsmith.encoding.lists import ListMaker
from cython.cimports.pairsmith.encoding.pool import Pool
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.texts import copy_text, view_text
from cython.cimports.pairsmith.native.types import TextView, i64

_LONGEST_WITH_GIL = cython.declare(i64, 2048)
_LONGEST_SHORT = cython.declare(i64, 1 << 18)


class ShortTextEncoder:
    def __init__(
        self,
        id_count: int,
        pool: Pool,
        before: bytes,
        after: bytes,
        only_matches: bool,
        usual_special: str,
        only_usual: bool,
    ) -> None:
        """`before` and `after` are the template's ids.

        `only_matches` says that these encoders do not serve `special="text"`.
        `usual_special` stands in where the caller does not say what special tokens' texts are.
        `only_usual` says that they serve `special="text"` only when it stands in so.
        """
        self.lists, self.pool, self.only_matches = ListMaker(id_count), pool, only_matches
        self.before, self.after = Buffer(before), Buffer(after)
        self.usually_as_text = usual_special == "text"
        self.only_usual = only_usual

    def encode(self, text: object, with_template: cython.bint, special: object, unknown: object) -> Any:
        """The ids, or None if this takes more than the usual: a long text, an error or another option."""
        view = cython.declare(TextView)
        view_text(text, address(view))
        may_lose: cython.bint = unknown != "error"
        special_as_text: cython.bint = self.usually_as_text
        if view.length > _LONGEST_SHORT or (may_lose and unknown != "drop"):
            return None
        if special is not None:
            special_as_text = special != "match"
            if special_as_text and (special != "text" or self.only_usual):
                return None
        if special_as_text and self.only_matches:
            return None
        encoder: Encoder = self.pool.take()
        ids = None
        if copy_text(address(view), encoder.splitter.document):
            encoder.cache.open()
            self._draft(encoder, with_template, special_as_text)
            ids = self._result(encoder, may_lose)
            encoder.cache.close()
        self.pool.give_back(encoder)
        return ids

    def _draft(self, encoder: Encoder, with_template: cython.bint, special_as_text: cython.bint) -> cython.int:
        encoder.out.clear()
        encoder.ends.clear()
        if with_template and self.before.size:
            encoder.draft.words.append(self.before.data, self.before.size)
        if encoder.splitter.document.size <= _LONGEST_WITH_GIL:
            encoder.add_document(False, special_as_text)
        else:
            with cython.nogil:
                encoder.add_document(False, special_as_text)
        if with_template and self.after.size:
            encoder.draft.words.append(self.after.data, self.after.size)
        return 0

    def _result(self, encoder: Encoder, may_lose: cython.bint) -> Any:
        words: Buffer = encoder.draft.words
        if not (encoder.draft.gap_count() or encoder.out.size or encoder.has_marks(words)):  # it is the result
            ids = self.lists.to_list(words.as_u32(), words.count_u32())
            words.clear()
            return ids
        encoder.draft.mark()
        encoder.flush()
        first_lost: i64 = -1
        if encoder.remove_marks(address(first_lost)) and not may_lose:
            return None
        return self.lists.to_list(encoder.out.as_u32(), encoder.out.count_u32())
