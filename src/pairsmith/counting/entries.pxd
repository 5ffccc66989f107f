from pairsmith.native.types cimport *

ctypedef const void* p_const

# A byte of a LEB128 number.
cdef enum:
    DIGIT_BITS = 7
    DIGIT = 0x7F
    MORE = 0x80  # another byte follows

# A record of sorted counts, once read.
cdef struct Counted:
    p_u8 key
    u64 size
    u64 count
ctypedef Counted* p_Counted

# A table's record while it is sorted.
cdef struct SortKey:
    u64 prefix  # the key's first eight bytes, as a big-endian number
    p_Record record
ctypedef SortKey* p_SortKey
