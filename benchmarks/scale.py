"""Large data, and grids on a cluster: python benchmarks/scale.py rows FOLDER | workers.

`rows` writes up to 8 GB of random data to FOLDER, and deletes it again.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import h5py
import numpy as np
from timing import print_machine, print_table, race

import boltzfield as bf

UNITS, BLOCK, BATCH = 784, 100_000, 100


def write_rows(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    centres = rng.random((10, UNITS)) < 0.13
    block = centres[rng.integers(10, size=BLOCK)] ^ (rng.random((BLOCK, UNITS), np.float32) < 0.05)
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            rows = file.create_dataset("x", (count, UNITS), np.uint8)
            for first in range(0, count, BLOCK):
                rows[first : first + BLOCK] = block
        return
    with path.open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (count, UNITS)}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(count // BLOCK):
            file.write(block.data)


def one_epoch(path: Path, count: int) -> list[str]:
    words = f"--method cd --sweeps 1 --hidden 100 --updates {count // BATCH} --seed 0".split()
    command = [sys.executable, "-m", "boltzfield", "train", path, "--out", f"{path}.model", *words]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert not status
    return [f"{time.perf_counter() - start:.0f} s", f"{usage.ru_maxrss / 1e6:.2f} GB"]


def rows(folder: Path) -> None:
    def row(suffix, count):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            # Written by another process, since a child inherits its parent's peak of memory.
            path = Path(scratch, "rows" + suffix)
            subprocess.run([sys.executable, __file__, "write", path, str(count)], check=True)
            return [f"{count:,} rows, {suffix}", *one_epoch(path, count)]

    row(".npy", 10**6)  # compiles
    cases = [(suffix, count) for suffix in (".npy", ".h5") for count in (10**6, 10**7)]
    print_table(["one pass, 784 x 100", "time", "peak memory"], (row(*case) for case in cases))


def workers() -> None:
    from distributed import LocalCluster

    def job(cluster):
        grid = {"N": 4000, "P": [200, 400], "T": [0.5, 0.8, 1.1], "samples": 16, "seed": 0}
        return lambda: bf.simulate_grid(scheduler=cluster.scheduler_address, **grid)

    warnings.simplefilter("ignore", bf.ReliabilityWarning)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, **options) as one, LocalCluster(n_workers=2, **options) as two:
        single, double = race({1: job(one), 2: job(two)}, rounds=1).values()
    row = ["96 samples, N = 4,000", f"{single:.1f} s", f"{double:.1f} s ({single / double:.2f}x)"]
    print_table(["a grid on Dask", "1 worker", "2 workers"], [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["rows", "workers", "write"])
    parser.add_argument("path", nargs="?", type=Path, default=Path())
    parser.add_argument("count", nargs="?", type=int)
    options = parser.parse_args()
    if options.part == "write":
        write_rows(options.path, options.count)
    else:
        print_machine("boltzfield", "jax", "numba")
        rows(options.path) if options.part == "rows" else workers()
