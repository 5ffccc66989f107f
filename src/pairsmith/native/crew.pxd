from pairsmith.native.types cimport *

cdef enum:
    LARGEST_CREW = 8
    SPINS = 1 << 18  # so often a waiting thread looks again at once, which takes about 0.1 ms; then it naps
    NAP_MICROSECONDS = 50

# A cache line with one word that threads share. It is the number of a round.
cdef struct Signal:
    u64 round
    u64 padding[7]


cdef class Crew:
    cdef readonly i64 size
    cdef object error  # that of a helper
    cdef u64 rounds  # so far
    cdef Signal begun[2]  # only the second is used, so that no other field shares its line
    cdef Signal claimed[LARGEST_CREW]
    cdef Signal finished[LARGEST_CREW]

    cdef int do_part(self, i64 part) except -1 nogil
    cdef int run_round(self) except -1 nogil
    cdef int _try_part(self, i64 part, u64 round) except -1 nogil
