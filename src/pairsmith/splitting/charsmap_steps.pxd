cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *
from pairsmith.patterns.matcher cimport Automaton
from pairsmith.splitting.ranges cimport *
from pairsmith.splitting.steps cimport CopyingStep

cdef enum:
    LONGEST_JOINT_CLUSTER = 5  # bytes of a grapheme cluster that `tokenizers` looks up as a whole

# So many bytes of the text become a replacement; or, if that is NULL, stay as they are.
cdef struct Rule:
    i64 size
    p_u8 replacement


cdef class CharsmapStep(CopyingStep):
    cdef Buffer units
    cdef u32 root
    cdef Buffer replacements
    cdef Buffer openers

    cdef i64 _skip(self, p_u8 text, i64 at, i64 end) noexcept nogil
    cdef Rule _longest_rule(self, p_u8 text, i64 at, i64 end) noexcept nogil


@cython.final
cdef class PrecompiledStep(CharsmapStep):
    cdef Automaton clusters
    cdef i64 cluster_start
    cdef i64 cluster_end

    cdef Rule _rule_at(self, p_u8 text, i64 at, i64 end) noexcept nogil
    cdef int _replace(self, p_SplitText split, i64 at, Rule rule) except -1 nogil


@cython.final
cdef class SentencePieceStep(CharsmapStep):
    cdef Automaton protected
    cdef Buffer space
    cdef bint trims
    cdef bint adds_to_opening
    cdef bint adds_to_others
    cdef bint adds_behind
    cdef bint after_space

    cdef Rule _rule_at(self, p_u8 text, i64 at, i64 end) noexcept nogil
    cdef i64 _skip_spaces(self, p_u8 text, i64 at, i64 end) noexcept nogil
    cdef int _normalize(self, p_SplitText split, i64 at, i64 end) except -1 nogil
    cdef int _write(self, p_SplitText split, i64 at, Rule rule) except -1 nogil
    cdef void _trim_end(self, p_SplitText split, i64 start) noexcept nogil
