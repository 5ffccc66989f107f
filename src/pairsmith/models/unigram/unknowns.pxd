cimport cython
from pairsmith.models.unigram.tables cimport UnigramTables
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Unknowns:
    cdef UnigramTables tables
    cdef Buffer text
    cdef Buffer ids
    cdef i64 lost
    cdef i64 first_lost

    cdef int write_ids(self, p_u32 steps, i64 count, Buffer ids) except -1 nogil
    cdef int write_traced(self, p_u32 steps, i64 count, Buffer tokens) except -1 nogil

    cdef i64 _trace_run(self, p_u32 steps, i64 count, i64 start, Buffer tokens) except -1 nogil
    cdef i64 _run_at(self, p_u32 steps, i64 count) noexcept nogil
    cdef int _write_run(self, p_u32 steps, i64 count, Buffer ids) except -1 nogil
    cdef bint _may_spell_a_token(self, p_u32 steps, i64 count) noexcept nogil
    cdef int _spell(self, p_u32 steps, i64 count) except -1 nogil
    cdef bint _write_bytes(self, p_u32 steps, i64 count, Buffer ids) except -1 nogil
