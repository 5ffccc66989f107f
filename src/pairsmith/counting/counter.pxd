cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.cache cimport Cache
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.splitting.splitter cimport Splitter


@cython.final
cdef class Counter:
    cdef Splitter splitter
    cdef Cache short_spans
    cdef Table spans
    cdef Keys rest_keys
    cdef Buffer rest_text
    cdef readonly Table pieces
    cdef Keys span_keys
    cdef Keys piece_keys
    cdef Buffer piece_text
    cdef u64 amounts[WINDOW]

    cdef int _segment(self, p_u8 text, i64 size) except -1 nogil
    cdef int _split_spans(self) except -1 nogil
    cdef int _split(self, p_u8 span, i64 size, u64 count) except -1 nogil
    cdef int _count_rest(self) except -1 nogil
    cdef int _count_pieces(self) except -1 nogil
