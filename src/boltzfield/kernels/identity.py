"""Counting similar sequences, with each bit of the letters' codes packed into words."""

import numpy as np
from numba import njit

from boltzfield.kernels.batches import in_batches
from boltzfield.kernels.lanes import count_bits

_PLANES = 5  # bits in a code
_BLOCK = 128  # sequences that stay in the cache while all rows pass over them


def count_neighbours(codes: np.ndarray, most_differences: int) -> np.ndarray:
    """For each row of codes below 32, the rows that differ from it at no more sites than this."""
    count, sites = codes.shape
    padded = np.pad(codes, ((0, -count % _BLOCK), (0, -sites % 64)))
    planes = [np.packbits(padded >> bit & 1, axis=1).view(np.uint64) for bit in range(_PLANES)]
    rows = np.stack(planes, axis=2)
    blocks = np.ascontiguousarray(rows.reshape(-1, _BLOCK, *rows.shape[1:]).transpose(0, 2, 3, 1))
    totals = np.zeros(count, np.int64)

    def work(some: slice) -> None:
        _count(totals[some], rows[some], blocks, count, most_differences)

    in_batches(work, count, seconds_per_row=2e-10 * rows[:, :, 0].size)
    return totals


@njit(cache=True, nogil=True)
def _count(totals: np.ndarray, rows: np.ndarray, blocks: np.ndarray, count: int, most: int) -> None:
    differences = np.empty(_BLOCK, np.uint64)
    for index in range(len(blocks)):
        for row in range(len(totals)):
            differences.fill(0)
            for word in range(rows.shape[1]):
                own, others = rows[row, word], blocks[index, word]
                a, b, c, d, e = own[0], own[1], own[2], own[3], own[4]
                for j in range(others.shape[1]):
                    mask = (others[0, j] ^ a) | (others[1, j] ^ b) | (others[2, j] ^ c)
                    differences[j] += count_bits(mask | (others[3, j] ^ d) | (others[4, j] ^ e))
            near = 0
            for j in range(min(_BLOCK, count - index * _BLOCK)):
                near += differences[j] <= np.uint64(most)
            totals[row] += near
