"""Every feature through every interface: python benchmarks/survey.py [PART ...].

A ratio above 1 says that Boltzfield is the faster. The theory and simulation are in `physics.py`.
"""

import contextlib
import os
import sys
import tempfile
import threading
import warnings
from pathlib import Path

import psutil
import survey_jobs
from timing import print_machine, print_table, race, seconds

import boltzfield as bf

PARTS = ["sampling", "training", "retrieval", "scoring", "estimators", "proteins", "files"]
PARTS += ["commands"]
HEADER = ["first call", "warm", "memory", "fastest rival", "ratio", "products or copy alone"]


def resident() -> int:
    total, own = 0, psutil.Process()
    for process in (own, *own.children()):
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def first_call(job: survey_jobs.Job) -> tuple[float, int]:
    """Its time, and the most memory that it adds. Both include compiling."""
    sizes, done = [resident()], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            sizes.append(resident())

    threading.Thread(target=watch).start()
    try:
        return seconds(job), max(resident(), *sizes) - sizes[0]
    finally:
        done.set()


def shown(time: float) -> str:
    return f"{time:.1f} s" if time >= 1 else f"{1e3 * time:.{2 if time < 0.01 else 0}f} ms"


def measured(row: survey_jobs.Row) -> list[str]:
    first, memory = first_call(row.own)
    jobs = {"own": row.own, **row.rivals} | ({"limit": row.limit} if row.limit else {})
    times = race(jobs, rounds=2)
    own, limit = times.pop("own"), times.pop("limit", None)
    cells = ["", ""]
    if times:
        rival = min(times, key=times.get)
        cells = [f"{rival}, {shown(times[rival])}", f"{times[rival] / own:.2g}x"]
    size = f"{memory / 1e6:,.0f} MB"
    return [row.name, shown(first), shown(own), size, *cells, shown(limit) if limit else ""]


if __name__ == "__main__":
    print_machine("boltzfield", "jax", "numba", "jaxbm", "scikit-learn", "rbms", "torch")
    warnings.simplefilter("ignore", bf.ReliabilityWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder  # so that a command's first call compiles
        for part in sys.argv[1:] or PARTS:
            print_table([part, *HEADER], map(measured, getattr(survey_jobs, part)(Path(folder))))
