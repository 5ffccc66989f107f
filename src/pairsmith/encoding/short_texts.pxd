cimport cython
from pairsmith.encoding.encoder cimport Encoder
from pairsmith.encoding.lists cimport ListMaker
from pairsmith.encoding.pool cimport Pool
from pairsmith.native.buffer cimport Buffer


@cython.final
cdef class ShortTextEncoder:
    cdef ListMaker lists
    cdef Pool pool
    cdef Buffer before
    cdef Buffer after
    cdef bint only_matches
    cdef bint only_usual
    cdef bint usually_as_text

    cdef list encode(self, object text, bint with_template, object special, object unknown)
    cdef int _draft(self, Encoder encoder, bint with_template, bint special_as_text) except -1
    cdef list _result(self, Encoder encoder, bint may_lose)
