"""How often annealing's ln Z lies within its error: python benchmarks/calibration.py [MODELS]."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from timing import print_table

import boltzfield as bf

ROWS, HIDDEN = 2000, 12


def clusters(rng: np.random.Generator, columns: int) -> np.ndarray:
    """From 2 to 12 clusters of uneven sizes and densities, from blurred to very sharp."""
    count, noise = rng.integers(2, 13), rng.choice([0.005, 0.02, 0.08, 0.25])
    centres = rng.random((count, columns)) < rng.uniform(0.05, 0.95, (count, 1))
    members = rng.choice(count, ROWS, p=rng.dirichlet(np.ones(count)))
    return centres[members] ^ (rng.random((ROWS, columns)) < noise)


def models(count: int) -> Iterator[tuple[str, bf.RBM]]:
    """Trained with care or with none; some then lose their ladder, or get stronger couplings."""
    recipes = {
        "default": {"updates": 600},
        "PCD": {"method": "pcd", "updates": 1000},
        "CD-1 at a high rate": {
            "method": "cd",
            "sweeps": 1,
            "updates": 1000,
            "learning_rate": 0.05,
        },
    }
    for seed in range(count):
        rng, (name, options) = np.random.default_rng(seed), list(recipes.items())[seed % 3]
        with warnings.catch_warnings(action="ignore", category=bf.ReliabilityWarning):
            x = clusters(rng, [40, 120][seed % 2])
            rbm = bf.train(x, hidden=HIDDEN, seed=seed, **options).model
        if seed % 5 == 3:
            name, rbm = "without a ladder", replace(rbm, ladder=())
        elif seed % 5 == 4:
            doubled = (2 * array for array in (rbm.visible.theta, rbm.hidden.theta, rbm.weights))
            name, rbm = "parameters doubled", bf.BinaryRBM(*doubled)
        yield name, rbm


def summary(name: str, results: np.ndarray) -> list[object]:
    miss, error, reliable = results[:, 0], results[:, 1], results[:, 2] > 0
    inside = np.mean(miss[reliable] <= 3 * error[reliable])
    return [
        name,
        len(miss),
        f"{reliable.mean():.0%}",
        f"{inside:.0%}",
        f"{miss[reliable].max():.2f}",
    ]


if __name__ == "__main__":
    groups: dict[str, list] = {}
    for name, rbm in models(int(sys.argv[1]) if sys.argv[1:] else 105):
        found, exact = bf.log_partition(rbm, "ais", seed=0), bf.log_partition(rbm, "exact")
        result = abs(found.value - exact.value), found.error, found.reliable
        groups.setdefault(name, []).append(result)
        print(name, *result, file=sys.stderr)
    groups["all"] = [result for group in groups.values() for result in group]
    header = ["models", "count", "marked reliable", "of those, within 3 errors", "their worst miss"]
    print_table(header, (summary(name, np.array(group)) for name, group in groups.items()))
