cimport cython
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.models.unigram.replay cimport Replay
from pairsmith.models.unigram.search cimport PathSearch
from pairsmith.models.unigram.unknowns cimport Unknowns
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class UnigramSegmenter(Segmenter):
    cdef PathSearch search
    cdef Unknowns unknowns
    cdef Replay replay
    cdef Buffer ids
    cdef Buffer ends

    cdef int _segment_added(self) except -1 nogil
