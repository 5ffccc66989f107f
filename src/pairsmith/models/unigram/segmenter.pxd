cimport cython
from pairsmith.models.segmenter cimport Segmenter
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class UnigramSegmenter(Segmenter):
    cdef object steps
    cdef list pieces
