"""The kernels as compiled for older processors, beside the general JAX path.

XLA's matrix products choose their own instructions, so the general path keeps this machine's best.
"""

import os
import subprocess
import sys
from functools import partial

from machines import machine, rows_of
from timing import print_table, race, shown

import boltzfield as bf
from boltzfield import devices

JOBS = {
    "13% on": ("Binary", 784, "Binary", 500, 0.13),
    "half on": ("Binary", 784, "Binary", 500),
    "3,000 hidden": ("Binary", 784, "Binary", 3000),
    "Potts": ("Potts", 112, "Binary", 100),
    "Gaussian hidden": ("Binary", 784, "Gaussian", 500),
}
TARGETS = {
    "this processor": {},
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt"},
    "SSE 4.2": {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2,+popcnt"},
    "general path": {},
}


def times() -> list[str]:
    machines = {name: machine(*layers) for name, layers in JOBS.items()}
    jobs = {
        name: partial(bf.sample, rbm, 500, 20, rows_of(rbm, 500)) for name, rbm in machines.items()
    }
    jobs["PCD"] = partial(
        bf.train, rows_of(machines["half on"], 2000), hidden=500, method="pcd", updates=200
    )
    return [*map(shown, race(jobs, rounds=2).values())]


def row(target: str) -> list[str]:
    words, settings = [sys.executable, __file__, target], os.environ | TARGETS[target]
    return [target, *subprocess.check_output(words, env=settings, text=True).strip().split("|")]


if __name__ == "__main__":
    if not sys.argv[1:]:
        print_table(["500 chains, 20 sweeps", *JOBS, "200 updates, half on"], map(row, TARGETS))
    else:
        if sys.argv[1] == "general path":
            devices.one_cpu = lambda: False
        print(*times(), sep="|")
