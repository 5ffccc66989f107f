from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef extern from "Python.h":
    object PyUnicode_New(Py_ssize_t size, Py_UCS4 highest)

cdef bint is_ascii(p_u8 data, i64 size) noexcept
cdef object text_of_ascii(p_u8 data, i64 size)
cdef object text_of_utf8(p_u8 data, i64 size, Buffer points, bytes errors)
