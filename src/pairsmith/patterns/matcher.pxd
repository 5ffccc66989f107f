cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    BLOCK = 256  # bytes between the places at which an Automaton remembers its state; a power of two
    NO_BLOCKS = -1
    SEVERAL = -1

cdef struct Match:
    i64 start
    i64 end
ctypedef Match* p_Match

# The two parts of an entry of `Dfa.packed`. The row of the dead state is 0.

cdef inline bint accepts(u32 entry) noexcept nogil:
    return entry & 1

cdef inline u32 next_row(u32 entry) noexcept nogil:
    return entry >> 1


cdef class Matcher:
    cdef Buffer found

    cdef i64 find(self, p_u8 text, i64 start, i64 end) except -1 nogil

    # What the last `find` found.
    cdef inline p_Match matches(self) noexcept nogil:
        return <p_Match>self.found.data


@cython.final
cdef class Automaton(Matcher):
    cdef object dfa
    cdef p_u8 classes
    cdef p_u32 table
    cdef p_u8 openers
    cdef i64 columns
    cdef i64 states
    cdef u32 plain_below  # a byte below this is a whole character
    cdef int only_opener  # the one byte that can start a match, or SEVERAL
    cdef bint may_loop
    cdef Buffer visits  # a bit for each block and state

    cdef i64 match(self, p_u8 text, i64 position, i64 end) noexcept nogil
    cdef i64 _attempt(self, p_u8 text, i64 position, i64 end, i64 base) noexcept nogil
    cdef bint _visit(self, i64 block, u32 row) noexcept nogil


@cython.final
cdef class Backtracker(Matcher):
    cdef object search
