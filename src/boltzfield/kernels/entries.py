"""Each kernel's arguments and results in XLA's call frame, in the order that `calls` gives them.

The first argument is [kernel, groups, strips, threads]. Groups share out the rows of the results,
and each row among so many strips of columns.
"""

import numpy as np
from numba import njit

from boltzfield.kernels import xla
from boltzfield.kernels.lanes import LANES
from boltzfield.kernels.philox import fill_words
from boltzfield.kernels.products import multiply, new_product, pack_columns, pack_rows, unpack_rows
from boltzfield.kernels.sweep import Side, new_side, sweep_chains
from boltzfield.kernels.tiles import copy_rows, cut_tiles, cut_transposed_tiles

TILES, TRANSPOSED_TILES, PRODUCT, TRANSPOSED_PRODUCT, SWEEP, WORDS = range(6)


@njit(cache=True)
def run_group(frame: int, group: int) -> None:
    kernel, groups, strips, _ = xla.argument(frame, 0, np.int32)[0]
    out, first = xla.result(frame, 0), xla.argument(frame, 1, np.float32)
    rows = _share(len(out), group // strips, groups // strips)
    if kernel == TILES:
        cut_tiles(out[rows], first, rows.start * LANES)
    elif kernel == TRANSPOSED_TILES:
        cut_transposed_tiles(out[rows], first, rows.start * LANES)
    elif kernel in (PRODUCT, TRANSPOSED_PRODUCT):
        _multiply(frame, rows, group % strips, strips, kernel == TRANSPOSED_PRODUCT)
    elif kernel == WORDS:
        key, (number, stream) = first.view(np.uint32)[0], xla.argument(frame, 2, np.uint32)[0]
        for row in range(rows.start, rows.stop):
            fill_words(out[row].view(np.uint32), row, number, stream, key[0], key[1])
    else:
        _sweep(frame, rows)


@njit(cache=True)
def _multiply(frame: int, rows: slice, strip: int, strips: int, transposed: bool) -> None:
    left, tiles = xla.argument(frame, 1, np.float32), xla.argument(frame, 2, np.float32)
    out, pairs = xla.result(frame, 0)[rows], _share(len(tiles) // 2, strip, strips)
    tiles, column = tiles[2 * pairs.start : 2 * pairs.stop], 2 * pairs.start * LANES
    zeros = np.zeros((1, min(len(tiles) * LANES, out.shape[1] - column)), np.float32)
    product = new_product(len(out), tiles, zeros, _number(frame, 3))
    if transposed:
        pack_columns(product.bits, left, rows.start)
    else:
        pack_rows(product.bits, left[rows], 0.5)
    multiply(product, np.bool_(True))
    copy_rows(out, column, zeros.shape[1], product.totals)


@njit(cache=True)
def _sweep(frame: int, rows: slice) -> None:
    start, key = xla.argument(frame, 1, np.float32), xla.argument(frame, 2, np.uint32)[0]
    sweeps, gives_visible = xla.argument(frame, 3, np.int32)[0]
    visible, hidden = _side(frame, 4, rows), _side(frame, 9, rows)
    pack_rows(visible.logits.bits, start[rows], 0.5)
    sweep_chains(visible, hidden, key, rows.start, np.int64(sweeps))
    if gives_visible:
        unpack_rows(xla.result(frame, 0)[rows], hidden.logits.bits)
    unpack_rows(xla.result(frame, 1)[rows], visible.logits.bits)
    logits = xla.result(frame, 2)[rows]
    copy_rows(logits, np.int64(0), logits.shape[1], hidden.logits.totals)


@njit(cache=True)
def _side(frame: int, first: int, rows: slice) -> Side:
    tiles, most_listed = xla.argument(frame, first, np.float32), _number(frame, first + 1)
    biases, clamp = _own_rows(frame, first + 2, rows), _own_rows(frame, first + 4, rows)
    logits = new_product(rows.stop - rows.start, tiles, biases, most_listed)
    return new_side(xla.argument(frame, first + 3, np.int32), logits, clamp)


@njit(cache=True)
def _own_rows(frame: int, index: int, rows: slice) -> np.ndarray:
    """Of an argument that has a row for each, or one for all."""
    matrix = xla.argument(frame, index, np.float32)
    return matrix[rows] if len(matrix) > 1 else matrix


@njit(cache=True)
def _share(count: int, index: int, shares: int) -> slice:
    return slice(count * index // shares, count * (index + 1) // shares)


@njit(cache=True)
def _number(frame: int, index: int) -> np.int64:
    return np.int64(xla.argument(frame, index, np.int32)[0, 0])
