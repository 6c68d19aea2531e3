"""What the benchmarks share: timing side by side, and printing the result as a table."""

import importlib.metadata
import os
import platform
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def timed(job: Callable[[], Any]) -> tuple[Any, str]:
    start = time.perf_counter()
    return job(), f"{time.perf_counter() - start:.0f} s"


def race(jobs: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each job's best time in seconds, once warm. They take turns, so drift hits all alike."""
    for job in jobs.values():
        job()
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            time.sleep(0.2)  # The last job's threads spin for a moment before they rest.
            spent = 0.0
            while spent < 0.2:  # A short job needs a few calls to wake the caches.
                spent += (last := seconds(job))
                best[name] = min(best[name], last)
    return best


def compared(name: str, jobs: dict, counts: dict, columns: list[str]) -> list[str]:
    """A row of times for each of a job's `counts` sweeps or updates."""
    times = {job: 1e6 * spent / counts[job] for job, spent in race(jobs, rounds=3).items()}
    own = times["Boltzfield"]
    cells = (f"{times[p]:,.0f} ({times[p] / own:.1f}x)" if p in times else "" for p in columns)
    return [name, f"{own:,.0f}", *cells]


def print_machine(*packages: str) -> None:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def shown(time: float) -> str:
    return f"{time:.1f} s" if time >= 1 else f"{1e3 * time:.{2 if time < 0.01 else 0}f} ms"
