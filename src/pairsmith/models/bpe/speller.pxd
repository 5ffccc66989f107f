cimport cython
from pairsmith.models.bpe.merger cimport Merger, Rules
from pairsmith.models.bpe.symbols cimport *
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *


@cython.final
cdef class Alphabet:
    cdef Rules rules
    cdef Buffer ids
    cdef i64 id_count
    cdef Buffer byte_ranks
    cdef Buffer seams
    cdef Buffer characters
    cdef Buffer prefix
    cdef Buffer suffix
    cdef Buffer fallbacks
    cdef Buffer byte_symbols
    cdef bint byte_level
    cdef bint plain
    cdef i64 unknown
    cdef bint fuse_unknown
    cdef Table parts

    cdef int append_plain(self, Buffer ids, u32 id_) except -1 nogil
    cdef u64 learn_character(self, p_u8 character, i64 size) noexcept nogil


@cython.final
cdef class Speller(Segmenter):
    cdef Alphabet alphabet
    cdef Merger merger
    cdef Buffer symbols
    cdef Buffer pieces
    cdef Buffer spelling
    cdef p_Piece piece
    cdef i64 pending_start
    cdef i64 pending_end
    cdef Buffer plain_ids

    cdef int _merge(self) except -1 nogil
    cdef bint _from_bytes(self, p_u8 text, i64 size) noexcept nogil
    cdef int _carefully(self, p_u8 text, i64 size) except -1 nogil
    cdef bint _fall_back(self, p_u8 text, i64 start, i64 end, i64 variant) except -1 nogil
    cdef int _unknown(self, i64 start, i64 end) except -1 nogil
    cdef int _flush_unknown(self) except -1 nogil
    cdef int _push(self, u32 id_, i64 start, i64 end) except -1 nogil
