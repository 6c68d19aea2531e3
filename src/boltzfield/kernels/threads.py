"""The one entry from XLA into the kernels, which shares a call's rows among XLA's own threads.

A second pool of threads would compete with XLA's for the cores between one call and the next.
"""

import numpy as np
from llvmlite import binding
from numba import cfunc, njit, types

from boltzfield.kernels import xla
from boltzfield.kernels.philox import fill_words
from boltzfield.kernels.products import add_product, cut_tile, pick_columns, pick_rows
from boltzfield.kernels.sweep import Side, sweep_chains
from boltzfield.kernels.vectors import TILE

# A call's first argument is [kernel, groups of rows, threads].
TILES, TRANSPOSED_TILES, PRODUCT, TRANSPOSED_PRODUCT, SWEEP, WORDS = range(6)

# The words of a job. It lives on the heap, since a thread may wake after the call has returned.
_FRAME, _GROUPS, _CLAIMED, _FINISHED, _HOLDERS = range(5)
_WORKER = "boltzfield_worker"


@njit(cache=True)
def _run_group(frame: int, group: int) -> None:
    kernel, groups, _ = xla.argument(frame, 0, np.int32)[0]
    out = xla.result(frame, 0)
    rows = slice(len(out) * group // groups, len(out) * (group + 1) // groups)
    left = xla.argument(frame, 1, np.float32)
    if kernel in (TILES, TRANSPOSED_TILES):
        for index in range(rows.start, rows.stop):
            cut_tile(out[index], left, index * TILE, kernel == TRANSPOSED_TILES)
    elif kernel in (PRODUCT, TRANSPOSED_PRODUCT):
        share = left, rows.start, rows.stop - rows.start
        picks = pick_rows(*share) if kernel == PRODUCT else pick_columns(*share)
        out[rows].fill(0)
        add_product(out[rows], picks, xla.argument(frame, 2, np.float32))
    elif kernel == WORDS:
        key, (number, stream) = left.view(np.uint32)[0], xla.argument(frame, 2, np.uint32)[0]
        for row in range(rows.start, rows.stop):
            fill_words(out[row].view(np.uint32), row, number, stream, key[0], key[1])
    else:
        key, sweeps = xla.argument(frame, 2, np.uint32)[0], xla.argument(frame, 3, np.int32)[0, 0]
        visible = _side(frame, 4, rows, out[rows], np.empty_like(out[rows]))
        hidden = _side(frame, 8, rows, xla.result(frame, 1)[rows], xla.result(frame, 2)[rows])
        sweep_chains(visible, hidden, left[rows], key, rows.start, np.int64(sweeps))


@njit(cache=True)
def _side(frame: int, first: int, rows: slice, state: np.ndarray, logits: np.ndarray) -> Side:
    biases = xla.argument(frame, first + 1, np.float32)
    clamp = xla.argument(frame, first + 3, np.float32)
    return Side(
        xla.argument(frame, first, np.int32),
        biases[rows] if len(biases) > 1 else biases,
        xla.argument(frame, first + 2, np.float32),
        clamp[rows] if len(clamp) > 1 else clamp,
        state,
        logits,
    )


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
    _, groups, threads = xla.argument(frame, 0, np.int32)[0]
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
