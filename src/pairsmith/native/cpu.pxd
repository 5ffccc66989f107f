# The built-in takes only a literal name, so each question is a constant.

cdef extern from *:
    const bint HAS_AVX2 '__builtin_cpu_supports("avx2")'
    const bint HAS_BMI '__builtin_cpu_supports("bmi")'
    const bint HAS_BMI2 '__builtin_cpu_supports("bmi2")'
