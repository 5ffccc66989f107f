cimport cython
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *
from pairsmith.splitting.ranges cimport *
from pairsmith.splitting.steps cimport CopyingStep, Step

cdef enum:
    POINTS = 0x20000  # those in the table
    LONGEST_IMAGE = 16

# An entry has where an image starts, and in its lowest bits one more than the image's size; or it is one of these.
cdef enum:
    UNCHANGED = 0
    NO_ENTRY = 0xFF
    SIZE_BITS = 8
    SIZE_MASK = 0xFF


@cython.final
cdef class MappingStep(CopyingStep):
    cdef Buffer entries
    cdef Buffer images
    cdef u32 higher_entry
    cdef Step stages
    cdef bint loses_first

    cdef bint _map(self, p_SplitText split, p_Range whole) except -1 nogil
    cdef int _take_by_stages(self, p_SplitText split, p_Range whole) except -1 nogil
