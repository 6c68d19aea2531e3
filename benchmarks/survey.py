"""Every feature through every interface: python benchmarks/survey.py [PART ...].

A ratio above 1 says that Boltzfield is the faster.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import warnings
from pathlib import Path

import fresh
import psutil
import survey_jobs
from timing import print_machine, print_table, race, seconds, shown

import boltzfield as bf

PARTS = ["sampling", "training", "retrieval", "scoring", "estimators", "proteins", "recall"]
PARTS += ["simulation", "theory", "files", "commands", "fresh"]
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


def measured(row: survey_jobs.Row) -> list[str]:
    first, memory = first_call(row.own)
    jobs = {"own": row.own, **row.rivals} | ({"limit": row.limit} if row.limit else {})
    times = race(jobs, rounds=2)
    own, limit = times.pop("own"), times.pop("limit", None)
    cells = ["", ""]
    if times:
        rival = min(times, key=times.get)
        cells = [f"{rival}, {shown(times[rival])}", f"{float(f'{times[rival] / own:.2g}'):g}x"]
    size = f"{memory / 1e6:,.0f} MB"
    return [row.name, shown(first), shown(own), size, *cells, shown(limit) if limit else ""]


def in_own_process(name: str) -> list[str]:
    printed = subprocess.check_output([sys.executable, fresh.__file__, name], text=True)
    return [name, *printed.strip().split("|")]


if __name__ == "__main__":
    print_machine("boltzfield", "jax", "numba", "jaxbm", "scikit-learn", "rbms", "torch")
    warnings.simplefilter("ignore", bf.ReliabilityWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder  # so that a command's first call compiles
        for part in sys.argv[1:] or PARTS:
            if part == "fresh":
                print_table(["in a new process", *fresh.HEADER], map(in_own_process, fresh.JOBS))
            else:
                rows = getattr(survey_jobs, part)(Path(folder))
                print_table([part, *HEADER], map(measured, rows))
