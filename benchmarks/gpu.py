"""The statistical tests and the timings on a GPU: python benchmarks/gpu.py.

It needs the extras `cuda` and `test`, and the peers. `--rehearse` runs it small, on a CPU.
"""

import os
import subprocess
import sys
import warnings
from pathlib import Path

# PyTorch shares the card.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np
import peers
from timing import compared, print_machine, print_table

import boltzfield as bf

TESTS = ["layers", "sampling", "inference", "training/test_gradient.py"]
RNG = np.random.default_rng(0)


def rounding_bias() -> None:
    """Each pair of weights cancels in 10 bits, so reduced precision would lose the whole field."""
    weights = np.tile(np.float32([[8.002], [-8.0]]), (256, 64))
    rbm = bf.RBM(
        bf.Binary(np.full(512, 1e4, np.float32)), bf.Binary(np.zeros(64, np.float32)), weights
    )
    field = weights[:, 0].sum(dtype=float)
    hidden = bf.sample(rbm, 20_000, 2, start=np.ones(512), seed=0).hidden
    small = bf.BinaryRBM(np.zeros(784), np.zeros(16), RNG.normal(0, 0.1, (784, 16)))
    annealed, exact = (bf.log_partition(small, method, seed=0) for method in ("ais", "exact"))
    rows = [
        ["a hidden mean", hidden.mean(), 0.5 / hidden.size**0.5, 1 / (1 + np.exp(-field))],
        ["ln Z", annealed.value, annealed.error, exact.value],
    ]
    print_table(
        ["float32", "found", "error", "exact"], ([name, *np.round(x, 4)] for name, *x in rows)
    )
    assert all(abs(found - truth) < 5 * error for _, found, error, truth in rows)


def timings(chains: int, count: int) -> None:
    def rows(name, visible, hidden, x):
        weights = RNG.normal(0, 0.03, (*visible.shape, hidden)).astype(np.float32)
        rbm = bf.RBM(visible.astype(np.float32), bf.Binary(np.zeros(hidden, np.float32)), weights)
        jobs = {"rbms": peers.rbms_sweeps(rbm, x[:chains], count)}
        if isinstance(visible, bf.Binary):
            jobs["jaxbm"] = peers.jaxbm_sweeps(rbm, x[:chains], count)
        jobs["Boltzfield"] = lambda: bf.sample(rbm, chains, count, x[:chains], seed=0)
        yield compared(f"{name}, sweep", jobs, dict.fromkeys(jobs, count), ["rbms", "jaxbm"])

        peer = peers.RbmsTraining(rbm, x, chains, 10, trimmed=True)
        options = {"method": "pcd", "sweeps": 10, "batch_size": chains, "updates": count, "seed": 0}
        jobs = {
            "rbms": lambda: peer.run(count),
            "Boltzfield": lambda: bf.train(x, init=rbm, **options),
        }
        yield compared(
            f"{name}, PCD-10 update", jobs, dict.fromkeys(jobs, count), ["rbms", "jaxbm"]
        )

    cases = [
        ("Binary 784 x 500", bf.Binary(np.zeros(784)), 500, RNG.random((10 * chains, 784)) < 0.13),
        (
            "Potts 112 x 21 x 1,000",
            bf.Potts(np.zeros((112, 21))),
            1000,
            RNG.integers(21, size=(10 * chains, 112)),
        ),
    ]
    print_table(
        [f"µs, {chains:,} chains", "Boltzfield", "rbms", "jaxbm"],
        (row for case in cases for row in rows(*case)),
    )


if __name__ == "__main__":
    rehearsal = "--rehearse" in sys.argv
    if not rehearsal:
        if jax.default_backend() != "gpu":
            sys.exit("JAX finds no GPU; install the extra cuda, or add --rehearse")
        peers.DEVICE = "cuda"
        tests = (Path(__file__).parents[1] / "tests" / name for name in TESTS)
        subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], check=True)
    warnings.simplefilter("ignore", bf.ReliabilityWarning)  # These machines are random.
    print_machine("boltzfield", "jax", "jaxbm", "rbms", "torch")
    print(jax.devices()[0].device_kind, "\n")
    rounding_bias()
    timings(*((20, 3) if rehearsal else (2000, 1000)))
