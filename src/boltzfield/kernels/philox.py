"""Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (SC 2011).

A draw depends on its key and counter alone, so no result depends on how threads share the work.
"""

import numpy as np
from numba import njit, uint64

from boltzfield.kernels.lanes import inner_loop

_LOW = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)


@njit(cache=True, forceinline=True)
def philox(c0: int, c1: int, c2: int, c3: int, k0: int, k1: int) -> tuple[int, int, int, int]:
    """Four random 32-bit words from a counter of four and a key of two."""
    # Each word sits in a 64-bit lane, where a loop over counters vectorises without shuffles.
    x0, x1, x2, x3 = uint64(c0), uint64(c1), uint64(c2), uint64(c3)
    key0, key1 = uint64(k0), uint64(k1)
    for _ in range(10):
        left = (x0 & _LOW) * uint64(0xD2511F53)
        right = (x2 & _LOW) * uint64(0xCD9E8D57)
        x0, x1, x2, x3 = (right >> _HALF) ^ x1 ^ key0, right, (left >> _HALF) ^ x3 ^ key1, left
        key0 += uint64(0x9E3779B9)
        key1 += uint64(0xBB67AE85)
    return x0 & _LOW, x1 & _LOW, x2 & _LOW, x3 & _LOW


@inner_loop
def fill_uniform(out: np.ndarray, c1: int, c2: int, c3: int, k0: int, k1: int) -> None:
    """Fill float32 `out`, whose length is a multiple of 4, with draws strictly inside (0, 1)."""
    n = len(out) // 4
    first, second, third, fourth = out[:n], out[n : 2 * n], out[2 * n : 3 * n], out[3 * n :]
    for i in range(n):
        a, b, c, d = philox(i, c1, c2, c3, k0, k1)
        first[i], second[i], third[i], fourth[i] = _unit(a), _unit(b), _unit(c), _unit(d)


@inner_loop
def fill_words(out: np.ndarray, c1: int, c2: int, c3: int, k0: int, k1: int) -> None:
    """Fill uint32 `out`, whose length is a multiple of 4."""
    n = len(out) // 4
    first, second, third, fourth = out[:n], out[n : 2 * n], out[2 * n : 3 * n], out[3 * n :]
    for i in range(n):
        first[i], second[i], third[i], fourth[i] = philox(i, c1, c2, c3, k0, k1)


@njit(cache=True, forceinline=True)
def _unit(word: int) -> np.float32:
    return np.float32(np.int32(word >> uint64(8) | uint64(1))) * np.float32(2.0**-24)
