cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.probes cimport *
from pairsmith.native.shared_cache cimport CacheHandle, Entry, Value, p_Entry
from pairsmith.native.types cimport *

cdef enum:
    RUN_STEP = 16  # words that are copied at once, which is as many as a Buffer's slack has
    RECENT = 2048  # places in the table of open questions

# A place in the draft where a value goes.
cdef struct Gap:
    p_u32 words
    u32 count
    u32 position
ctypedef Gap* p_Gap

# A gap whose value is the answer to a question.
cdef struct Debt:
    u32 gap
    u32 question
ctypedef Debt* p_Debt


@cython.final
cdef class Draft:
    cdef CacheHandle cache
    cdef u64 kind
    cdef Buffer words
    cdef Buffer gaps
    cdef Buffer marks
    cdef Buffer debts
    cdef Buffer questions
    cdef Buffer question_keys
    cdef i64 asked
    cdef u32 recent[RECENT]
    # For the keys of one call.
    cdef KeyProbe probes[WINDOW + 1]
    cdef u32 deferred[WINDOW + 1]

    cdef int look_up(self, p_Keys keys) except -1 nogil
    cdef int mark(self) except -1 nogil
    cdef int fill(self, Buffer out, Buffer marks) except -1 nogil

    cdef i64 _copy_from_homes(self, i64 count, p_Gap gaps) except -1 nogil
    cdef void _search(self, p_Keys keys, p_Gap gaps, i64 count) noexcept nogil
    cdef int _ask(self, p_KeyProbe probe, p_u8 key, i64 size, u32 gap) except -1 nogil
    cdef int _splice(self, Buffer out) except -1 nogil

    cdef inline p_Entry question(self, i64 number) noexcept nogil:
        return <p_Entry>self.questions.data + number

    cdef inline p_u8 question_key(self, i64 number) noexcept nogil:
        return self.question_keys.data + self.question(number).start

    cdef inline p_Gap first_gap(self) noexcept nogil:
        return <p_Gap>self.gaps.data

    cdef inline i64 gap_count(self) noexcept nogil:
        return <u64>self.gaps.size // sizeof(Gap)

    # Whether it has enough questions to keep a segmenter busy, or would soon outgrow the processor's cache.
    cdef inline bint is_due(self) noexcept nogil:
        return self.asked >= 512 or self.words.size + self.gaps.size >= 1 << 17

# Answer a question with the words between two bounds.
cdef inline void answer(p_Entry question, Buffer words, p_i64 bounds) noexcept nogil:
    question.value.words, question.value.count = words.as_u32() + bounds[0], bounds[1] - bounds[0]
