cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class _Stock:
    cdef Buffer memory
    cdef p_i64 sizes
    cdef i64 size_count
    cdef p_i64 first_of
    cdef p_i64 next_of
    cdef p_i64 row_of

    cdef void fill(self, i64 row, i64 room) noexcept nogil
    cdef i64 _take(self, i64 size, i64 row) noexcept nogil
    cdef i64 _count_up_to(self, i64 size) noexcept nogil
    cdef (i64, i64) _best_ending(self, i64 room) noexcept nogil
