cimport cython
from pairsmith.models.bpe.cells cimport *
from pairsmith.models.bpe.pairs cimport Pairs
from pairsmith.models.token_rules cimport AllOf
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.strings cimport Strings
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *


@cython.final
cdef class Vocabulary:
    cdef object start
    cdef i64 first_new_id
    cdef u64 max_token_length
    cdef str prefix  # of a token inside a word, such as ##; a join drops the right one's
    cdef i64 prefix_size
    cdef AllOf rules
    cdef Strings texts  # by id
    cdef Buffer lengths  # in characters, without the prefix
    cdef Table taken
    cdef Buffer merges  # the left and the right id of each new one
    cdef Buffer counts

    cdef p_Pair choose_merge(self, Pairs pairs, u64 minimum) except? NULL nogil
    cdef bint _add_joined(self, u32 left, u32 right) except -1 nogil
