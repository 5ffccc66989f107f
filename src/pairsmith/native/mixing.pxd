# SplitMix64, which turns numbers that are alike into numbers that look random.

from pairsmith.native.types cimport *

# 2**64 divided by the golden ratio. Its multiples are spread evenly, so it serves as a step and as a hash's factor.
cdef inline u64 golden() noexcept nogil:
    return 0x9E3779B97F4A7C15ULL

cdef inline u64 split_mix(u64 value) noexcept nogil:
    return _fold(_fold(_fold(value, 30) * 0xBF58476D1CE4E5B9ULL, 27) * 0x94D049BB133111EBULL, 31)

# From 0 up to 1. It takes the top 53 bits, which are as many as a double holds.
cdef inline double as_fraction(u64 value) noexcept nogil:
    return (value >> 11) / <double>(1ULL << 53)

cdef inline u64 _fold(u64 value, int shift) noexcept nogil:
    return value ^ value >> shift
