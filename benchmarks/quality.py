"""Test likelihoods under default settings: python benchmarks/quality.py DATA PART [NAME ...]."""

import argparse
import itertools
import zipfile
from pathlib import Path

import numpy as np
from datasets import density, mnist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from timing import print_machine, print_table, timed

import boltzfield as bf

SETS = ["nltcs", "plants", "mushrooms", "mnist"]


def split(data: Path, name: str) -> list[np.ndarray]:
    parts = ("train", "t10k") if name == "mnist" else ("train", "test")
    return [mnist(data, part) if name == "mnist" else density(data, name, part) for part in parts]


def small(data: Path, names: list[str]) -> None:
    def row(name):
        (train, test), cells = split(data, name), [name]
        for settings in (bf.Settings(), bf.Settings(exact=False)):
            run, spent = timed(lambda s=settings: bf.train(train, hidden=16, seed=0, settings=s))
            cells.append(
                f"{bf.log_likelihood(run.model, test, method='exact').value:.3f} in {spent}"
            )
        return cells

    print_table(["16 hidden units", "default", "with no exact sums"], map(row, names or SETS))


def large(data: Path, names: list[str]) -> None:
    train, test = split(data, "mnist")
    run, spent = timed(lambda: bf.train(train, hidden=500, seed=0))
    print(*run.events, sep="\n")
    for path in names:
        bf.save(run.model, path)
    found, scoring = timed(lambda: bf.log_likelihood(run.model, test, seed=0))
    numbers = (f"{value:.2f}" for value in (found.forward, found.reverse, found.error))
    header = ["MNIST, 500 hidden", "forward", "reverse", "error", "reliable", "scoring"]
    print_table(header, [[f"trained in {spent}", *numbers, found.reliable, scoring]])


def genome(data: Path, names: list[str]) -> None:
    with zipfile.ZipFile(data / "genome" / "805_SNP_1000G_real.hapt.zip") as archive:
        x = np.loadtxt(archive.open(archive.namelist()[0]), usecols=range(2, 807))
    plane = PCA(2, random_state=0).fit(x)
    clusters = KMeans(3, n_init=10, random_state=0).fit(plane.transform(x))

    def shares(rows):
        nearest = clusters.predict(plane.transform(rows.astype(float)))
        return [f"{share:.1%}" for share in np.bincount(nearest, minlength=3) / len(rows)]

    def row(seed):
        drawn = bf.sample(bf.train(x, seed=seed).model, 2000, seed=seed)
        return [f"samples, seed {seed}", *shares(drawn.visible), drawn.method, drawn.mixed]

    header = ["805 SNPs", "cluster 1", "cluster 2", "cluster 3", "method", "mixed"]
    print_table(header, itertools.chain([["data", *shares(x), "", ""]], map(row, range(2))))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, genome)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mnist/, density/, genome/")
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*", help="small: data sets; large: a file for the model")
    options = parser.parse_args()
    print_machine("boltzfield", "jax", "numba")
    parts[options.part](options.data, options.names)
