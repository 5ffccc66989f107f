from pairsmith.native.types cimport u32

# A token of a document: its characters in the original text, and the number of its piece.
cdef struct Located:
    u32 id
    u32 start
    u32 end
    u32 word
ctypedef Located* p_Located
