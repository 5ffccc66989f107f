cimport cython
from pairsmith.models.bpe.words cimport Words
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *

cdef enum:
    GRID_IDS = 512  # with fewer ids than this, there can be a bucket for each pair
    POSITIONS_IN_A_LINE = 16  # of the cache
    SMALLEST_TASK = 1 << 18  # cells; a thread is not worth starting for fewer
    LARGEST_TASK = 1 << 24  # Ctrl-C waits for the tasks that have started
    CELLS_FOR_A_BUCKET = 16  # a task has memory for each bucket, so it takes at least so many cells for each


@cython.final
cdef class Search:
    cdef Words words
    cdef Buffer lengths
    cdef u64 floor
    cdef object threads
    cdef u32 id_count
    cdef Buffer pairs
    cdef Buffer positions

    cdef void _walk_grid(self, i64 start, i64 stop, p_u32 cursors, p_u64 counts) noexcept nogil
    cdef void _walk_tokens(self, i64 start, i64 stop, p_u32 cursors, bint listing) noexcept nogil
