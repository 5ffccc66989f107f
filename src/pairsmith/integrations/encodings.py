"""What the backend's `encode_batch` gives: rows that hold only ids until something else is read.

texts --the engine--> the ids of the batch --a window--> ids, masks and type ids, run by run
  |
  +-- encoded again, with offsets, on demand --the same window--> offsets, word ids and tokens
                                                                    |
                             a `tokenizers.Encoding`, on demand  <--+   for lookups, changes and pickles
"""

import dataclasses
from typing import Any

import cython
import msgspec
import tokenizers
from cython import address
from cython.cimports.pairsmith.encoding.lists import ListMaker
from cython.cimports.pairsmith.encoding.short_texts import ShortTextEncoder
from cython.cimports.pairsmith.inputs.rows import NO_SIDE, Run, Window, p_Window
from cython.cimports.pairsmith.inputs.single import SingleRowMaker
from cython.cimports.pairsmith.inputs.windows import Cutter
from cython.cimports.pairsmith.inputs.writer import RowWriter
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.texts import Texts
from cython.cimports.pairsmith.native.types import i64, p_i64, p_u32

from pairsmith.errors import EncodeError
from pairsmith.inputs.words import renamed

_MOST_FOR_ONE_THREAD = cython.declare(i64, 1 << 19)  # characters in a batch
_LONGEST_LINE = cython.declare(i64, 1024)
_CHANGING_METHODS = ("pad", "truncate", "set_sequence_id")
_ID = cython.declare(cython.int, 0)
_TYPE_ID = cython.declare(cython.int, 1)
_IS_ATTENDED = cython.declare(cython.int, 2)
_IS_SPECIAL = cython.declare(cython.int, 3)
"""These four are the fields that need no offsets."""


@cython.final
@cython.cclass
class _Layout:
    """How the single texts of a call, or its pairs, become rows."""

    cutter: Cutter
    writer: RowWriter
    lists: ListMaker
    plan: Any
    engine: Any
    job: Any
    row_maker: SingleRowMaker

    def __init__(self, plan: Any, engine: Any, job: Any) -> None:
        short_texts: ShortTextEncoder = engine.short_texts
        self.cutter, self.writer, self.lists = plan.cutter(), plan.writer(), short_texts.lists
        self.plan, self.engine, self.job = plan, engine, job

    @cython.cfunc
    def locator(self) -> SingleRowMaker:
        if self.row_maker is None:
            self.row_maker = SingleRowMaker(self.plan, self.engine, dataclasses.replace(self.job, located=True), None)
        return self.row_maker


@cython.final
@cython.no_gc
@cython.cclass
class _Input:
    """One text or pair of a batch. Its row and its overflowing rows share it."""

    text: Any
    pair: Any
    layout: _Layout
    owner: Buffer  # of the ids
    ids: p_u32
    whole: Window  # counted from `ids`
    located: Buffer

    @cython.cfunc
    def first_window(self) -> Window:
        return self.layout.cutter.first_window(self.whole, self.pair is not None)

    @cython.cfunc
    def located_tokens(self) -> Buffer:
        again = cython.declare(Window)
        if self.located is None:
            located: Buffer = self.layout.locator().locate(self.text, self.pair, address(again))
            if located is None or again.end[0] != self.whole.end[0] or again.end[1] != self.whole.end[1]:
                raise AssertionError("a text has other tokens with offsets than without")
            self.located = located
        return self.located


