cimport cython
from pairsmith.encoding.located cimport p_Located
from pairsmith.inputs.rows cimport Run, p_Place, p_Row, p_Window
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class RowWriter:
    cdef Buffer memory
    cdef p_Place places
    cdef i64 place_count
    cdef i32 pad_id
    cdef i32 pad_type_id
    cdef bint pad_left
    cdef i64 fixed_width
    cdef i64 multiple

    cdef i64 unpadded_length(self, p_Window window) noexcept nogil
    cpdef i64 width(self, i64 longest) noexcept
    cdef i64 run_count(self) noexcept nogil
    cdef Run run(self, i64 number, p_Window window, i64 length) noexcept nogil
    cdef void write(self, p_Row row, p_Window window, p_Located texts, p_Located pairs) noexcept nogil
