"""ln Z of a large model, beside rbms: python benchmarks/annealing.py MODEL.

Forward estimates err on the low side, so the higher is the better. `quality.py large` saves one.
"""

import sys

import peers
from rbms.partition_function.ais import compute_partition_function_ais
from timing import print_machine, print_table, timed

import boltzfield as bf

CHAINS = 100


def own(rbm: bf.RBM, effort: float, seed: int) -> list[str]:
    found, spent = timed(lambda: bf.log_partition(rbm, "ais", seed, effort=effort))
    numbers = (f"{value:.2f}" for value in (found.forward, found.reverse, found.error))
    return [f"Boltzfield, effort {effort}", spent, *numbers]


def peer(rbm: bf.RBM, steps: int) -> list[str]:
    machine = peers.as_rbms(rbm)
    value, spent = timed(lambda: compute_partition_function_ais(CHAINS, steps, machine))
    return [f"rbms, {steps:,} steps of {CHAINS} chains", spent, f"{value:.2f}", "", ""]


if __name__ == "__main__":
    print_machine("boltzfield", "rbms", "torch")
    rbm = bf.load(sys.argv[1])
    own(rbm, 0.01, 0), peer(rbm, 100)  # warm up
    jobs = [(own, 0.05, 1), (own, 0.05, 2), (own, 1, 3), (peer, 10_000)]
    rows = (job(rbm, *arguments) for job, *arguments in jobs)
    print_table(["ln Z", "time", "forward", "reverse", "error"], rows)
