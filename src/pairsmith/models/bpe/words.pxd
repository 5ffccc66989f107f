cimport cython
from pairsmith.models.bpe.cells cimport *
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    SMALL_BITS = 10
    SMALL_LIMIT = 1 << SMALL_BITS  # a weight below this is its own code
    DIGIT_BITS = 7
    DIGIT_LIMIT = 1 << DIGIT_BITS
    PLACES = 8  # so many digits hold the rest of 64 bits

cdef inline u32 digit_at(u64 count, u32 place) noexcept nogil:
    return count >> (SMALL_BITS + DIGIT_BITS * place) & (DIGIT_LIMIT - 1)

cdef inline u32 code_of_digit(u32 digit, u32 place) noexcept nogil:
    return SMALL_LIMIT + DIGIT_LIMIT * place + digit

cdef inline u64 weight_of_digit(u64 digit, u32 place) noexcept nogil:
    return digit << (SMALL_BITS + DIGIT_BITS * place)


@cython.final
cdef class Words:
    cdef Buffer cells
    cdef u64 weights[CODE_COUNT]
    cdef readonly u64 token_total

    cdef p_u32 _make_room(self, i64 cell_count) except NULL
