"""SplitMix64 for Python callers. Kernels use the inline functions of mixing.pxd."""

from typing import Any

import cython
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.mixing import as_fraction, golden, split_mix
from cython.cimports.pairsmith.native.types import i64

GOLDEN = golden()


def mixed_fractions(values: Any) -> Any:
    """For each item of a contiguous uint64 array, a float from 0 up to 1 that looks random."""
    numbers: Buffer = Buffer(values)
    fractions: Buffer = Buffer()
    fraction = cython.cast(cython.p_double, fractions.extend(numbers.size))
    at: i64
    for at in range(numbers.count_u64()):
        fraction[at] = as_fraction(split_mix(numbers.as_u64()[at]))
    return fractions.array("float64")
