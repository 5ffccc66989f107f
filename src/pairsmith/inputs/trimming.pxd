cimport cython
from pairsmith.inputs.rows cimport p_Row, p_Spaces
from pairsmith.native.types cimport *


@cython.final
cdef class Trimmer:
    cdef object table
    cdef p_Spaces spaces_by_id
    cdef bint added
    cdef list keeps_first

    cdef int trim(self, p_Row row, str text, str pair) except -1
    cdef int _trim_once(self, p_Row row, str text, str pair, bint keep_first) except -1
