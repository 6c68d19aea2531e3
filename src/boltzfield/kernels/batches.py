"""Sharing independent rows of work among the cores, for kernels that release the GIL."""

import functools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

# Below this much work, starting threads costs more than it saves.
_WORTH_THREADS_SECONDS = 1e-3
# Several batches a core even out rows of unequal cost; short ones let Ctrl-C through.
_BATCHES_PER_CORE = 4
_LONGEST_BATCH_SECONDS = 0.2

_confined = ContextVar("confined", default=False)


def cores() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS where that is set."""
    return int(os.environ.get("NUMBA_NUM_THREADS") or _allowed_cores())


@functools.cache
def _allowed_cores() -> int:
    import joblib  # It knows of containers' quotas too.

    return joblib.cpu_count()


@contextmanager
def on_one_core() -> Iterator[None]:
    """For a task that is itself one of many running side by side."""
    token = _confined.set(True)
    try:
        yield
    finally:
        _confined.reset(token)


def in_batches(work: Callable[[slice], None], rows: int, seconds_per_row: float) -> None:
    """Call `work` on slices that cover range(rows). The cost needs only be roughly right."""
    seconds = rows * seconds_per_row
    if rows <= 1 or seconds < _WORTH_THREADS_SECONDS or _confined.get():
        work(slice(0, rows))
        return
    count = min(rows, max(_BATCHES_PER_CORE * cores(), int(seconds / _LONGEST_BATCH_SECONDS)))
    batches = [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(work, batches))
