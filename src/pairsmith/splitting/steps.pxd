cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.patterns.matcher cimport Automaton, Matcher
from pairsmith.splitting.ranges cimport *


cdef class Step:
    cdef public Step following
    cdef Buffer ranges

    cdef int run(self, p_SplitText sheet) except -1 nogil
    cdef int _begin(self) except -1 nogil
    cdef int _text(self, p_SplitText sheet, p_Range whole) except -1 nogil
    cdef int _token(self, p_SplitText sheet, p_Range whole) except -1 nogil
    cdef void _finish(self, p_SplitText sheet) noexcept nogil


@cython.final
cdef class Split(Step):
    cdef Matcher matcher
    cdef bint invert
    cdef int behavior

    cdef int _stretch(self, p_Range whole, i64 start, i64 end, int matched, int previous) except -1 nogil


@cython.final
cdef class AddedTokens(Step):
    cdef Automaton matcher
    cdef Automaton word
    cdef Automaton space
    cdef Table entries
    cdef bint all_special

    cdef bint _touches_word(self, p_u8 text, p_Range whole, i64 start, i64 end) noexcept nogil
    cdef i64 _space_before(self, p_u8 text, i64 limit, i64 position) noexcept nogil


cdef class Copying(Step):
    cdef Buffer text
    cdef Buffer origins

    cdef int _copy(self, p_SplitText sheet, i64 start, i64 end) except -1 nogil
    cdef int _insert(self, p_SplitText sheet, Buffer content, i64 source) except -1 nogil


@cython.final
cdef class Prefix(Copying):
    cdef Buffer content
    cdef bint unless_present
    cdef bint opening_only


@cython.final
cdef class Rewrite(Copying):
    cdef Matcher matcher
    cdef Buffer content
    cdef object convert
    cdef bint with_previous
    cdef Table memo

    cdef int _converted(self, p_SplitText sheet, i64 start, i64 end) except -1 nogil
    cdef int _learn(self, p_u8 key, i64 size) except -1
