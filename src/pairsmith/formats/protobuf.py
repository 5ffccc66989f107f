"""Protocol buffers, as far as a SentencePiece model needs them.

A message is a row of fields. Each starts with a tag, which has the field's number and how its value is written.
Numbers are varints: seven bits a byte, the lowest first, with the high bit set in all but the last.

    0A 0A   0A 03 t h e   15 00 00 80 BF           field 1, 10 bytes: { field 1: "the", field 2: -1.0 }

The protobuf library would make a Python object of each of a model's pieces, which takes several times as long as
sentencepiece takes to load it all. So this is a kernel.
"""

# mypy cannot see the methods that the .pxd files define.
# mypy: disable-error-code="attr-defined"

from typing import Any

import cython
from cython import address, cast
from cython.cimports.libc.string import memcpy
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.strings import Strings
from cython.cimports.pairsmith.native.types import i64, p_u8, u32, u64

# How a value is written: the low bits of a tag.
_VARINT = cython.declare(u64, 0)
_EIGHT_BYTES = cython.declare(u64, 1)
_SIZED = cython.declare(u64, 2)
_FOUR_BYTES = cython.declare(u64, 5)
_FORM_BITS = cython.declare(u64, 3)
_FORM_MASK = cython.declare(u64, 7)

_VARINT_BITS = cython.declare(u64, 7)
_CONTINUES = cython.declare(u64, 0x80)

# The numbers of the fields: the pieces in a model, and the parts of a piece.
_PIECES = cython.declare(u64, 1)
_TEXT = cython.declare(u64, 1)
_SCORE = cython.declare(u64, 2)
_TYPE = cython.declare(u64, 3)
_HIGHEST_SETTING = cython.declare(u64, 100)
_NORMAL = cython.declare(u32, 1)


class MalformedMessage(ValueError):
    """The data is no message. Its argument is the byte at which the faulty field starts."""


class TruncatedMessage(MalformedMessage):
    """The field runs past the end of the data."""


@cython.final
@cython.cclass
class _Fields:
    """A walk through a message. After `advance`, a field has either a `value`, or `content` up to `at`."""

    data: p_u8
    at: i64
    end: i64
    start: i64
    number: u64
    form: u64
    value: u64
    content: i64

    @cython.cfunc
    def begin(self, data: p_u8, start: i64, end: i64) -> cython.void:
        self.data, self.at, self.end = data, start, end

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def advance(self) -> cython.bint:
        """False at the end of the message."""
        if self.at == self.end:
            return False
        self.start = self.at
        tag: u64 = self._varint()
        self.number, self.form = tag >> _FORM_BITS, tag & _FORM_MASK
        if self.number == 0:
            raise MalformedMessage(self.start)
        if self.form == _VARINT:
            self.value = self._varint()
        elif self.form == _SIZED:
            self._take(self._varint())
        elif self.form == _FOUR_BYTES:
            self._take(4)
        elif self.form == _EIGHT_BYTES:
            self._take(8)
        else:
            raise MalformedMessage(self.start)
        return True

    @cython.cfunc
    def _varint(self) -> u64:
        value: u64 = 0
        shift: u64 = 0
        while shift < 64:
            self._take(1)
            byte: u64 = self.data[self.content]
            value |= (byte & ~_CONTINUES) << shift
            if byte < _CONTINUES:
                return value
            shift += _VARINT_BITS
        raise MalformedMessage(self.start)

    @cython.cfunc
    @cython.inline
    def _take(self, size: u64) -> cython.int:
        if size > cast(u64, self.end - self.at):
            raise TruncatedMessage(self.start)
        self.content = self.at
        self.at += size
        return 0


def read_fields(data: bytes) -> dict[int, Any]:
    """The int or the bytes of each field, by their numbers. Of a field that is repeated, the last counts."""
    fields: _Fields = _Fields()
    fields.begin(data, 0, len(data))
    found: dict[int, Any] = {}
    while fields.advance():
        if fields.number <= _HIGHEST_SETTING:
            found[fields.number] = fields.value if fields.form == _VARINT else data[fields.content : fields.at]
    return found


