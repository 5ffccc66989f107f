cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *
from pairsmith.splitting.ranges cimport *
from pairsmith.splitting.steps cimport Step


@cython.final
cdef class Splitter:
    cdef Step front
    cdef Step back
    cdef Step marker
    cdef Buffer cuts
    cdef Buffer document
    cdef Buffer origins
    cdef Range whole
    cdef Range span
    cdef SplitText segments
    cdef SplitText pieces

    cdef int find_segments(self, bint continued, bint special_as_text, bint trace) except -1 nogil
    cdef int find_pieces(self, p_u8 text, i64 size) except -1 nogil
    cdef p_u32 _number_characters(self) except NULL nogil
