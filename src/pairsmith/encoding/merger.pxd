cimport cython
from pairsmith.encoding.symbols cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *


@cython.final
cdef class Rules:
    cdef Buffer ranks
    cdef u64 buckets
    cdef Buffer results
    cdef Buffer symbols
    cdef i64 symbol_count
    cdef Buffer seams
    cdef Buffer characters
    cdef Buffer prefix
    cdef Buffer suffix
    cdef Buffer fallbacks
    cdef Buffer byte_symbols
    cdef Table whole
    cdef bint byte_level
    cdef bint plain
    cdef i64 unknown
    cdef bint fuse_unknown


@cython.final
cdef class Merger:
    cdef Rules rules
    cdef Buffer symbols
    cdef Buffer tree
    cdef Buffer skipped
    cdef Buffer spelling
    cdef i64 count
    cdef u32 highest
    cdef i64 pending_start
    cdef i64 pending_end
    cdef i64 lost
    cdef i64 first_lost
    cdef double dropout
    cdef u64 random

    cdef p_Symbol merge(self, p_u8 piece, i64 size) except NULL nogil
    cdef int _start_from_bytes(self, p_u8 piece, i64 size) except -1 nogil
    cdef u64 _learn_character(self, p_u8 character, i64 size) except? 0 nogil
    cdef int _start_carefully(self, p_u8 piece, i64 size) except -1 nogil
    cdef bint _fall_back(self, p_u8 piece, i64 start, i64 end, i64 variant) except -1 nogil
    cdef int _unknown(self, i64 start, i64 end) except -1 nogil
    cdef int _flush_unknown(self) except -1 nogil
    cdef int _add(self, u32 id_, i64 start, i64 end) except -1 nogil
    cdef p_Symbol _merge_symbols(self) except NULL nogil
    cdef bint _drops(self) noexcept nogil
