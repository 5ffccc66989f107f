cimport cython
from pairsmith.encoding.encoder cimport Encoder


@cython.final
cdef class Pool:
    cdef object new_encoder
    cdef Encoder latest
    cdef list others
    cdef list buffers

    cpdef Encoder take(self)
    cpdef give_back(self, Encoder encoder)
