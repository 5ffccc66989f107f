from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    # Marks that stand among the ids, and are cached with them, until the encoder counts and removes them.
    LOST = 0x1FFFFE  # a symbol that has no token; every id is below this
    UNKNOWN = 0x200000  # a symbol that became the unknown token
    FUSED = 0x200001  # a symbol that joined the unknown token before it

cdef enum:
    PIECES_AT_ONCE = 256  # enough to keep a segmenter busy

# A token, and the bytes of its piece that it covers.
cdef struct Traced:
    u32 id
    u32 start
    u32 end
ctypedef Traced* p_Traced


cdef class Segmenter:
    cdef i64 waiting
    cdef bint is_sampling
    cdef i64 lost
    cdef i64 first_lost

    cdef int add(self, p_u8 text, i64 size) except -1 nogil
    cdef int segment_all(self, Buffer ids, Buffer ends) except -1 nogil
    cdef int settle(self, Buffer ids, Buffer ends) except -1 nogil
    cdef int trace(self, p_u8 text, i64 size, Buffer tokens) except -1 nogil
    cdef int sample(self, double rate, u64 seed) except -1
    cdef int stop_sampling(self) except -1
    cdef void reseed(self, u64 salt) noexcept nogil

cdef int push_marks(Buffer ids, u32 mark, i64 count) except -1 nogil
cdef int push_traced(Buffer tokens, u32 id_, u32 start, u32 end) except -1 nogil
