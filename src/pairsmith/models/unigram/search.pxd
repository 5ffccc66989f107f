cimport cython
from pairsmith.models.unigram.edges cimport EdgeFinder, p_Edge
from pairsmith.models.unigram.tables cimport UnigramTables
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum Manner:
    IN_DOUBLES
    IN_SINGLES
    AT_RANDOM

# What is known of the paths that end between two symbols. `start` and `token` are the last edge of the chosen one.
cdef struct Place:
    double best
    double second
    u32 start
    u32 token
ctypedef Place* p_Place

cdef struct Path:
    p_u8 text
    i64 size
    p_u32 steps
    i64 count
    i64 symbols
    double total
    double lead  # the least by which it beat another path, at any of its places
    bint has_unknown


@cython.final
cdef class PathSearch:
    cdef UnigramTables tables
    cdef EdgeFinder finder
    cdef Buffer text
    cdef Buffer starts
    cdef Buffer symbols
    cdef Buffer places
    cdef Buffer steps
    cdef Manner own_manner
    cdef double alpha
    cdef u64 state

    cdef int clear(self) except -1 nogil
    cdef int add(self, p_u8 text, i64 size) except -1 nogil
    cdef int run(self, Manner manner, double before) except -1 nogil
    cdef int alone(self, p_u8 text, i64 size, Manner manner, double before, Path* path) except -1 nogil
    cdef int follow(self, i64 piece, Path* path) except -1 nogil

    cdef int _offer(self, Manner manner) except -1 nogil
    cdef void _offer_in_singles(self, p_Edge edges, i64 count) noexcept nogil
    cdef void _offer_at_random(self, p_Edge edges, i64 count) noexcept nogil
    cdef void _start_from_zero(self, i64 start) noexcept nogil

    cdef inline i64 count(self) noexcept nogil:
        return self.starts.count_i64() - 1

    cdef inline i64 start_of(self, i64 piece) noexcept nogil:
        return self.starts.as_i64()[piece]

    cdef inline i64 end_of(self, i64 piece) noexcept nogil:
        return self.starts.as_i64()[piece + 1] - 1

    cdef inline p_Place first_place(self) noexcept nogil:
        return <p_Place>self.places.data
