cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Cache:
    cdef Buffer memory
    cdef p_Slot slots
    cdef u64 line_bits
    cdef u64 most_line_bits
    cdef u64 inserted
    cdef Buffer arena
    cdef i64 most_arena
    cdef u64 seeds[3]
    cdef Probe probes[WINDOW + 1]
    cdef Fetch fetches[WINDOW + 1]
    cdef i64 fetching
    cdef Buffer draft
    cdef Buffer holes
    cdef Buffer questions
    cdef Buffer texts
    cdef i64 asked

    cdef int look_up(self, p_Keys keys) except -1 nogil
    cdef int count(self, p_Keys keys, p_Keys rest, Buffer rest_text) except -1 nogil
    cdef int mark(self) except -1 nogil
    cdef int fill(self, Buffer out, Buffer marks) except -1 nogil

    cdef void _probe(self, p_Keys keys) noexcept nogil
    cdef int _copy_values(self, p_Keys keys) except -1 nogil
    cdef int _look_closely(self, p_Keys keys, i64 at) except -1 nogil
    cdef bint _fetch(self, p_Keys keys) noexcept nogil
    cdef int _ask(self, p_Probe probe, p_Slot present, p_u8 key, i64 size) except -1 nogil
    cdef p_Slot _claim(self, p_Probe probe) noexcept nogil
    cdef int _grow_if_crowded(self) except -1 nogil
    cdef int _store(self, p_Question question, i64 number) except -1 nogil
    cdef int _rebuild(self, u64 line_bits, bint keep_arena) except -1
