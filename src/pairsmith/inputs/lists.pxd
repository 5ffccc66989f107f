cimport cython
from pairsmith.inputs.rows cimport Row


@cython.final
cdef class RowLists:
    cdef Row row
    cdef object owner
    cdef object spec
    cdef list fixed
    cdef str pad
