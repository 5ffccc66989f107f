from pairsmith.native.types cimport *

# What a Range holds if it is not an added token's id.
cdef enum:
    TEXT = -1
    OPENING = -2  # text at the very start of a document
    CONTINUATION = -3  # text that goes on from an earlier part of the document, so that it takes no prefix

# A byte before a text that says what it starts, where the steps that need to know run on spans. UTF-8 has neither.
cdef enum:
    STARTS_DOCUMENT = 0xFE
    STARTS_SEGMENT = 0xFF

cdef struct Range:
    i64 start
    i64 end
    i64 kind
ctypedef Range* p_Range

cdef inline bint is_text(p_Range part) noexcept nogil:
    return part.kind < 0

# A text on its way through the steps. Each step points it at its own result.
cdef struct SplitText:
    p_u8 text
    p_Range ranges
    i64 count
    p_u32 origins  # for each byte, the character of the document that it came from; NULL if nobody asks
    bint special_as_text  # whether a special token's text is left as text
    bint saw_special
ctypedef SplitText* p_SplitText
