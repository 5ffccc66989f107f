cimport cython
from pairsmith.native.types cimport *


@cython.final
cdef class ListMaker:
    cdef list integers

    cdef list to_list(self, p_u32 ids, i64 count)
