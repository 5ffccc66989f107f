cimport cython
from pairsmith.native.types cimport *

cdef enum:
    BATCH = 256  # enough keys to hide the wait for memory, and few enough that what is fetched stays in the cache


@cython.final
cdef class KeyBatch:
    cdef Lookup lookups[BATCH]
    cdef i64 count

    cdef inline void push(self, p_u8 key, i64 size, u64 amount) noexcept nogil:
        self.lookups[self.count], self.count = Lookup(key, size, amount, 0), self.count + 1

    cdef inline bint is_full(self) noexcept nogil:
        return self.count == BATCH
