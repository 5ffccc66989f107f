cimport cython
from pairsmith.models.one_by_one cimport OneByOneSegmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.patterns.matcher cimport Automaton

# What is looked up.
cdef enum:
    PIECE
    WORD
    CHARACTER


@cython.final
cdef class WordLevelSegmenter(OneByOneSegmenter):
    cdef Table words
    cdef int unit
    cdef Automaton user_defined
    cdef Buffer byte_ids

    cdef i64 _end_of_unit(self, p_u8 text, i64 start, i64 size) noexcept nogil
    cdef int _add_unknown(self, p_u8 text, i64 start, i64 end, Buffer tokens) except -1 nogil
