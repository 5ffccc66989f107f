from cpython.object cimport PyObject
from pairsmith.decoding.entries cimport p_TokenEntry
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

ctypedef PyObject* p_Object

cdef extern from "Python.h":
    p_Object* PySequence_Fast_ITEMS(object)
    bint PyLong_CheckExact(p_Object)

cdef object read_ids(object ids, Buffer target, p_TokenEntry entries)

# It takes no reference. That would write to the int, and so double the traffic with memory.
cdef inline i64 value_of_int(p_Object item) except? -1:
    return <object>item
