cimport cython
from pairsmith.inputs.rows cimport p_Row
from pairsmith.native.types cimport *


cdef class OffsetStep:
    cdef int apply(self, p_Row row, object text, object pair) except -1


@cython.final
cdef class ByteCursor:
    cdef str text
    cdef i64 character
    cdef i64 byte

    cdef i64 move_to(self, str text, i64 character) except -1


cdef class ByteCounter(OffsetStep):
    cdef ByteCursor in_text
    cdef ByteCursor in_pair

    cdef int apply(self, p_Row row, object text, object pair) except -1


cdef str source_at(p_Row row, i64 at, object text, object pair)
