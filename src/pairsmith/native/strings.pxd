cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Strings:
    cdef readonly Buffer data
    cdef readonly Buffer bounds

    cdef int add(self, object text) except -1
    cdef bint _add_translated(self, p_u8 text, p_u8 end, p_i32 table, i64 table_size) except -1

    cdef inline i64 count(self) noexcept nogil:
        return self.bounds.count_i64() - 1

    cdef inline p_u8 start(self, i64 index) noexcept nogil:
        return self.data.data + self.bounds.as_i64()[index]

    cdef inline i64 size(self, i64 index) noexcept nogil:
        return self.bounds.as_i64()[index + 1] - self.bounds.as_i64()[index]

    # Make one more string of the bytes that `data` has gained since the last.
    cdef inline int finish(self) except -1 nogil:
        self.bounds.push_i64(self.data.size)
