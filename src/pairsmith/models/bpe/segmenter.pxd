cimport cython
from pairsmith.models.bpe.lookups cimport Lookups
from pairsmith.models.bpe.merger cimport Merger
from pairsmith.models.bpe.symbols cimport *
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class BpeSegmenter(Segmenter):
    cdef Lookups lookups
    cdef Merger merger
    cdef Buffer symbols
    cdef Buffer pieces
    cdef Buffer spelling
    cdef Buffer plain_ids
    cdef p_Piece piece
    cdef i64 unknown_start
    cdef i64 unknown_end

    cdef int _merge(self) except -1 nogil
    cdef int _append_ids(self, p_Piece piece, Buffer ids) except -1 nogil
    cdef bint _spell_bytes(self, p_u8 text, i64 size) noexcept nogil
    cdef int _spell_symbols(self, p_u8 text, i64 size) except -1 nogil
    cdef bint _spell_fallback(self, p_u8 text, i64 start, i64 end, i64 affixes) except -1 nogil
    cdef int _note_unknown(self, i64 start, i64 end) except -1 nogil
    cdef int _push_unknown(self) except -1 nogil
    cdef int _push(self, u32 id_, i64 start, i64 end) except -1 nogil

cdef inline p_Symbol symbols_in(Buffer buffer) noexcept nogil:
    return <p_Symbol>buffer.data

cdef inline p_Piece pieces_in(Buffer buffer) noexcept nogil:
    return <p_Piece>buffer.data

# The room that a piece's symbols take, with a sentinel at each end.
cdef inline i64 bytes_for(i64 symbols) noexcept nogil:
    return sizeof(Symbol) * (symbols + 2)
