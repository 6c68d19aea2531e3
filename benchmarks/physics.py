"""The theory, recall and simulation, each beside a peer or a plain baseline.

    python benchmarks/physics.py [theory] [recall] [retrieval] [glass] [large] [sizes]

`recall` needs hopfieldkit.
"""

import math
import subprocess
import sys
from functools import partial

import numpy as np
from numba import njit
from scipy.integrate import quad
from scipy.linalg.blas import ssyrk
from timing import print_machine, print_table, race

import boltzfield as bf

RNG = np.random.default_rng(0)


def random_spins(*shape: int) -> np.ndarray:
    return 2 * RNG.integers(0, 2, shape, np.int8) - 1


def corrupted(patterns: np.ndarray, share: float) -> np.ndarray:
    return np.where(RNG.random(patterns.shape) < share, -patterns, patterns)


def quad_overlap(T: float, load: float, n: float, C: float) -> float:
    """The usual script, with scalar maths and the form of the update that has no false roots."""

    def average(power: int) -> float:
        def integrand(x: float) -> float:
            return math.exp(-x * x / 2) * math.tanh((m + n + s * x) / T) ** power

        return quad(integrand, -8, 8, epsabs=1e-9, epsrel=1e-9)[0] / math.sqrt(2 * math.pi)

    m, s = 1.0, math.sqrt(load * (1 + C))
    for _ in range(1000):
        new_m, q = average(1), average(2)
        new_s = s * (1 - q) / T + math.sqrt(load * (q + C))
        m, s, change = new_m, new_s, max(abs(new_m - m), abs(new_s - s))
        if change < 1e-9:  # Any tighter, and it can cycle for ever on the error of `quad`.
            break
    return m


def theory() -> None:
    n, C = np.meshgrid(np.linspace(0, 1, 200), np.linspace(0, 2, 200))
    some = RNG.choice(n.size, 150, replace=False)

    def row(T: float, load: float) -> list[str]:
        def ours() -> np.ndarray:
            return bf.theory.solve(T, load, n, C).m

        def loop() -> list[float]:
            return [quad_overlap(T, load, n.flat[i], C.flat[i]) for i in some]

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


@njit(fastmath=True)
def mirror(lower: np.ndarray) -> None:
    """Copy the lower triangle to the upper one, tile by tile, and clear the diagonal."""
    for top in range(0, len(lower), 32):
        for left in range(0, top + 1, 32):
            for i in range(top, min(top + 32, len(lower))):
                for j in range(left, min(left + 32, i)):
                    lower[j, i] = lower[i, j]
    np.fill_diagonal(lower, 0)


def dense_couplings(patterns: np.ndarray) -> np.ndarray:
    """J in float32, by the symmetric product on all cores."""
    J = ssyrk(1 / patterns.shape[1], patterns.astype(np.float32).T).T
    mirror(J)
    return J


@njit(fastmath=True)
def dense_sweeps(J: np.ndarray, spins: np.ndarray, fields: np.ndarray, T: float) -> np.ndarray:
    for _ in range(200):
        for i in range(len(spins)):
            if np.random.random() * (1 + math.exp(2 * spins[i] * fields[i] / T)) < 1:  # noqa: NPY002
                spins[i] = -spins[i]
                step, row = np.float32(2) * spins[i], J[i]
                for j in range(len(spins)):
                    fields[j] += step * row[j]
    return spins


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


def sizes() -> None:
    """Other sizes and entry points, so that none of them is slow unnoticed."""

    def store_and_recall(P: int, N: int, count: int, real: bool = False, **rule: str) -> partial:
        patterns = RNG.standard_normal((P, N), np.float32) if real else random_spins(P, N)
        probes = corrupted(np.sign(patterns[np.arange(count) % P]), 0.1)
        return partial(lambda: bf.Hopfield(patterns, **rule).recall(probes))

    def command(words: str) -> partial:
        script = f"from boltzfield.cli import main; main({words.split()})"
        return partial(subprocess.check_output, [sys.executable, "-c", script])

    T = np.linspace(0, 0.9, 100)
    jobs = {
        "`solve`, one point": partial(bf.theory.solve, 0.3, 0.1, 0.1, 1),
        "`branches`, one point": partial(bf.theory.branches, 0.3, 0.03, 0.05, 1),
        "`critical_load`, 100 temperatures": partial(bf.theory.critical_load, T),
        "`first_order`, 100 temperatures": partial(bf.theory.first_order, T),
        "`almeida_thouless`, 100 loads": partial(bf.theory.almeida_thouless, T + 0.1, 1, 1),
        "`solve_correlated`, k = 10": partial(bf.theory.solve_correlated, 0.5, 0.05, T[10:20]),
        "store 5 x 100, recall 1": store_and_recall(5, 100, 1),
        "store 37 x 777, recall 5,000": store_and_recall(37, 777, 5000),
        "store 3,000 x 50,000, recall 7": store_and_recall(3000, 50_000, 7),
        "store 400 x 4,096 real, recall 100": store_and_recall(400, 4096, 100, real=True),
        "the same of ±1, by projection": store_and_recall(400, 4096, 100, rule="projection"),
        "`simulate`, N = 100, P = 10": partial(bf.simulate, 100, 10, T=0.7),
        "`simulate`, N = 2,000, P = 1,000": partial(bf.simulate, 2000, 1000, T=0.7),
        "the same, Gaussian weights": partial(bf.simulate, 2000, 1000, T=0.7, weights="gaussian"),
        "the same, parallel": partial(bf.simulate, 2000, 1000, T=0.7, dynamics="parallel"),
        "`boltzfield theory`": command("theory --T 0.3 --load 0.1"),
    }
    rows = ([name, f"{1e3 * race({name: job}, 2)[name]:,.1f} ms"] for name, job in jobs.items())
    print_table(["job", "time"], rows)


BENCHMARKS = {
    "theory": theory,
    "recall": recall,
    "retrieval": partial(glauber, "retrieval"),
    "glass": partial(glauber, "glass"),
    "large": large,
    "sizes": sizes,
}

if __name__ == "__main__":
    print_machine("numpy", "numba", "scipy")
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
