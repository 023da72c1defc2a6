"""Numba kernels. They check no bounds: callers validate indices first."""
