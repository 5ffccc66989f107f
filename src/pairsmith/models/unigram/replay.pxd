cimport cython
from pairsmith.models.unigram.search cimport Path, PathSearch
from pairsmith.models.unigram.steps cimport RANKS
from pairsmith.models.unigram.tables cimport UnigramTables
from pairsmith.models.unigram.unknowns cimport Unknowns
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Replay:
    cdef UnigramTables tables
    cdef PathSearch search
    cdef Unknowns unknowns
    cdef double limits[RANKS]
    cdef Buffer opener
    cdef u32 top_rank
    cdef double largest_sum
    cdef double largest_step
    cdef double rounding
    cdef Buffer steps
    cdef Buffer settled
    cdef Buffer word

    cdef int write_steps(self, Path* path, Buffer steps) except -1 nogil
    cdef bint is_left_for_later(self, p_u8 word, i64 size) noexcept nogil
    cdef int write_symbols(self, p_u8 word, i64 size, Buffer steps) except -1 nogil
    cdef int settle(self, Buffer ids, Buffer ends) except -1 nogil

    cdef bint _opens(self, p_u8 word, i64 size) noexcept nogil
    cdef u32 _rank_for(self, Path* path) noexcept nogil
    cdef p_u32 _settle_segment(self, p_u32 step, p_u32 end) except NULL nogil
    cdef p_u32 _add_in_singles(self, p_u32 step, p_u32 end, double* total) noexcept nogil
    cdef p_u32 _add_in_doubles(self, p_u32 first, p_u32 end, double* total) noexcept nogil
    cdef p_u32 _search_again(self, p_u32 first, p_u32 end, double* total) except NULL nogil
