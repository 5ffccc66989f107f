cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Cache:
    cdef Buffer memory
    cdef p_Slot slots
    cdef u64 line_count
    cdef u64 most_lines
    cdef u64 inserted
    cdef Buffer arena
    cdef i64 most_arena
    cdef u64 seed
    cdef Slot absent
    cdef Probe probes[WINDOW + 1]
    cdef Buffer draft
    cdef Buffer holes
    cdef Buffer questions
    cdef Buffer texts
    cdef i64 asked

    cdef int look_up(self, p_Keys keys) except -1 nogil
    cdef int mark(self) except -1 nogil
    cdef int fill(self, p_u32 answers, p_i64 ends, Buffer out, Buffer marks) except -1 nogil

    cdef void _probe(self, p_Keys keys) noexcept nogil
    cdef int _look_closely(self, p_Probe probe, p_u8 key, i64 size) except -1 nogil
    cdef int _ask(self, p_Probe probe, p_u8 key, i64 size) except -1 nogil
    cdef int _hole(self, i64 question) except -1 nogil
    cdef int _store(self, p_Question question, p_u32 words, i64 count) except -1 nogil
    cdef p_Slot _line(self, u64 head, u64 tail) noexcept nogil
    cdef int _rebuild(self, u64 line_count, bint keep_arena) except -1 nogil
