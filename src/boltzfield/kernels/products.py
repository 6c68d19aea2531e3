"""Products whose left factor is mostly zeros: its non-zero entries pick rows of the right one.

The right factor comes as tiles: TILE columns of every row, one row after another. A tile stays in
the cache while all rows of the left factor pass over it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from boltzfield.kernels.vectors import TILE, add_rows, differing, lowest_bit

# Where many rows are picked, it pays to go through a tile in bands that fit the innermost cache.
_DENSE_SHARE, _BAND_ROWS = 0.15, 120


class Picks(NamedTuple):
    """For each row of the left factor: how many entries count, where they are, and their values."""

    counts: np.ndarray
    rows: np.ndarray
    factors: np.ndarray


@njit(cache=True)
def empty_picks(count: int, width: int) -> Picks:
    # The odd stride keeps the lists of successive rows in different sets of the cache.
    shape = (count, width + 16)
    return Picks(np.zeros(count, np.int64), np.empty(shape, np.uint32), np.empty(shape, np.float32))


@njit(cache=True)
def pick_changes(picks: Picks, which: int, new: np.ndarray, old: np.ndarray) -> None:
    """List new − old as row `which` of the left factor."""
    rows, factors = picks.rows[which], picks.factors[which]
    count = np.uint64(0)
    for start in range(0, len(new), TILE):
        mask = differing(new[start:], old[start:])
        while mask:
            unit = np.uint64(start + lowest_bit(mask))
            rows[count], factors[count] = unit, new[unit] - old[unit]
            count += np.uint64(1)
            mask &= mask - 1
    picks.counts[which] = count


@njit(cache=True)
def add_product(totals: np.ndarray, picks: Picks, tiles: np.ndarray) -> None:
    height, count = tiles.shape[1] // TILE, len(picks.counts)
    dense = picks.counts.sum() > _DENSE_SHARE * height * count
    bands = -(-height // _BAND_ROWS) if dense else 1
    cuts = np.zeros((bands + 1, count), np.int64)
    cuts[bands] = picks.counts
    for band in range(1, bands):
        for which in range(count):
            rows = picks.rows[which, : picks.counts[which]]
            cuts[band, which] = np.searchsorted(rows, band * height // bands)
    for column, tile in enumerate(tiles):
        for band in range(bands):
            for which in range(count):
                own = slice(cuts[band, which], cuts[band + 1, which])
                rows, factors = picks.rows[which, own], picks.factors[which, own]
                add_rows(totals[which, column * TILE :], tile, rows, factors)


@njit(cache=True)
def pick_rows(left: np.ndarray, first: int, count: int) -> Picks:
    """The left factor made of `count` rows of `left`."""
    picks = empty_picks(count, left.shape[1])
    padded = np.zeros((2, -(-left.shape[1] // TILE) * TILE), np.float32)
    for which in range(count):
        copy(padded[0, : left.shape[1]], left[first + which])
        pick_changes(picks, which, padded[0], padded[1])
    return picks


@njit(cache=True)
def pick_columns(left: np.ndarray, first: int, count: int) -> Picks:
    """The left factor made of `count` ≤ TILE columns of `left`, transposed."""
    picks = empty_picks(count, len(left))
    padded = np.zeros((2, TILE), np.float32)
    for row in range(len(left)):
        copy(padded[0, :count], left[row, first:])
        mask = differing(padded[0], padded[1])
        while mask:
            which = np.uint64(lowest_bit(mask))
            place = np.uint64(picks.counts[which])
            picks.rows[which, place], picks.factors[which, place] = row, padded[0, which]
            picks.counts[which] += 1
            mask &= mask - 1
    return picks


@njit(cache=True)
def cut_tile(tile: np.ndarray, matrix: np.ndarray, first: int, transposed: bool) -> None:
    """Copy TILE columns of `matrix`, or of its transpose, from `first` on, padding with zeros."""
    out = tile.reshape(-1, TILE)
    width = min(TILE, matrix.shape[0 if transposed else 1] - first)
    if width < TILE:
        tile.fill(0)
    if not transposed:
        for row in range(len(out)):
            copy(out[row, :width], matrix[row, first:])
        return
    for start in range(0, len(out), TILE):
        block = out[start : start + TILE]
        for column in range(width):
            source = matrix[first + column, start:]
            for row in range(len(block)):
                block[row, column] = source[row]


@njit(cache=True, forceinline=True)
def copy(target: np.ndarray, source: np.ndarray) -> None:
    # Slice assignment would check for overlap and broadcasting, and not vectorise.
    for i in range(len(target)):
        target[i] = source[i]
