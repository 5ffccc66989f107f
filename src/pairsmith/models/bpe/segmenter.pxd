cimport cython
from pairsmith.models.bpe.chain cimport Chain
from pairsmith.models.bpe.long_merger cimport LongMerger
from pairsmith.models.bpe.lookups cimport Lookups
from pairsmith.models.bpe.ranks cimport Ranks
from pairsmith.models.bpe.short_merger cimport ShortMerger
from pairsmith.models.bpe.speller cimport Speller
from pairsmith.models.bpe.symbols cimport *
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class BpeSegmenter(Segmenter):
    cdef Lookups lookups
    cdef Ranks ranks
    cdef Speller speller
    cdef Chain chain
    cdef ShortMerger short_merger
    cdef LongMerger long_merger
    cdef Buffer plain_ids

    cdef int _merge(self) except -1 nogil
    cdef int _start_again(self) except -1 nogil
    cdef int _append_with_care(self, p_Piece piece, Buffer ids) except -1 nogil
