cimport cython
from pairsmith.decoding.entries cimport p_TokenEntry
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Workspace:
    cdef Buffer ids
    cdef Buffer out
    cdef Buffer points
    cdef u8 tags  # those of all joined tokens together


@cython.final
cdef class Joiner:
    cdef Buffer memory
    cdef p_TokenEntry entries
    cdef Buffer long_tokens
    cdef i64 count
    cdef Workspace spare
    cdef object opening
    cdef bytes errors
    cdef u8 stripped
    cdef i64 most_stripped

    cdef object join(self, object ids, object skip_special, bint as_text)
    cdef bint _has_token(self, object id_) except -1
    cdef i64 _append_all(self, Workspace work, bint skip_special) except -1
    cdef i64 _append_opening(self, Workspace work, bint skip_special) except -1
    cdef i64 _append(self, Workspace work, i64 at, bint skip_special) except -1 nogil
