cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.patterns.matcher cimport Automaton


@cython.final
cdef class Survey:
    cdef Automaton matcher
    cdef Table numbers
    cdef bint describes
    cdef bint fingerprints
    cdef readonly i64 literals
    cdef readonly Buffer runs
    cdef readonly Buffer prints

    cdef int add(self, Buffer document, i64 index, bint opens, bint closes) except -1 nogil
    cdef int _describe(self, Buffer document, i64 count, i64 index, bint opens, bint closes) except -1 nogil