@cython.final
@cython.no_gc
@cython.cclass
class LazyEncoding:
    """It has the fields and methods of `tokenizers.Encoding`, and is pickled as one."""

    given: _Input
    window: Window
    length: i64
    width: i64  # to which the batch is padded
    is_overflow: cython.bint
    row_lists: Any
    real: Any
    is_changed: cython.bint  # then only `real` is right

    def __init__(self) -> None:
        raise TypeError("only a backend makes these")

    @property
    def ids(self) -> list[int]:
        return self.real.ids if self.is_changed else self._by_runs(_ID)

    @property
    def type_ids(self) -> list[int]:
        return self.real.type_ids if self.is_changed else self._by_runs(_TYPE_ID)

    @property
    def attention_mask(self) -> list[int]:
        return self.real.attention_mask if self.is_changed else self._by_runs(_IS_ATTENDED)

    @property
    def special_tokens_mask(self) -> list[int]:
        return self.real.special_tokens_mask if self.is_changed else self._by_runs(_IS_SPECIAL)

    @property
    def tokens(self) -> list[str]:
        return self.real.tokens if self.is_changed else self._located().tokens()

    @property
    def offsets(self) -> list[tuple[int, int]]:
        return self.real.offsets if self.is_changed else self._located().offsets()

    @property
    def word_ids(self) -> list[int | None]:
        return self.real.word_ids if self.is_changed else self._located().word_ids()

    @property
    def sequence_ids(self) -> list[int | None]:
        return self.real.sequence_ids if self.is_changed else self._located().sequence_ids()

    @property
    def n_sequences(self) -> int:
        if self.is_changed:
            return self.real.n_sequences
        return 1 if self.given.pair is None else 2

    @property
    def overflowing(self) -> list[Any]:
        if self.is_changed:
            return self.real.overflowing
        windows: Buffer = Buffer()
        if not self.is_overflow:
            self.given.first_window()
            self.given.layout.cutter.push_overflow(windows)
        rows = []
        count: i64 = windows.size // cython.sizeof(Window)
        at: i64
        for at in range(count):
            row: LazyEncoding = _new_row(self.given, cython.cast(p_Window, windows.data)[at])
            row.pad_to(self.width)
            row.is_overflow = True
            rows.append(row)
        return rows

    def to_tokenizers(self) -> Any:
        """The same row as a real `tokenizers.Encoding`."""
        if self.real is None:
            real: Any = tokenizers.Encoding()
            real.__setstate__(msgspec.json.encode(self._state()))
            self.real = real
        return self.real

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(tokenizers.Encoding, name):
            raise AttributeError(f"an encoding has no attribute {name!r}")
        found = getattr(self.to_tokenizers(), name)
        self.is_changed |= name in _CHANGING_METHODS
        return found

    def __len__(self) -> int:
        return len(self.real) if self.is_changed else self.length

    def __reduce__(self) -> tuple[Any, ...]:
        return tokenizers.Encoding, (), self.to_tokenizers().__getstate__()

    def __repr__(self) -> str:
        return f"<LazyEncoding of {len(self):,} tokens>"

    @cython.cfunc
    @cython.exceptval(check=False)
    def pad_to(self, width: i64) -> cython.void:
        self.width, self.length = width, max(width, self.length)

    @cython.cfunc
    def _by_runs(self, field: cython.int) -> list:
        layout: _Layout = self.given.layout
        result: list = []
        number: i64
        for number in range(layout.writer.run_count()):
            run: Run = layout.writer.run(number, address(self.window), self.length)
            if not run.count:
                continue
            if field == _ID and run.side != NO_SIDE:
                part = layout.lists.to_list(self.given.ids + self.window.start[run.side], run.count)
            else:
                part = [_value_of(run, field)] * run.count
            if run.count == self.length:
                return part
            result += part
        return result

    @cython.cfunc
    def _located(self) -> Any:
        if self.row_lists is None:
            given: _Input = self.given
            located: Buffer = given.located_tokens()
            maker: SingleRowMaker = given.layout.locator()
            self.row_lists = maker.write(located, address(self.window), self.length, given.text, given.pair)
        return self.row_lists

    def _state(self) -> dict[str, Any]:
        """As `tokenizers` pickles an encoding."""
        writer: RowWriter = self.given.layout.writer
        ranges = {}
        at: i64 = 0
        number: i64
        for number in range(writer.run_count()):
            run: Run = writer.run(number, address(self.window), self.length)
            if run.side != NO_SIDE:
                ranges[run.side] = {"start": at, "end": at + run.count}
            at += run.count
        fields = ("ids", "type_ids", "tokens", "offsets", "special_tokens_mask", "attention_mask")
        overflowing = [row._state() for row in self.overflowing]
        rest = {"words": self.word_ids, "overflowing": overflowing, "sequence_ranges": ranges}
        return {name: getattr(self, name) for name in fields} | rest


@cython.cfunc
@cython.exceptval(check=False)
def _value_of(run: Run, field: cython.int) -> i64:
    if field == _ID:
        return run.id
    if field == _TYPE_ID:
        return run.type_id
    return run.attended if field == _IS_ATTENDED else run.side == NO_SIDE


@cython.cfunc
def _new_row(given: _Input, window: Window) -> LazyEncoding:
    """It has no padding yet."""
    row: LazyEncoding = LazyEncoding.__new__(LazyEncoding)
    row.given, row.window = given, window
    row.length = given.layout.writer.unpadded_length(address(window))
    return row


