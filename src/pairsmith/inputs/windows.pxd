from pairsmith.native.types cimport *

# One row of model inputs: the number of its text, and which tokens of that text and of its pair it holds.
cdef struct Window:
    i64 source
    i64 start[2]
    i64 end[2]
ctypedef Window* p_Window

# A place in the template. `sequence` is 0 or 1 for a text, and -1 for a fixed token.
cdef struct Item:
    i32 sequence
    i32 type_id
    i32 id

cdef void* memory_of(object array) except? NULL
