"""A matrix cut into tiles, each of which holds a vector of columns from every row, in a run.

A tile stays in the cache while many rows of bits pass over it. Zeros pad it to whole words of rows.
"""

import numpy as np
from numba import njit

from boltzfield.kernels.lanes import LANES, Lanes, filled, inner_loop, load_padded, store, transpose


@inner_loop
def cut_tiles(tiles: np.ndarray, matrix: np.ndarray, first: int) -> None:
    """Copy the columns of `matrix` from `first` on."""
    for row in range(tiles.shape[1] // LANES):
        for index in range(len(tiles)):
            store(tiles[index], row * LANES, _entries(matrix, row, first + index * LANES))


@inner_loop
def cut_transposed_tiles(tiles: np.ndarray, matrix: np.ndarray, first: int) -> None:
    """Copy the rows of `matrix` from `first` on, as columns."""
    for index in range(len(tiles)):
        for top in range(0, matrix.shape[1], LANES):
            square = tiles[index, top * LANES :]
            for row in range(LANES):
                store(square, row * LANES, _entries(matrix, first + index * LANES + row, top))
            transpose(square)


@inner_loop
def _entries(matrix: np.ndarray, row: int, column: int) -> Lanes:
    return load_padded(matrix[row], column) if row < len(matrix) else filled(0)


@njit(cache=True)
def aligned(rows: int, columns: int) -> np.ndarray:
    """Room for floats that starts on a cache line, since a vector that straddles two is slow."""
    room = np.empty(rows * columns + 16, np.float32)
    start = -np.int64(room.ctypes.data) % 64 // 4
    return room[start : start + rows * columns].reshape(rows, columns)


@inner_loop
def copy_rows(target: np.ndarray, first: int, count: int, source: np.ndarray) -> None:
    """target[:, first:][:, :count] = source[:, :count], which Numba would not vectorise."""
    for row in range(len(target)):
        own, values = target[row, first:], source[row]
        for column in range(count):
            own[column] = values[column]
