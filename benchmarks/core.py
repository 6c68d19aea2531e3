"""Sampling, training and classifying, beside peers: python benchmarks/core.py DATA [PART]."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
from datasets import mnist, mnist_file
from timing import compared, print_machine, print_table, seconds

import boltzfield as bf
from boltzfield.data.readers import read

HIDDEN, BATCH = 500, 100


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
        return compared(
            f"{name}, {len(start):,} chains", jobs, dict.fromkeys(jobs, sweeps), list(all_peers)
        )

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

    columns = ["scikit-learn", "rbms", "rbms, trimmed"]

    def row(sweeps, updates):
        options = {"hidden": HIDDEN, "method": "pcd", "sweeps": sweeps, "seed": 0}
        jobs = {"Boltzfield": lambda: bf.train(x, updates=updates, **options)}
        # rbms has no set-up to spread, so a share of the updates times it as well.
        for name in columns[1:]:
            peer = peers.RbmsTraining(start, x, BATCH, sweeps, trimmed=name != "rbms")
            jobs[name] = lambda peer=peer: peer.run(updates // 6)
        counts = dict.fromkeys(columns[1:], updates // 6) | {"Boltzfield": updates}
        if sweeps == 1:
            jobs["scikit-learn"] = peers.sklearn_updates(x, HIDDEN, BATCH, len(x) // BATCH)
            counts["scikit-learn"] = len(x) // BATCH
        return compared(f"PCD-{sweeps}", jobs, counts, columns)

    rows = (row(*case) for case in [(1, 1800), (10, 600)])
    print_table(["µs per update, 784 x 500, batch 100", "Boltzfield", *columns], rows)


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
