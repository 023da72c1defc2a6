"""The default engine: Numba kernels on padded arrays."""
