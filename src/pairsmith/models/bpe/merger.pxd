cimport cython
from pairsmith.models.bpe.symbols cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Rules:
    cdef Buffer memory
    cdef Ranks ranks
    cdef Buffer result_memory
    cdef p_u32 results

    cdef u32 result(self, u32 rank) noexcept nogil
    cdef u32 rank(self, u64 left, u64 right) noexcept nogil


@cython.final
cdef class Merger:
    cdef Rules rules
    cdef Buffer order
    cdef Buffer trees
    cdef Buffer skipped
    cdef double dropout
    cdef u64 random

    cdef int merge(self, p_Symbol symbols, p_Piece pieces, i64 count) except -1 nogil
    cdef int _skip_dropped(self, p_Lane lane) except -1 nogil
    cdef bint _drops(self) noexcept nogil
