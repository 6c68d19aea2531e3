"""Where independent tasks run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import joblib
import psutil

from boltzfield import checks
from boltzfield.errors import InputError, from_extra
from boltzfield.kernels.batches import cores

_CONNECTION_SECONDS = 10


@contextmanager
def pool(workers: int | None, scheduler: str | None, task_bytes: int) -> Iterator[joblib.Parallel]:
    """A joblib context around the call holds, unless a `scheduler` is named."""
    with ExitStack() as stack:
        if scheduler is not None:
            connect = from_extra("dask", "distributed").Client
            try:
                stack.enter_context(connect(scheduler, timeout=_CONNECTION_SECONDS))
            except (OSError, ValueError):
                raise InputError(
                    f"no Dask scheduler answers at {scheduler}; start one, or check the address"
                ) from None
            stack.enter_context(joblib.parallel_config("dask", wait_for_workers_timeout=3600))
        # The kernels release the GIL, so threads suffice unless a context asks for more.
        backend, asked = joblib.parallel.get_active_backend(prefer="threads")
        if workers is not None:
            workers = checks.whole_number("workers", workers)
        elif not getattr(backend, "uses_threads", False) and asked in (None, 1):
            workers = -1
        elif asked in (None, 1):
            workers = min(cores(), max(1, psutil.virtual_memory().available // (2 * task_bytes)))
        yield joblib.Parallel(workers, prefer="threads", return_as="generator")
