from pairsmith.inputs.offset_steps cimport OffsetStep
from pairsmith.inputs.rows cimport p_Row, p_Spaces
from pairsmith.native.types cimport *


cdef class Trimmer(OffsetStep):
    cdef object table
    cdef p_Spaces spaces_by_id
    cdef bint added
    cdef list keeps_first

    cdef int apply(self, p_Row row, object text, object pair) except -1
    cdef int _trim_once(self, p_Row row, object text, object pair, bint keep_first) except -1
