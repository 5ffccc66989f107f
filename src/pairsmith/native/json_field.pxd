cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.texts cimport Texts
from pairsmith.native.types cimport *

cdef enum:
    GROUP = 64  # bytes that are marked at once, and that are copied at once
    REACH = 56  # marks that a word is sure to have, wherever in a byte of marks it begins
    END = -1  # in place of a byte
    ELSEWHERE = -1  # in place of the number of keys that have led towards the field
    DEEPEST = 64


@cython.final
cdef class FieldReader:
    cdef Texts keys
    cdef Texts found
    cdef p_u8 data
    cdef i64 size
    cdef i64 at
    cdef p_u8 marks
    cdef p_u8 out
    cdef i64 string_size

    cdef bint _records(self) except -1 nogil
    cdef bint _value(self, i64 step, i64 depth) except -1 nogil
    cdef bint _object(self, i64 step, i64 depth) except -1 nogil
    cdef bint _list(self, i64 depth) except -1 nogil
    cdef bint _is_key(self, i64 step) noexcept nogil
    cdef bint _string(self) noexcept nogil
    cdef inline bint _number(self) noexcept nogil
    cdef inline bint _digits(self) noexcept nogil
    cdef inline bint _word(self, const char* word) noexcept nogil
    cdef inline bint _sign(self, int byte) noexcept nogil
    cdef inline bint _take(self, int byte) noexcept nogil
    cdef inline void _skip_spaces(self) noexcept nogil
    cdef inline int _peek(self) noexcept nogil
