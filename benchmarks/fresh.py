"""One job in a process of its own: what compiling costs, and what ten times the size costs.

`survey.py` runs this for each job.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from machines import RNG, classifier, machine, rows_of, with_gaps
from timing import seconds, shown

import boltzfield as bf

HEADER = ["first call", "another size", "warm", "ten times the size", "peak memory of the two"]


def usual(units: int = 500) -> bf.RBM:
    return machine("Binary", 784, "Binary", units, 0.13)


def small() -> bf.RBM:
    return machine("Binary", 100, "Binary", 50)


def by_pcd(rows: int, units: int) -> partial:
    options = {"method": "pcd", "updates": rows // 10}
    return partial(bf.train, rows_of(usual(), rows), hidden=units, seed=0, **options)


# Each makes its job for a factor on the size.
JOBS: dict[str, Callable[[float], partial]] = {
    "`sample`, 500 chains, 100 sweeps": lambda k: partial(bf.sample, usual(), int(500 * k), 100),
    "`sample`, 300 hidden units": lambda k: partial(bf.sample, usual(int(300 * k)), 500, 100),
    "`sample`, 500 checked chains": lambda k: partial(bf.sample, small(), int(500 * k)),
    "`train` by PCD, 2,000 rows, 10 passes": lambda k: by_pcd(int(2000 * k), 500),
    "`train` by PCD, 300 hidden units": lambda k: by_pcd(2000, int(300 * k)),
    "`train`, 700 rows, 500 updates": lambda k: partial(
        bf.train, rows_of(small(), int(700 * k)), hidden=50, updates=500, seed=0
    ),
    "`train` with labels, 700 rows, 500 updates": lambda k: partial(
        bf.train, rows_of(usual(), n := int(700 * k)), RNG.integers(9, size=n), updates=500, seed=0
    ),
    "`predict`, 5,000 rows": lambda k: partial(
        bf.predict, classifier(usual()), rows_of(usual(), int(5000 * k))
    ),
    "`impute`, 70 rows, 100 sweeps": lambda k: partial(
        bf.impute, usual(), with_gaps(rows_of(usual(), int(70 * k)), 0.5), sweeps=100
    ),
    "`log_likelihood` by annealing, 5,000 rows": lambda k: partial(
        bf.log_likelihood, small(), rows_of(small(), int(5000 * k)), seed=0
    ),
}


def peak() -> str:
    """`ru_maxrss` would include the parent's peak."""
    kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return f"{int(kilobytes) * 1024 / 1e9:.2f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", bf.ReliabilityWarning)
    job, other = map(JOBS[sys.argv[1]], (1, 0.7))
    first, second, warm, before = seconds(job), seconds(other), min(map(seconds, [job] * 3)), peak()
    growth = min(map(seconds, [JOBS[sys.argv[1]](10)] * 2)) / warm
    print(*map(shown, (first, second, warm)), f"{growth:.1f}x", f"{before}, {peak()} GB", sep="|")
