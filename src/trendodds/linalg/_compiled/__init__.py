"""The loops that numba compiles. The SIMD width is not visible outside this package."""
