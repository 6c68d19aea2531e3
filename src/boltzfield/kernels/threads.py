"""The one entry from XLA into the kernels, which shares a call's rows among XLA's own threads.

A second pool of threads would compete with XLA's for the cores between one call and the next.
"""

import numpy as np
from llvmlite import binding
from numba import cfunc, njit, types

from boltzfield.kernels import xla
from boltzfield.kernels.entries import run_group

# The words of a job. It lives on the heap, since a thread may wake after the call has returned.
_FRAME, _GROUPS, _CLAIMED, _FINISHED, _HOLDERS = range(5)
_WORKER = "boltzfield_worker"


@njit(cache=True)
def _work(job: int) -> None:
    while True:
        group = xla.fetch_add(job, _CLAIMED, 1)
        if group >= xla.words(job)[_GROUPS]:
            return
        run_group(xla.words(job)[_FRAME], group)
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
