cimport cython
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.models.whole_pieces cimport WholePieces
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.draft cimport Draft
from pairsmith.native.types cimport *

cdef enum:
    LONGEST_UNCUT = 15  # bytes of a piece that is not worth cutting into parts


@cython.final
cdef class PartEncoder:
    cdef Segmenter segmenter
    cdef WholePieces whole_pieces
    cdef Buffer seams
    cdef Draft draft
    cdef Keys waiting
    cdef Keys cut
    cdef Buffer waiting_text
    cdef Buffer segmented
    cdef Buffer segmented_ends
    cdef Buffer ids
    cdef Buffer ends

    cdef int start(self) except -1 nogil
    cdef int add_piece(self, p_u8 text, i64 size) except -1 nogil
    cdef int end_span(self) except -1 nogil
    cdef int finish(self) except -1 nogil

    cdef int _add_part(self, p_u8 text, i64 size) except -1 nogil
    cdef int _look_up(self) except -1 nogil
    cdef int _answer(self) except -1 nogil
