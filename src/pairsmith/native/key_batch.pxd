cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    BATCH = 256  # enough keys to hide the wait for memory, and few enough that what is fetched stays in the cache


@cython.final
cdef class KeyBatch:
    cdef Keys keys
    cdef Buffer text
    cdef u64 amounts[BATCH]

    cdef int push(self, p_u8 key, i64 size, u64 amount) except -1 nogil
    cdef void clear(self) noexcept nogil

    cdef inline bint is_full(self) noexcept nogil:
        return self.keys.count == BATCH
