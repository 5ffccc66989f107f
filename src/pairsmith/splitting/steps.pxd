cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.table cimport Table
from pairsmith.native.types cimport *
from pairsmith.patterns.matcher cimport Automaton, Matcher
from pairsmith.splitting.ranges cimport *

# What a SplitStep does with a delimiter.
cdef enum:
    ISOLATED
    REMOVED
    MERGED_WITH_PREVIOUS
    MERGED_WITH_NEXT
    CONTIGUOUS

# An added token's entry has these flags in its lowest bits, and its id above them.
cdef enum:
    SPECIAL = 1
    SINGLE_WORD = 2
    LSTRIP = 4
    RSTRIP = 8
    FLAG_BITS = 4

# A byte that a RewriteStep's function made, and the offset in the match that it came from.
cdef struct NewByte:
    u32 byte
    u32 source
ctypedef NewByte* p_NewByte

cdef enum:
    NEW_BYTE_WORDS = 2


cdef class Step:
    cdef public Step following
    cdef Buffer ranges

    cdef int run(self, p_SplitText split) except -1 nogil
    cdef int _begin(self) except -1 nogil
    cdef int _take_text(self, p_SplitText split, p_Range whole) except -1 nogil
    cdef int _take_token(self, p_SplitText split, p_Range whole) except -1 nogil
    cdef void _finish(self, p_SplitText split) noexcept nogil


@cython.final
cdef class SplitStep(Step):
    cdef Matcher matcher
    cdef bint invert
    cdef int behavior
    cdef bint last_was_delimiter
    cdef bint can_extend_last

    cdef int _take_stretch(self, p_Range whole, i64 start, i64 end, bint is_delimiter) except -1 nogil
    cdef bint _joins_last(self, bint is_delimiter) noexcept nogil


@cython.final
cdef class AddedTokensStep(Step):
    cdef Automaton matcher
    cdef Automaton word
    cdef Automaton space
    cdef Table entries
    cdef bint all_special

    cdef bint _touches_word(self, p_u8 text, p_Range whole, i64 start, i64 end) noexcept nogil
    cdef i64 _skip_spaces(self, p_u8 text, i64 position, i64 limit) noexcept nogil
    cdef i64 _skip_spaces_back(self, p_u8 text, i64 limit, i64 position) noexcept nogil


cdef class CopyingStep(Step):
    cdef Buffer text
    cdef Buffer origins


cdef int push_range(Buffer ranges, i64 start, i64 end, i64 kind) except -1 nogil
cdef int copy_text(CopyingStep step, p_SplitText split, i64 start, i64 end) except -1 nogil
cdef int insert_text(CopyingStep step, p_SplitText split, Buffer content, i64 source) except -1 nogil


@cython.final
cdef class PrefixStep(CopyingStep):
    cdef Buffer content
    cdef bint unless_present
    cdef bint opening_only

    cdef bint _is_wanted(self, p_u8 text, p_Range whole) noexcept nogil


@cython.final
cdef class MarkStep(CopyingStep):
    pass


@cython.final
cdef class RewriteStep(CopyingStep):
    cdef Matcher matcher
    cdef Buffer content
    cdef object convert
    cdef bint with_previous
    cdef Table memo

    cdef bint _loses_first(self, p_u8 text, i64 start, i64 end, i64 new_size) noexcept nogil
    cdef int _write_converted(self, p_SplitText split, i64 start, i64 end) except -1 nogil
    cdef int _remember(self, p_u8 match, i64 size) except -1
