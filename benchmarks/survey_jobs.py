"""The jobs of `survey.py`, on random machines and data. Each function yields one table's rows."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import baselines
import numpy as np
import pandas as pd
import peers
from hopfieldkit import HopfieldNetwork
from machines import (
    PROTEIN,
    RNG,
    classifier,
    corrupted,
    family,
    machine,
    random_spins,
    rows_of,
    title,
    with_gaps,
)
from sklearn.neural_network import BernoulliRBM

import boltzfield as bf
from boltzfield.data import readers, writers
from boltzfield.estimators import RBMClassifier, RBMImputer, RBMTransformer

Job = Callable[[], object]


class Row(NamedTuple):
    name: str
    own: Job
    rivals: dict[str, Job]
    limit: Job | None = None  # the job's dense products, or a copy of its bytes


def sweep_row(rbm: bf.RBM, chains: int, note: str = "") -> Row:
    sweeps = int(np.clip(2**32 // ((chains + 10) * rbm.matrix.size), 10, 1000))
    start, pair = rows_of(rbm, chains), {type(rbm.visible), type(rbm.hidden)}
    suited = {
        "jaxbm": (peers.jaxbm_sweeps, pair in ({bf.Binary}, {bf.Spin})),
        "scikit-learn": (peers.sklearn_sweeps, pair == {bf.Binary}),
        "rbms": (peers.rbms_sweeps, peers.rbms_type(rbm)),
    }
    return Row(
        f"{title(rbm)}{note}, {chains:,} chain{'s' * (chains > 1)}, {sweeps:,} sweeps",
        partial(bf.sample, rbm, chains, sweeps, start, seed=0),
        {name: job(rbm, start, sweeps) for name, (job, suits) in suited.items() if suits},
        partial(baselines.bare_products, rbm, chains, sweeps),
    )


def sampling(folder: Path) -> Iterator[Row]:
    yield sweep_row(machine("Binary", 16, "Binary", 8), 7)
    usual = machine("Binary", 784, "Binary", 500, 0.13)
    for chains in (1, 7, 500, 5000):
        yield sweep_row(usual, chains, ", 13% on")
    for units in (37, 500, 3000):
        yield sweep_row(machine("Binary", 784, "Binary", units), 500, ", half on")
    yield sweep_row(machine("Spin", 784, "Spin", 500), 500)
    for kind in ("Binary", "dReLU"):
        yield sweep_row(machine("Potts", 112, kind, 100), 500)
    for kind in ("Gaussian", "ReLU", "dReLU", "pReLU", "xReLU"):
        yield sweep_row(machine("Binary", 784, kind, 500, 0.13), 500)
    for kind in ("Gaussian", "ReLU"):
        yield sweep_row(machine(kind, 784, "Binary", 500), 500)


def update_row(rbm: bf.RBM, sweeps: int, updates: int, note: str = "") -> Row:
    x, rivals = rows_of(rbm, 2000), {}
    if peers.rbms_type(rbm):
        rivals["rbms"] = partial(peers.RbmsTraining(rbm, x, 100, sweeps, True).run, updates)
    if sweeps == 1 and {type(rbm.visible), type(rbm.hidden)} == {bf.Binary}:
        rivals["scikit-learn"] = peers.sklearn_updates(x, rbm.hidden.size, 100, updates)
    options = {"method": "pcd", "sweeps": sweeps, "updates": updates, "seed": 0}
    own = partial(bf.train, x, None, rbm.hidden, visible_type=rbm.visible, **options)
    return Row(f"{title(rbm)}{note}, {updates:,} updates of PCD-{sweeps}", own, rivals)


def training(folder: Path) -> Iterator[Row]:
    yield update_row(machine("Binary", 16, "Binary", 8), 1, 4000)
    for units, updates in [(37, 2000), (500, 1000), (3000, 200)]:
        yield update_row(machine("Binary", 784, "Binary", units), 1, updates, ", half on")
    yield update_row(machine("Spin", 784, "Spin", 500), 3, 400)
    for kind in ("Binary", "dReLU"):
        yield update_row(machine("Potts", 112, kind, 100), 3, 400)
    yield update_row(machine("Binary", 784, "Gaussian", 500, 0.13), 3, 400)
    yield update_row(machine("Gaussian", 784, "Binary", 500), 3, 400)


def retrieval(folder: Path) -> Iterator[Row]:
    rbm = machine("Binary", 784, "Binary", 500, 0.13)
    three = classifier(rbm)
    for count in (7, 5000, 50_000):
        x = rows_of(rbm, count)
        plain = {"NumPy": partial(baselines.predict, three, x)}
        yield Row(f"`predict`, {count:,} rows", partial(bf.predict, three, x), plain)
    for count in (7, 500):
        x = with_gaps(rows_of(rbm, count), 0.5)
        plain = {"NumPy": partial(baselines.impute, rbm, x, 8, 100)}
        own = partial(bf.impute, rbm, x, 0, sweeps=100)
        yield Row(f"`impute`, {count:,} rows, 100 sweeps", own, plain)


def scoring(folder: Path) -> Iterator[Row]:
    for sites, units in [(30, 8), (784, 16), (784, 19)]:
        rbm = machine("Binary", sites, "Binary", units)
        own = partial(bf.log_partition, rbm, "exact")
        yield Row(f"exact ln Z, {title(rbm)}", own, {"rbms": peers.rbms_log_z(rbm)})
    rbm = machine("Binary", 784, "Binary", 500, 0.13)
    for count in (7, 5000, 50_000):
        x = rows_of(rbm, count)
        rivals = {
            "rbms": peers.rbms_free_energy(rbm, x),
            "scikit-learn": partial(peers.as_sklearn(rbm)._free_energy, x),
        }
        own, product = partial(rbm.free_energy, x), partial(np.matmul, x, rbm.matrix)
        yield Row(f"`free_energy`, {count:,} rows", own, rivals, product)
    for count in (7, 500):
        x = rows_of(rbm, count)
        plain = {"NumPy": partial(baselines.pseudolikelihood, rbm, x)}
        own = partial(bf.log_pseudolikelihood, rbm, x)
        yield Row(f"`log_pseudolikelihood`, {count:,} rows", own, plain)


def estimators(folder: Path) -> Iterator[Row]:
    x = rows_of(machine("Binary", 784, "Binary", 1, 0.13), 10_000)
    options = {"n_iter": 5, "batch_size": 100, "random_state": 0}
    own, peer = RBMTransformer(256, method="pcd", **options), BernoulliRBM(256, **options)
    calls = [("fit", 10_000), ("transform", 7), ("transform", 10_000), ("score_samples", 1000)]
    for name, count in [*calls, ("gibbs", 1000), ("partial_fit", 100), ("partial_fit", 10_000)]:
        ours, theirs = (partial(getattr(one, name), x[:count]) for one in (own, peer))
        yield Row(f"`RBMTransformer.{name}`, {count:,} rows", ours, {"scikit-learn": theirs})
    small, options = x[:300, :20], {"updates": 1000, "random_state": 0}
    gaps = with_gaps(small, 0.1)
    classify = partial(RBMClassifier(**options).fit, small, x[:300, 20])
    yield Row("`RBMClassifier.fit`, 300 x 20, 1,000 updates", classify, {})
    complete = partial(RBMImputer(**options).fit_transform, gaps)
    yield Row("`RBMImputer.fit_transform`, the same", complete, {})


def proteins(folder: Path) -> Iterator[Row]:
    for sites in (30, 250, 1000):
        rbm, codes = family(sites), RNG.integers(1, 21, size=sites)
        plain = {"NumPy": partial(baselines.contacts, rbm)}
        yield Row(f"`contacts`, {sites:,} sites", partial(bf.proteins.contacts, rbm), plain)
        own = partial(bf.proteins.mutations, rbm, "".join(PROTEIN[code] for code in codes))
        plain = {"NumPy": partial(baselines.mutations, rbm, codes)}
        yield Row(f"`mutations`, {sites:,} sites", own, plain)


def recall_row(P: int, N: int, probes: int, real: bool = False, **rule: str) -> Row:
    patterns = RNG.standard_normal((P, N), np.float32) if real else random_spins(P, N)
    start = corrupted(np.sign(patterns[np.arange(probes) % P]), 0.1)

    def peer() -> None:
        network = HopfieldNetwork(N).fit(patterns)
        for probe in start:
            network.recall(probe)

    note = ", real" if real else ", by projection" if rule else ""
    return Row(
        f"store {P:,} x {N:,}{note}; recall {probes:,}",
        lambda: bf.Hopfield(patterns, **rule).recall(start),
        {} if note or N > 10_000 else {"hopfieldkit": peer},
    )


def recall(folder: Path) -> Iterator[Row]:
    for sizes in [(5, 100, 1), (37, 777, 7), (37, 777, 500), (3000, 50_000, 7)]:
        yield recall_row(*sizes)
    yield recall_row(400, 4096, 100, real=True)
    yield recall_row(400, 4096, 100, rule="projection")


def simulation(folder: Path) -> Iterator[Row]:
    for N, P in [(100, 10), (2000, 1000)]:
        plain = {"dense J": partial(baselines.simulate, N, P, 0.7)}
        yield Row(f"`simulate`, N = {N:,}, P = {P:,}", partial(bf.simulate, N, P, T=0.7), plain)
    for name, value in [("weights", "gaussian"), ("dynamics", "parallel")]:
        yield Row(
            f"the same, {value} {name}", partial(bf.simulate, N, P, T=0.7, **{name: value}), {}
        )


def theory(folder: Path) -> Iterator[Row]:
    T = np.linspace(0.1, 0.9, 100)
    for name, own in [("one point", T[:1]), ("100 points", T)]:
        plain = {"`quad` loop": lambda own=own: [baselines.overlap(x, 0.1, 0.3, 1) for x in own]}
        yield Row(f"`solve`, {name}", partial(bf.theory.solve, own, 0.1, 0.3, 1), plain)
    for name, *arguments in [
        ("critical_load", T),
        ("first_order", T),
        ("almeida_thouless", T, 1, 1),
    ]:
        yield Row(f"`{name}`, 100 points", partial(getattr(bf.theory, name), *arguments), {})
    yield Row(
        "`solve_correlated`, k = 10", partial(bf.theory.solve_correlated, 0.5, 0.05, T[:10]), {}
    )


def files(folder: Path) -> Iterator[Row]:
    path = folder / "rows.csv"
    for name, values in [
        ("300 x 10 numbers", RNG.normal(size=(300, 10)).round(3)),
        ("100,000 x 20 numbers", RNG.normal(size=(100_000, 20)).round(3)),
        ("10,000 x 784 bits", RNG.integers(2, size=(10_000, 784))),
    ]:
        frame = pd.DataFrame(values).add_prefix("x")
        plain = {"pandas": partial(frame.to_csv, path, index=False)}
        yield Row(f"write CSV, {name}", partial(writers.write, path, frame), plain)
        plain = {"pandas": partial(pd.read_csv, path)}
        yield Row(f"read CSV, {name}", partial(readers.read, path), plain)
    rbm, path = machine("Binary", 784, "Binary", 3000), folder / "model.h5"
    plain = {"NumPy": partial(np.save, folder / "weights.npy", rbm.matrix)}
    yield Row(f"`save`, {title(rbm)}", partial(bf.save, rbm, path), plain, rbm.matrix.copy)
    plain = {"NumPy": partial(np.load, folder / "weights.npy")}
    yield Row("`load`, the same", partial(bf.load, path), plain, rbm.matrix.copy)


def commands(folder: Path) -> Iterator[Row]:
    def python(*words: str) -> Job:
        return partial(subprocess.check_output, [sys.executable, *words], cwd=folder)

    x = rows_of(machine("Binary", 100, "Binary", 1, 0.13), 1000)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", RNG.integers(3, size=1000))
    np.save(folder / "gaps.npy", with_gaps(x[:50], 0.1))
    bf.save(family(100), folder / "family.h5")
    (folder / "wild.fa").write_text(">wild\n" + 5 * PROTEIN[1:])
    for words, library in [
        ("--help", "numpy"),
        ("theory --T 0.3 --load 0.1", "numba"),
        ("simulate --N 1000 --P 50 --T 0.5", "numba"),
        ("train x.npy --labels y.npy --hidden 12 --updates 500 --out m.h5", "jax"),
        ("predict m.h5 x.npy --out p.csv", "jax"),
        ("impute m.h5 gaps.npy --out filled.npy", "jax"),
        ("sample m.h5 -n 100 --sweeps 100 --out s.npy", "jax"),
        ("score m.h5 x.npy --labels y.npy", "jax"),
        ("contacts family.h5 --out c.csv", "jax"),
        ("mutations family.h5 wild.fa --out c.csv", "jax"),
    ]:
        floor = {f"`import {library}`": python("-c", f"import {library}")}
        yield Row(f"`{words.split()[0]}`", python("-m", "boltzfield", *words.split()), floor)