def read_pieces(data: bytes, limit: i64) -> tuple[Strings, Any, Any, bytes]:
    """The texts, scores and types of a model's pieces, and its other fields. It stops after `limit` pieces and one."""
    fields: _Fields = _Fields()
    inner: _Fields = _Fields()
    texts: Strings = Strings()
    scores: Buffer = Buffer()
    types: Buffer = Buffer()
    others: Buffer = Buffer()
    fields.begin(data, 0, len(data))
    while texts.count() <= limit and fields.advance():
        if fields.number == _PIECES and fields.form == _SIZED:
            inner.begin(fields.data, fields.content, fields.at)
            _push_piece(inner, texts, scores, types)
        else:
            others.append(fields.data + fields.start, fields.at - fields.start)
    return texts, scores.array("float32"), types.array("uint32"), bytes(others)


@cython.cfunc
def _push_piece(fields: _Fields, texts: Strings, scores: Buffer, types: Buffer) -> cython.int:
    text: i64 = 0
    text_end: i64 = 0
    score_bits: u32 = 0
    type_: u32 = _NORMAL
    while fields.advance():
        if fields.number == _TEXT and fields.form == _SIZED:
            text, text_end = fields.content, fields.at
        elif fields.number == _SCORE and fields.form == _FOUR_BYTES:
            memcpy(address(score_bits), fields.data + fields.content, cython.sizeof(u32))
        elif fields.number == _TYPE and fields.form == _VARINT:
            type_ = cast(u32, fields.value)
    texts.data.append(fields.data + text, text_end - text)
    texts.finish()
    scores.push_u32(score_bits)
    return types.push_u32(type_)


def write_fields(fields: dict[int, Any]) -> bytes:
    """A message with these fields, by their numbers. A value is an int that is not negative, or bytes."""
    message: Buffer = Buffer()
    for number, value in fields.items():
        if isinstance(value, bytes):
            _push_sized(message, number, value, len(value))
        else:
            _push_tag(message, number, _VARINT)
            _push_varint(message, value)
    return bytes(message)


def write_pieces(texts: Strings, scores: Any, types: Any, mark: bytes) -> bytes:
    """What `read_pieces` reads. The arrays are of float32 and uint32. `mark` is one more field for the first."""
    score_bits: Buffer = Buffer(scores)
    type_of: Buffer = Buffer(types)
    message: Buffer = Buffer()
    piece: Buffer = Buffer()
    at: i64
    for at in range(texts.count()):
        piece.clear()
        _push_sized(piece, _TEXT, texts.start(at), texts.size(at))
        _push_tag(piece, _SCORE, _FOUR_BYTES)
        piece.append(score_bits.as_u32() + at, cython.sizeof(u32))
        if type_of.as_u32()[at] != _NORMAL:
            _push_tag(piece, _TYPE, _VARINT)
            _push_varint(piece, type_of.as_u32()[at])
        if at == 0:
            piece.append(cast(p_u8, mark), len(mark))
        _push_sized(message, _PIECES, piece.data, piece.size)
    return bytes(message)


@cython.cfunc
def _push_sized(message: Buffer, number: u64, content: p_u8, size: i64) -> cython.int:
    _push_tag(message, number, _SIZED)
    _push_varint(message, size)
    message.append(content, size)
    return 0


@cython.cfunc
def _push_tag(message: Buffer, number: u64, form: u64) -> cython.int:
    return _push_varint(message, number << _FORM_BITS | form)


@cython.cfunc
def _push_varint(message: Buffer, value: u64) -> cython.int:
    while value >= _CONTINUES:
        message.extend(1)[0] = value % _CONTINUES | _CONTINUES
        value >>= _VARINT_BITS
    message.extend(1)[0] = value
    return 0