@cython.final
@cython.cclass
class BatchEncoder:
    """`encode_batch` for one set of options. Threads can share one."""

    engine: Any
    job: Any
    short_texts: ShortTextEncoder
    special: Any  # as `encode` takes it
    unknown: Any
    takes_words: cython.bint
    plan_for: Any
    layouts: list

    def __init__(self, engine: Any, special: str | None, unknown: str, takes_words: bool, plan_for: Any) -> None:
        """`plan_for` takes `is_paired`. A length that is too short for pairs may do for single texts."""
        self.engine, self.job, self.short_texts = engine, engine.job(False, special, unknown), engine.short_texts
        self.special, self.unknown, self.takes_words, self.plan_for = special, unknown, takes_words, plan_for
        self.layouts = [None, None]

    def encode(self, items: Any) -> list[Any] | None:
        """A row for each text or pair. None if something is neither, or is not made of lists, tuples and str."""
        if not isinstance(items, (list, tuple)):
            return None
        texts: list = []
        inputs: list = []
        given: _Input
        for item in items:
            given = self._input_of(item)
            if given is None:
                return None
            given.whole.source = len(inputs)
            self._add_side(given, 0, given.text, texts)
            self._add_side(given, 1, given.pair, texts)
            inputs.append(given)

        ids: Buffer
        ends: Buffer
        ids, ends = self._ids_of(texts, inputs)
        rows: list = []
        longest: i64 = 0
        row: LazyEncoding
        for given in inputs:
            _point_at_ids(given, ids, ends.as_i64())
            row = _new_row(given, given.first_window())
            longest = max(longest, row.length)
            rows.append(row)
        for row in rows:
            row.pad_to(row.given.layout.writer.width(longest))
        return rows

    @cython.cfunc
    def _input_of(self, item: Any) -> _Input:
        given: _Input = _Input.__new__(_Input)
        given.text = self._own_copy(item)
        if given.text is None and isinstance(item, (list, tuple)) and len(item) == 2:
            given.pair = self._own_copy(item[1])
            given.text = None if given.pair is None else self._own_copy(item[0])
        if given.text is None:
            return None  # type: ignore[return-value]
        is_paired: cython.bint = given.pair is not None
        if self.layouts[is_paired] is None:
            self.layouts[is_paired] = _Layout(self.plan_for(is_paired=is_paired), self.engine, self.job)
        given.layout = self.layouts[is_paired]
        return given

    @cython.cfunc
    def _own_copy(self, side: Any) -> Any:
        """A str, or a list of them that the caller cannot change before the offsets are read. None for the rest."""
        if not self.takes_words:
            return _plain_str(side)
        if not isinstance(side, (list, tuple)):
            return None
        words = [_plain_str(word) for word in side]
        return None if None in words else words

    @cython.cfunc
    def _add_side(self, given: _Input, number: cython.int, side: Any, texts: list) -> cython.int:
        """Append its text or its words. Until `_point_at_ids`, `whole` says which of `texts` those are."""
        given.whole.start[number] = len(texts)
        if type(side) is list:
            texts.extend(side)
        elif side is not None:
            texts.append(side)
        given.whole.end[number] = len(texts)
        return 0

    @cython.cfunc
    def _ids_of(self, texts: list, inputs: list) -> tuple:
        """The ids of all texts, and where each text's end."""
        if len(texts) == 1 and len(texts[0]) <= _LONGEST_LINE and (found := self._ids_of_line(texts[0])):
            return found
        views: Texts = Texts(texts)
        if views.length <= _MOST_FOR_ONE_THREAD and (found := self.engine.locate_short(views, self.job)):
            return found
        try:
            ids, bounds, _ = self.engine.encode(texts, self.job)
        except EncodeError as error:
            raise renamed(error, _Places(inputs).of) from None
        return ids, Buffer(bounds[1:])

    @cython.cfunc
    def _ids_of_line(self, line: str) -> Any:
        """Likewise, by the engine's shortest way. None if that refuses the line."""
        found: list = self.short_texts.encode(line, False, self.special, self.unknown)
        if found is None:
            return None
        ids: Buffer = Buffer()
        ends: Buffer = Buffer()
        for id_ in found:
            ids.push_u32(id_)
        ends.push_i64(len(found))
        return ids, ends


class _Places:
    """What the caller knows each of a batch's texts and words as."""

    def __init__(self, inputs: list[Any]) -> None:
        self.inputs = inputs

    def of(self, index: i64) -> str:
        given: _Input
        for given in self.inputs:
            if index < given.whole.end[1]:
                break
        side: cython.int = index >= given.whole.start[1]
        text = f"the pair of text {given.whole.source}" if side else f"text {given.whole.source}"
        return f"{text}, word {index - given.whole.start[side]}" if type(given.text) is list else text


@cython.cfunc
def _plain_str(text: Any) -> Any:
    """The kernels take no subclass of str, such as NumPy's. None for what is no str."""
    if type(text) is str:
        return text
    return str.__str__(text) if isinstance(text, str) else None


@cython.cfunc
def _point_at_ids(given: _Input, ids: Buffer, ends: p_i64) -> cython.int:
    """Turn the numbers of texts in `whole` into numbers of tokens."""
    first: i64 = _tokens_before(given.whole.start[0], ends)
    given.owner, given.ids = ids, ids.as_u32() + first
    side: cython.int
    for side in range(2):
        given.whole.start[side] = _tokens_before(given.whole.start[side], ends) - first
        given.whole.end[side] = _tokens_before(given.whole.end[side], ends) - first
    return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _tokens_before(text: i64, ends: p_i64) -> i64:
    return ends[text - 1] if text else 0
