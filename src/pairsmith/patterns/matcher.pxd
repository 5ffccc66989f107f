cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


cdef class Matcher:
    cdef Buffer found

    cdef i64 find(self, p_u8 text, i64 start, i64 end) except -1 nogil


@cython.final
cdef class Automaton(Matcher):
    cdef object dfa
    cdef p_u8 classes
    cdef p_u32 table
    cdef p_u8 openers
    cdef i64 columns
    cdef i64 states
    cdef u32 plain_below
    cdef int only_opener
    cdef bint may_loop
    cdef Buffer visits

    cdef i64 match(self, p_u8 text, i64 position, i64 end) noexcept nogil
    cdef i64 _attempt(self, p_u8 text, i64 position, i64 end, i64 base) noexcept nogil
    cdef bint _seen_before(self, i64 block, u32 row) noexcept nogil


@cython.final
cdef class Backtracker(Matcher):
    cdef object search
