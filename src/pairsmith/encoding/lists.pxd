cimport cython
from cpython.object cimport PyObject
from pairsmith.native.types cimport *

cdef enum:
    AT_ONCE = 256  # ids

ctypedef PyObject* p_Object
ctypedef PyObject** p_Items


@cython.final
cdef class ListMaker:
    cdef list integers

    cdef list to_list(self, p_u32 ids, i64 count)
    cdef object _new_integer(self, u32 id_)
