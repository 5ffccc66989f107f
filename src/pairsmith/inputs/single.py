"""The model inputs of one short text or pair. It takes the same steps as a batch, but makes no arrays."""

import functools
from typing import Any

import cython
from cython import address, cast
from cython.cimports.pairsmith.encoding.located import p_Located
from cython.cimports.pairsmith.inputs.lists import RowLists
from cython.cimports.pairsmith.inputs.rows import Offsets, Row, Window, p_Offsets, size_of_side
from cython.cimports.pairsmith.inputs.trimming import Trimmer
from cython.cimports.pairsmith.inputs.windows import Cutter
from cython.cimports.pairsmith.inputs.writer import RowWriter
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import i32, i64, p_i32

from pairsmith.inputs.results import ModelInputs

_LONGEST_SHORT = cython.declare(i64, 1 << 16)


@cython.final
@cython.cclass
class SingleRowMaker:
    """Threads can share one, since nothing interrupts its cutter."""

    job: object
    locate: Any
    overflow: Any
    cutter: Cutter
    writer: RowWriter
    trimmer: Trimmer
    vocabulary: list
    fixed: list
    pad: str

    def __init__(self, plan: Any, engine: Any, job: Any, overflow: Any) -> None:
        """`overflow` gives what is cut off a text and its pair."""
        self.job, self.locate, self.overflow = job, engine.locate_short, overflow
        self.cutter, self.writer, self.trimmer = plan.cutter(), plan.writer(), plan.maker.trimmer
        self.vocabulary, self.fixed, self.pad = plan.maker.tokens, plan.frame.tokens, plan.padding.pad_token

    def make(self, text: object, pair: object) -> Any:
        """The row, or None if this takes more than the usual: bytes, a long text or an error."""
        paired: cython.bint = pair is not None
        if not _is_short(text) or (paired and not _is_short(pair)):
            return None
        found = self.locate(Texts((text, pair) if paired else (text,)), self.job)
        if found is None:
            return None
        located: Buffer = found[0]
        ends: Buffer = found[1]
        whole = cython.declare(Window)  # the text's tokens, and after them any of the pair
        whole.source = whole.start[0] = 0
        whole.end[0] = whole.start[1] = ends.as_i64()[0]
        whole.end[1] = ends.as_i64()[ends.count_i64() - 1]
        window: Window = self.cutter.first_window(whole, paired)

        length: i64 = self.writer.unpadded_length(address(window))
        memory: Buffer = Buffer()
        row: Row = _blank_row(memory, max(length, self.writer.width(length)))
        self.writer.write(address(row), address(window), cast(p_Located, located.data), cast(p_Located, located.data))
        if self.trimmer is not None:
            self.trimmer.trim(address(row), text, pair)
        lists: RowLists = RowLists(memory, self.vocabulary, self.fixed, self.pad)
        lists.row = row
        inputs: Any = object.__new__(ModelInputs)
        inputs._lists = lists
        if size_of_side(address(window), 0) + size_of_side(address(window), 1) < whole.end[1]:
            inputs._overflow = functools.partial(self.overflow, text, pair)
        return inputs


@cython.cfunc
def _is_short(text: object) -> cython.bint:
    return type(text) is str and len(text) <= _LONGEST_SHORT


@cython.cfunc
def _blank_row(memory: Buffer, length: i64) -> Row:
    """The fields lie one after another, the widest first."""
    row = cython.declare(Row)
    row.length = length
    position_bytes: i64 = cython.sizeof(Offsets) + 3 * cython.sizeof(i32) + 3 * cython.sizeof(cython.schar)
    row.offsets = cast(p_Offsets, memory.zeroed(length * position_bytes))
    row.ids = cast(p_i32, row.offsets + length)
    row.type_ids = row.ids + length
    row.word_ids = row.type_ids + length
    row.attention_mask = cast(cython.p_schar, row.word_ids + length)
    row.special_tokens_mask = row.attention_mask + length
    row.sequence_ids = row.special_tokens_mask + length
    return row
