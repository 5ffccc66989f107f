cimport cython
from pairsmith.encoding.located cimport *
from pairsmith.models.segmenter cimport Segmenter, p_Traced
from pairsmith.models.whole_pieces cimport WholePieces
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.shared_cache cimport CacheHandle
from pairsmith.native.types cimport *
from pairsmith.splitting.ranges cimport p_SplitText
from pairsmith.splitting.splitter cimport Splitter


@cython.final
cdef class Locator:
    cdef Splitter splitter
    cdef Segmenter segmenter
    cdef WholePieces whole_pieces
    cdef CacheHandle cache
    cdef Buffer trace
    cdef Buffer located
    cdef Buffer ids
    cdef i64 lost
    cdef readonly i64 first_lost

    cdef int _add_document(self, bint special_as_text, bint with_offsets, Buffer out) except -1 nogil
    cdef int _align_document(self, p_SplitText pieces, p_u32 ids, p_u32 widths, Buffer out) except -1 nogil
    cdef p_SplitText _find_pieces(self, bint special_as_text) except NULL nogil
    cdef i64 _locate_piece(self, p_SplitText pieces, i64 word, Buffer out) except -1 nogil
    cdef i64 _trace_piece(self, p_u8 text, i64 size, p_u32 origins, p_Traced* tokens) except -1 nogil

cdef inline p_Located located_in(Buffer buffer) noexcept nogil:
    return <p_Located>buffer.data

cdef inline i64 count_located(Buffer buffer) noexcept nogil:
    return <u64>buffer.size // sizeof(Located)

cdef inline void set_count_located(Buffer buffer, i64 count) noexcept nogil:
    buffer.size = count * sizeof(Located)
