cimport cython
from pairsmith.encoding.merger cimport Merger
from pairsmith.encoding.symbols cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.splitting.ranges cimport *
from pairsmith.splitting.splitter cimport Splitter


@cython.final
cdef class Encoder:
    cdef Splitter splitter
    cdef Merger merger
    cdef Table whole
    cdef Table spans
    cdef Table parts
    cdef Table traces
    cdef Buffer seams
    cdef i64 cache_bytes
    cdef Keys span_keys
    cdef Keys part_keys
    cdef public Buffer out
    cdef Buffer trace
    cdef readonly i64 first_lost

    cdef int encode_document(self, bint continued, int special) except -1 nogil
    cdef int _segment(self, p_u8 text, i64 size) except -1 nogil
    cdef int _span(self, p_u8 text, i64 size) except -1 nogil
    cdef int _piece(self, p_u8 text, i64 size, bint alone) except -1 nogil
    cdef int _fragments(self, p_u8 text, i64 size) except -1 nogil
    cdef int _merge(self, p_u8 text, i64 size, bint remember) except -1 nogil
    cdef int _remember(self, Table cache, p_u8 text, i64 size, i64 start, i64 lost) except -1 nogil
    cdef int _locate_document(self, int special, bint located) except -1 nogil
    cdef i64 _trace_piece(self, p_u8 text, i64 size, p_u32* triples) except -1 nogil
