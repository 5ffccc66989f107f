from pairsmith.native.types cimport *

ctypedef const void* p_const

# A record of sorted counts, once read.
cdef struct Entry:
    p_u8 key
    u64 size
    u64 count
ctypedef Entry* p_Entry

# A table's record while it is sorted.
cdef struct Place:
    u64 start  # the key's first eight bytes, as a big-endian number
    p_Record record
ctypedef Place* p_Place
