cimport cython
from pairsmith.native.mixing cimport golden
from pairsmith.native.table cimport Table, value_of
from pairsmith.native.types cimport *

cdef enum:
    SIEVE_BITS = 14

# A hash that needs no loop: of a piece's size, and of its first, middle and last byte.
cdef inline u64 sieve_place(p_u8 text, u64 size) noexcept nogil:
    return (size << 24 | <u64>text[0] << 16 | <u64>text[size >> 1] << 8 | text[size - 1]) * golden() >> 64 - SIEVE_BITS


@cython.final
cdef class WholePieces:
    cdef Table ids
    cdef u8 sieve[1 << SIEVE_BITS]

    cdef p_u32 _find(self, p_u8 text, i64 size) noexcept nogil

    # Where the id of a piece is, or NULL. The piece must not be empty.
    cdef inline p_u32 find(self, p_u8 text, i64 size) noexcept nogil:
        return self._find(text, size) if unlikely(self.sieve[sieve_place(text, size)]) else NULL
