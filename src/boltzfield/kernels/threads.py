"""The one entry from XLA into the kernels, which shares a call's rows among XLA's own threads.

A second pool of threads would compete with XLA's for the cores between one call and the next.
"""

import numpy as np
from llvmlite import binding
from numba import cfunc, njit, types

from boltzfield.kernels import xla
from boltzfield.kernels.lanes import LANES
from boltzfield.kernels.philox import fill_words
from boltzfield.kernels.products import (
    multiply,
    new_product,
    pack_columns,
    pack_rows,
    unpack_rows,
)
from boltzfield.kernels.sweep import Side, new_side, sweep_chains
from boltzfield.kernels.tiles import copy_rows, cut_tiles, cut_transposed_tiles

# A call's first argument is [kernel, groups, strips, threads]. Groups share out the rows of its
# results, and each row among so many strips of columns.
TILES, TRANSPOSED_TILES, PRODUCT, TRANSPOSED_PRODUCT, SWEEP, WORDS = range(6)

# The words of a job. It lives on the heap, since a thread may wake after the call has returned.
_FRAME, _GROUPS, _CLAIMED, _FINISHED, _HOLDERS = range(5)
_WORKER = "boltzfield_worker"


@njit(cache=True)
def _run_group(frame: int, group: int) -> None:
    kernel, groups, strips, _ = xla.argument(frame, 0, np.int32)[0]
    out = xla.result(frame, 0)
    rows = _share(len(out), group // strips, groups // strips)
    left = xla.argument(frame, 1, np.float32)
    if kernel == TILES:
        cut_tiles(out[rows], left, rows.start * LANES)
    elif kernel == TRANSPOSED_TILES:
        cut_transposed_tiles(out[rows], left, rows.start * LANES)
    elif kernel in (PRODUCT, TRANSPOSED_PRODUCT):
        tiles = xla.argument(frame, 2, np.float32)
        pairs = _share(len(tiles) // 2, group % strips, strips)
        tiles, first = tiles[2 * pairs.start : 2 * pairs.stop], 2 * pairs.start * LANES
        biases = np.zeros((1, min(len(tiles) * LANES, out.shape[1] - first)), np.float32)
        product = new_product(rows.stop - rows.start, tiles, biases, _number(frame, 3))
        if kernel == PRODUCT:
            pack_rows(product.bits, left[rows], 0.5)
        else:
            pack_columns(product.bits, left, rows.start)
        multiply(product, np.bool_(True))
        copy_rows(out[rows], first, biases.shape[1], product.totals)
    elif kernel == WORDS:
        key, (number, stream) = left.view(np.uint32)[0], xla.argument(frame, 2, np.uint32)[0]
        for row in range(rows.start, rows.stop):
            fill_words(out[row].view(np.uint32), row, number, stream, key[0], key[1])
    else:
        key = xla.argument(frame, 2, np.uint32)[0]
        sweeps, gives_visible = xla.argument(frame, 3, np.int32)[0]
        visible, hidden = _side(frame, 4, rows), _side(frame, 9, rows)
        pack_rows(visible.logits.bits, left[rows], 0.5)
        sweep_chains(visible, hidden, key, rows.start, np.int64(sweeps))
        if gives_visible:
            unpack_rows(out[rows], hidden.logits.bits)
        unpack_rows(xla.result(frame, 1)[rows], visible.logits.bits)
        copy_rows(
            xla.result(frame, 2)[rows],
            np.int64(0),
            hidden.logits.biases.shape[1],
            hidden.logits.totals,
        )


@njit(cache=True)
def _share(count: int, index: int, shares: int) -> slice:
    return slice(count * index // shares, count * (index + 1) // shares)


@njit(cache=True)
def _number(frame: int, index: int) -> np.int64:
    return np.int64(xla.argument(frame, index, np.int32)[0, 0])


@njit(cache=True)
def _side(frame: int, first: int, rows: slice) -> Side:
    tiles, most_listed = xla.argument(frame, first, np.float32), _number(frame, first + 1)
    logits = new_product(
        rows.stop - rows.start, tiles, _own_rows(frame, first + 2, rows), most_listed
    )
    blocks, clamp = xla.argument(frame, first + 3, np.int32), _own_rows(frame, first + 4, rows)
    return new_side(blocks, logits, clamp)


@njit(cache=True)
def _own_rows(frame: int, index: int, rows: slice) -> np.ndarray:
    """Of an argument that has a row for each, or one for all."""
    matrix = xla.argument(frame, index, np.float32)
    return matrix[rows] if len(matrix) > 1 else matrix


@njit(cache=True)
def _work(job: int) -> None:
    while True:
        group = xla.fetch_add(job, _CLAIMED, 1)
        if group >= xla.words(job)[_GROUPS]:
            return
        _run_group(xla.words(job)[_FRAME], group)
        xla.fetch_add(job, _FINISHED, 1)


@njit(cache=True)
def _let_go(job: int) -> None:
    if xla.fetch_add(job, _HOLDERS, -1) == 1:
        xla.release(job)


@cfunc(types.void(types.intp), cache=True)
def _worker(job: int) -> None:
    _work(job)
    _let_go(job)


binding.add_symbol(_WORKER, _worker.address)


@cfunc(types.intp(types.intp), cache=True)
def handler(frame: int) -> int:
    if xla.answered_query(frame):
        return 0
    _, groups, _, threads = xla.argument(frame, 0, np.int32)[0]
    job = xla.allocate(5 * 8)
    for field, value in enumerate((frame, np.int64(groups), 0, 0, np.int64(threads))):
        xla.words(job)[field] = value
    for _ in range(threads - 1):
        if not xla.schedule(frame, xla.address_of(_WORKER), job):
            _let_go(job)
    # The caller works too and waits only for groups under way, so a busy pool cannot block it.
    _work(job)
    while xla.fetch_add(job, _FINISHED, 0) < groups:
        xla.give_way()
    _let_go(job)
    return 0
