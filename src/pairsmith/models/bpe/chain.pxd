cimport cython
from pairsmith.models.bpe.ranks cimport Ranks, Unranked
from pairsmith.models.bpe.symbols cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    PAIRS_AT_ONCE = 256


@cython.final
cdef class Chain:
    cdef Links links
    cdef Buffer next
    cdef Buffer previous
    cdef Unranked unranked[PAIRS_AT_ONCE]

    cdef int link(self, Buffer ids, Buffer known_ranks, Ranks ranks) except -1 nogil
    cdef p_u32 write_tokens(self, p_Piece piece, p_u32 target) noexcept nogil
    cdef u32 last_join(self, p_Piece piece) noexcept nogil

    cdef void _rank(self, i64 start, i64 end, Ranks ranks) noexcept nogil
