"""From the steps of a path to tokens. Only a run of unknown symbols needs more than its id:

steps             a   ?é   ?ü   b
fused             a   <unk>     b
byte fallback     a   <0xC3> <0xA9> <0xC3> <0xBC>   b
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

import cython
from cython.cimports.pairsmith.models.segmenter import FUSED, LOST, UNKNOWN, push_marks, push_traced
from cython.cimports.pairsmith.models.unigram.steps import IS_UNKNOWN, unranked
from cython.cimports.pairsmith.models.unigram.tables import UnigramTables
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u32, u8, u32


class Unknowns:
    """One thread's. `lost` and `first_lost` are as a Segmenter has them."""

    def __init__(self, tables: UnigramTables) -> None:
        self.tables, self.text, self.ids = tables, Buffer(), Buffer()

    def write_ids(self, steps: p_u32, count: i64, ids: Buffer) -> cython.int:
        """Append the ids, and the marks of unknown symbols."""
        unknown_id: i64 = self.tables.unknown_id
        at: i64 = 0
        while at < count:
            target: p_u32 = ids.reserve_u32(count - at)
            while at < count and not _is_unknown(steps[at], unknown_id):
                target[0] = unranked(steps[at])
                target += 1
                at += 1
            ids.set_end(target)
            run: i64 = self._run_at(steps + at, count - at)
            if run:
                self._write_run(steps + at, run, ids)
            at += run
        return 0

    def write_traced(self, steps: p_u32, count: i64, tokens: Buffer) -> cython.int:
        """Append a Traced for each token."""
        self.lost = self.first_lost = 0
        start: i64 = 0
        at: i64 = 0
        while at < count:
            run: i64 = self._run_at(steps + at, count - at)
            if run:
                start = self._trace_run(steps + at, run, start, tokens)
                at += run
            else:
                push_traced(tokens, steps[at], start, start + self.tables.size_of(steps[at]))
                start += self.tables.size_of(steps[at])
                at += 1
        return 0

    def _trace_run(self, steps: p_u32, count: i64, start: i64, tokens: Buffer) -> i64:
        """Returns where the run ends. As in `tokenizers`, each fallback byte covers all of it."""
        self.ids.clear()
        self._write_run(steps, count, self.ids)
        self._spell(steps, count)
        end: i64 = start + self.text.size
        id_: u32
        for id_ in self.ids.as_u32()[: self.ids.count_u32()]:
            if id_ < LOST:
                push_traced(tokens, id_, start, end)
            elif id_ == LOST:
                self.first_lost = self.first_lost if self.lost else start
                self.lost += 1
        return end

    def _run_at(self, steps: p_u32, count: i64) -> i64:
        """How many unknown steps there are in a row."""
        run: i64 = 0
        while run < count and _is_unknown(steps[run], self.tables.unknown_id):
            run += 1
        return run

    def _write_run(self, steps: p_u32, count: i64, ids: Buffer) -> cython.int:
        if self._may_spell_a_token(steps, count):
            self._spell(steps, count)
            spelled: i64 = self.tables.trie.find(self.text.data, self.text.size)
            if spelled >= 0:
                return ids.push_u32(spelled)
        if self.tables.fallbacks.data.size and self._write_bytes(steps, count, ids):
            return 0
        if self.tables.unknown_id < 0:
            return push_marks(ids, LOST, count)
        ids.push_u32(self.tables.unknown_id)
        ids.push_u32(UNKNOWN)
        return push_marks(ids, FUSED, count - 1)

    def _may_spell_a_token(self, steps: p_u32, count: i64) -> cython.bint:
        """In `tokenizers`, a run that spells a token is that token, as the text <unk> is.

        A run of unknown symbols alone could not have beaten that token, unless they score above zero.
        """
        common: u32 = IS_UNKNOWN
        at: i64
        for at in range(count):
            common &= steps[at]
        return self.tables.follows_tokenizers and (not common or self.tables.score_of(IS_UNKNOWN) > 0)

    def _spell(self, steps: p_u32, count: i64) -> cython.int:
        self.text.clear()
        return self.tables.append_text(steps, count, self.text)

    def _write_bytes(self, steps: p_u32, count: i64, ids: Buffer) -> cython.bint:
        """Append the fallback tokens of each byte of a run. If one has none, append nothing and return False."""
        self._spell(steps, count)
        before: i64 = ids.size
        at: i64
        for at in range(self.text.size):
            byte: u8 = self.text.data[at]
            if not self.tables.fallbacks.size(byte):
                ids.size = before
                return False
            ids.append_padded(self.tables.fallbacks.start(byte), self.tables.fallbacks.size(byte))
        return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_unknown(step: u32, unknown_id: i64) -> cython.bint:
    """`tokenizers` can match the unknown token's own text, and fuses that with its neighbours too."""
    return step & IS_UNKNOWN or unranked(step) == unknown_id
