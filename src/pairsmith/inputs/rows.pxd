from pairsmith.native.types cimport *

# One row of model inputs: the number of its text, and which tokens it holds of each side. Side 0 is the text, and
# side 1 its pair.
cdef struct Window:
    i64 source
    i64 start[2]
    i64 end[2]
ctypedef Window* p_Window

cdef inline i64 size_of_side(p_Window window, int side) noexcept nogil:
    return window.end[side] - window.start[side]

cdef enum:
    NO_SIDE = -1  # of a position that holds padding or a fixed token of the template
    NO_WORD = -1

# A place in the template: for the tokens of one side, or for a fixed token.
cdef struct Place:
    i32 side
    i32 type_id
    i32 id
ctypedef Place* p_Place

# Positions of a row that follow one another and have the same labels: a place of the template, or the padding.
cdef struct Run:
    i64 count
    i32 side
    i32 type_id
    i32 id  # at each position, if the run is of no side
    bint attended

# The characters of its text that a token covers.
cdef struct Offsets:
    i32 start
    i32 end
ctypedef Offsets* p_Offsets

# How many spaces a token starts and ends with.
cdef struct Spaces:
    i32 leading
    i32 trailing
ctypedef Spaces* p_Spaces

# Where each field of one row starts, and the row's length with its padding.
cdef struct Row:
    i64 length
    p_i32 ids
    p_i32 type_ids
    signed char* attention_mask
    signed char* special_tokens_mask
    p_Offsets offsets
    p_i32 word_ids
    signed char* sequence_ids
ctypedef Row* p_Row
