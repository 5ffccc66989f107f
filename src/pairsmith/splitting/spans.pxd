from pairsmith.native.types cimport *

cdef i64 find_cuts(p_u8 table, p_Keys keys, i64 position, i64 size) noexcept nogil
