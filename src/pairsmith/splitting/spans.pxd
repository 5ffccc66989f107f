from pairsmith.native.types cimport *

# The bits of the table's entry for a pair of bytes. splitting/cuts.py writes them.
cdef enum:
    CUT_BEFORE = 1
    CUT_BETWEEN = 2

cdef i64 find_cuts(p_u8 table, p_Keys keys, i64 position, i64 size) noexcept nogil
