cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *
from pairsmith.patterns.matcher cimport Automaton


cdef class Rule:
    cdef bint allows(self, p_u8 token, i64 size) except -1 nogil


cdef class AllOf(Rule):
    cdef list owned
    cdef Buffer rules  # the same, for code without the GIL

    cdef bint allows(self, p_u8 token, i64 size) except -1 nogil


cdef class Matching(Rule):
    cdef Automaton pattern

    cdef bint allows(self, p_u8 token, i64 size) except -1 nogil


cdef class Lacking(Rule):
    cdef Automaton pattern

    cdef bint allows(self, p_u8 token, i64 size) except -1 nogil


cdef class FewWords(Rule):
    cdef i64 limit
    cdef u32 space_marker

    cdef bint allows(self, p_u8 token, i64 size) except -1 nogil


cdef class WholeCharacters(Rule):
    cdef bint allows(self, p_u8 token, i64 size) except -1 nogil


cdef class InBytes(Rule):
    cdef Rule rule
    cdef Buffer spelled

    cdef bint allows(self, p_u8 token, i64 size) except -1 nogil
