cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.words cimport Words


@cython.final
@cython.no_gc_clear
cdef class Pairs:
    cdef Words words
    cdef p_Pair slots
    cdef u64 slot_count
    cdef u64 used
    cdef Buffer table
    cdef Buffer heap
    cdef Buffer lengths
    cdef Buffer changes
    cdef Buffer touched
    cdef Buffer found
    cdef u64 floor
    cdef u64 tier
    cdef u64 minimum
    cdef bint merged_any
    cdef readonly u64 tokens

    cdef int _next_tier(self) except -1
    cdef int _index(self) except -1
    cdef int _index_symbols(self) except -1
    cdef void _forget_all(self) noexcept
    cdef int _resize(self, u64 slot_count) except -1
    cdef p_Pair _slot(self, u64 key) noexcept
    cdef p_Pair _pair(self, u64 key) except NULL
    cdef p_u32 _track(self, p_Pair pair) except NULL
    cdef int _make_room(self, u64 token) except -1
    cdef i64 _rewrite(self, p_Pair pair, u32 left, u32 right, u32 token) except -1
    cdef int _recount(self, u32 left, u32 right, u32 token) except -1
