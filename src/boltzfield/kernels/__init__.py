"""Numba inner loops on plain arrays."""
