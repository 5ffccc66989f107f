cimport cython
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.splitting.ranges cimport p_SplitText
from pairsmith.splitting.splitter cimport Splitter


@cython.final
cdef class Locator:
    cdef Splitter splitter
    cdef Segmenter segmenter
    cdef Table whole
    cdef Table traces
    cdef i64 cache_bytes
    cdef Buffer trace
    cdef Buffer located
    cdef Buffer ids
    cdef i64 lost
    cdef readonly i64 first_lost

    cdef void start(self, double dropout, u64 seed) noexcept
    cdef void finish(self) noexcept
    cdef int add_document(self, int special, bint located, Buffer out) except -1 nogil
    cdef int _align_document(self, p_SplitText sheet, p_u32 ids, p_u32 widths, Buffer out) except -1 nogil
    cdef p_SplitText _pieces(self, int special) except NULL nogil
    cdef i64 _merge_piece(self, p_SplitText sheet, i64 word, Buffer out) except -1 nogil
    cdef i64 _trace_piece(self, p_u8 text, i64 size, p_u32 origins, p_u32* triples) except -1 nogil
