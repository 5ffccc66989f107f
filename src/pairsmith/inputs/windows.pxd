cimport cython
from pairsmith.inputs.rows cimport Window, p_Window
from pairsmith.native.buffer cimport Buffer
from pairsmith.native.types cimport *


@cython.final
cdef class Cutter:
    cdef i64 room
    cdef i64 stride
    cdef bint leftward
    cdef int side_to_cut
    cdef int leading
    cdef Window whole  # all tokens of the text at hand
    cdef i64 widths[2]  # how many tokens of each of its sides a row holds

    cdef Window first_window(self, Window whole, bint paired) except *
    cdef int push_overflow(self, Buffer out) except -1

    cdef i64 _size(self, int side) noexcept
    cdef int _set_widths(self, bint paired) except -1
    cdef void _cut_longer_side_first(self) noexcept
    cdef int _cut_one_side(self, i64 excess, bint paired) except -1
    cdef int _fail(self, str problem) except -1
    cdef i64 _count_windows(self, int side) noexcept
    cdef Window _window(self, i64 leading, i64 other) noexcept
    cdef void _narrow(self, p_Window window, int side, i64 number) noexcept
