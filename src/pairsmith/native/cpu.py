"""What the processor can do. On all but x86-64, setup.py makes each answer no."""

from cython.cimports.pairsmith.native.cpu import HAS_AVX2, HAS_BMI, HAS_BMI2


def runs_avx2_kernels() -> bool:
    """Whether it has every instruction that setup.py lets those use."""
    return bool(HAS_AVX2 and HAS_BMI and HAS_BMI2)
