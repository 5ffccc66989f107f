cimport cython
from pairsmith.models.bpe.lookups cimport Lookups
from pairsmith.models.bpe.symbols cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Speller:
    cdef Lookups lookups
    cdef Buffer ids
    cdef Buffer ranks
    cdef Buffer pieces
    cdef Buffer extents
    cdef i64 first_lost
    cdef Buffer spelling
    cdef Extent held_back

    cdef int clear(self) except -1 nogil
    cdef p_Piece spell(self, p_u8 text, i64 size, bint traced) except NULL nogil

    cdef int _push_wall(self) except -1 nogil
    cdef bint _spell_bytes(self, p_u8 text, i64 size) except -1 nogil
    cdef int _spell_symbols(self, p_Piece piece, p_u8 text, i64 size) except -1 nogil
    cdef bint _spell_fallback(self, p_u8 text, Extent extent, i64 affixes) except -1 nogil
    cdef int _note_unknown(self, p_Piece piece, Extent extent) except -1 nogil
    cdef int _push_unknown(self) except -1 nogil
    cdef int _push(self, u32 id_, Extent extent) except -1 nogil

    cdef inline p_Piece piece_at(self, i64 index) noexcept nogil:
        return <p_Piece>self.pieces.data + index

    cdef inline p_Extent extent_at(self, i64 index) noexcept nogil:
        return <p_Extent>self.extents.data + index
