"""The theory, recall and simulation, each beside a peer or a plain baseline.

    python benchmarks/physics.py [theory] [recall] [retrieval] [glass] [large]

`recall` needs hopfieldkit.
"""

import subprocess
import sys
from functools import partial

import numpy as np
from baselines import dense_couplings, dense_sweeps, overlap
from machines import RNG, corrupted, random_spins
from timing import print_machine, print_table, race

import boltzfield as bf


def theory() -> None:
    n, C = np.meshgrid(np.linspace(0, 1, 200), np.linspace(0, 2, 200))
    some = RNG.choice(n.size, 150, replace=False)

    def row(T: float, load: float) -> list[str]:
        def ours() -> np.ndarray:
            return bf.theory.solve(T, load, n, C).m

        def loop() -> list[float]:
            return [overlap(T, load, n.flat[i], C.flat[i]) for i in some]

        best = race({"ours": ours, "loop": loop}, rounds=3)
        each, each_loop = best["ours"] / n.size, best["loop"] / len(some)
        difference = np.abs(ours().flat[some] - loop()).max()
        times = (f"{1e6 * each:.1f} µs", f"{1e3 * each_loop:.1f} ms", f"{each_loop / each:.0f}x")
        return [f"{T}, {load}", *times, f"{difference:.0e}"]

    header = ["T, load", "Boltzfield", "`quad` loop", "ratio", "largest difference"]
    print_table(header, (row(*point) for point in [(0.1, 0.1), (0.3, 0.1), (0.5, 0.3), (1.5, 0.1)]))


def recall() -> None:
    from hopfieldkit import HopfieldNetwork

    patterns = random_spins(400, 4096).astype(np.float64)
    probes = corrupted(patterns[:100], 0.1)
    found = {}

    def ours() -> None:
        found["Boltzfield"] = bf.Hopfield(patterns).recall(probes).states

    def peer() -> None:
        network = HopfieldNetwork(4096).fit(patterns)
        found["hopfieldkit"] = np.array([network.recall(probe) for probe in probes])

    best = race({"Boltzfield": ours}, rounds=10) | race({"hopfieldkit": peer}, rounds=2)
    overlaps = {name: np.mean(states * patterns[:100]) for name, states in found.items()}
    rows = (
        [name, f"{time:.3f} s", f"{time / best['Boltzfield']:.0f}x", f"{overlaps[name]:.4f}"]
        for name, time in best.items()
    )
    print_table(["library", "store and recall", "ratio", "mean overlap"], rows)


def glauber(phase: str) -> None:
    patterns = random_spins(1600, 16384)
    T, start = (0.2, patterns[0]) if phase == "retrieval" else (0.5, random_spins(16384))
    built, ends = {}, {}

    def dense() -> np.ndarray:
        spins = start.astype(np.float32)
        return dense_sweeps(built["J"], spins, built["J"] @ spins, T)

    jobs = {
        "our set-up": lambda: built.update(network=bf.Hopfield(patterns)),
        "our sweeps": lambda: ends.update(
            ours=built["network"].recall(start, T, sweeps=200).states
        ),
        "dense set-up": lambda: built.update(J=dense_couplings(patterns)),
        "dense sweeps": lambda: ends.update(dense=dense()),
    }
    ours, theirs = np.reshape(list(race(jobs, rounds=2).values()), (2, 2))

    def row(name: str, times: np.ndarray, end: np.ndarray) -> list[str]:
        parts = (f"{time:.3f} s" for time in (*times, times.sum()))
        energy = built["network"].energy(end) / len(end)
        return [f"{phase}, {name}", *parts, f"{times.sum() / ours.sum():.1f}x", f"{energy:.3f}"]

    rows = [row("Boltzfield", ours, ends["ours"]), row("dense J", theirs, ends["dense"])]
    print_table(["200 sweeps", "set-up", "sweeps", "total", "ratio", "final energy"], rows)


LARGE_RUN = """
import pathlib, time, boltzfield as bf
start = time.perf_counter()
run = bf.simulate(100_000, 10_000, T=0.5, mode="{mode}", samples=4, warmup=20, sweeps=30, seed=0)
# `ru_maxrss` would include the parent's peak.
peak = int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
print(f"{{peak:.2f}} GB|{{time.perf_counter() - start:.0f}} s|{{run.m}}|{{run.theory.m:.5f}}")
"""


def large() -> None:
    def row(mode: str) -> list[str]:
        script = LARGE_RUN.format(mode=mode)  # A process of its own has a peak of its own.
        printed = subprocess.check_output([sys.executable, "-c", script], text=True)
        return [mode, *printed.strip().split("|")]

    print_table(["mode", "peak memory", "time", "m", "theory"], map(row, ["clamped", "free"]))


BENCHMARKS = {
    "theory": theory,
    "recall": recall,
    "retrieval": partial(glauber, "retrieval"),
    "glass": partial(glauber, "glass"),
    "large": large,
}

if __name__ == "__main__":
    print_machine("numpy", "numba", "scipy")
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
