cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.patterns.matcher cimport Automaton

# What is known of one side of a run: two bytes, and whether the document has no more than those.
cdef struct Side:
    u8 nearest
    u8 following
    u8 is_last

# Adjacent control tokens: the index of their text, and the lowest of their numbers.
cdef struct Run:
    i64 text
    i64 number
    Side before
    Side after
ctypedef Run* p_Run


@cython.final
cdef class Survey:
    cdef Automaton matcher
    cdef Table numbers
    cdef bint describes
    cdef readonly bint fingerprints
    cdef readonly i64 literals
    cdef Buffer runs
    cdef readonly Buffer prints

    cdef int add(self, Buffer document, i64 index, bint opens, bint closes) except -1 nogil
    cdef int _describe(self, Buffer document, i64 count, i64 index, bint opens, bint closes) except -1 nogil
