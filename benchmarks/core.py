"""Sampling, training and classification, beside the peers: python benchmarks/core.py DATA [PART]."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
from timing import print_machine, print_table, race, seconds

import boltzfield as bf
from boltzfield.data.readers import read

HIDDEN, BATCH = 500, 100


def mnist_file(data: Path, part: str, content: str) -> Path:
    return data / "mnist" / f"{part}-{content}-idx{3 if content == 'images' else 1}-ubyte.gz"


def mnist(data: Path, part: str = "train") -> np.ndarray:
    return (
        (read(mnist_file(data, part, "images")).numbers() > 127).reshape(-1, 784).astype(np.float32)
    )


def compared(name: str, jobs: dict, count: int, columns: list[str]) -> list[str]:
    times = race(jobs, rounds=3)
    own = times["Boltzfield"]
    cells = (
        f"{times[peer] / count * 1e6:,.0f} ({times[peer] / own:.1f}x)" if peer in times else ""
        for peer in columns
    )
    return [name, f"{own / count * 1e6:,.0f}", *cells]


def sampling(data: Path) -> None:
    x = mnist(data)
    digits = bf.train(x, hidden=HIDDEN, method="pcd", updates=6000, seed=0).model
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.1, (112, 21, 100)).astype(np.float32)
    potts = bf.RBM(bf.Potts(weights[..., 0]), bf.Binary(weights[0, 0]), weights)
    all_peers = {
        "jaxbm": peers.jaxbm_sweeps,
        "scikit-learn": peers.sklearn_sweeps,
        "rbms": peers.rbms_sweeps,
    }

    def row(name, rbm, start, sweeps, rivals):
        jobs = {peer: all_peers[peer](rbm, start, sweeps) for peer in rivals}
        jobs["Boltzfield"] = lambda: bf.sample(rbm, len(start), sweeps, start, seed=0)
        return compared(f"{name}, {len(start):,} chains", jobs, sweeps, list(all_peers))

    cases = [
        *(
            ("MNIST, 784 x 500", digits, x[:n], k, all_peers)
            for n, k in [(20, 300), (100, 100), (1000, 30)]
        ),
        ("Potts 112 x 21 x 100", potts, rng.integers(21, size=(1000, 112)), 30, ["rbms"]),
    ]
    print_table(["µs per sweep", "Boltzfield", *all_peers], (row(*case) for case in cases))


def training(data: Path) -> None:
    x = mnist(data)
    start = bf.train(x, hidden=HIDDEN, method="pcd", updates=1, seed=0).model

    def row(sweeps, updates):
        rbms = peers.RbmsTraining(start, x, BATCH, sweeps)
        rows = x[: BATCH * updates]
        jobs = {
            "Boltzfield": lambda: bf.train(
                rows, hidden=HIDDEN, method="pcd", updates=updates, sweeps=sweeps, seed=0
            ),
            "rbms": lambda: rbms.run(updates),
        }
        if sweeps == 1:
            jobs["scikit-learn"] = peers.sklearn_updates(x, HIDDEN, BATCH, updates)
        return compared(f"PCD-{sweeps}", jobs, updates, ["scikit-learn", "rbms"])

    rows = (row(*case) for case in [(1, 600), (10, 200)])
    print_table(["µs per update, 784 x 500, batch 100", "Boltzfield", "scikit-learn", "rbms"], rows)


def classification(data: Path) -> None:
    def command(*arguments):
        words = [sys.executable, "-m", "boltzfield", *map(str, arguments)]
        return seconds(lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL))

    with tempfile.TemporaryDirectory() as folder:
        model, table = Path(folder, "model.h5"), Path(folder, "predictions.csv")
        images, labels = (mnist_file(data, "train", kind) for kind in ("images", "labels"))
        train = command(
            "train", images, "--labels", labels, "--binarize", "--hidden", HIDDEN, "--out", model
        )
        predict = command("predict", model, mnist_file(data, "t10k", "images"), "--out", table)
        predicted = read(table).numbers()[:, 0]
    error = np.mean(predicted != read(mnist_file(data, "t10k", "labels")).numbers())
    header = ["MNIST, by the commands", "train", "predict", "test error"]
    print_table(
        header, [["500 hidden units", f"{train:.0f} s", f"{predict:.1f} s", f"{error:.2%}"]]
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sampling, training, classification)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mnist/")
    parser.add_argument("part", nargs="?", choices=parts)
    options = parser.parse_args()
    print_machine("boltzfield", "jax", "numba", "jaxbm", "scikit-learn", "rbms", "torch")
    for name in [options.part] if options.part else parts:
        parts[name](options.data)
