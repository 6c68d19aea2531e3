"""Arrays that start on a cache line: JAX takes those without a copy, and vectors load faster."""

import math
from typing import Any

import numpy as np

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _CACHE_LINE)


def aligned_copy(values: np.ndarray, dtype: Any) -> np.ndarray:
    copy = aligned_zeros(values.shape, dtype)
    copy[...] = values
    return copy
