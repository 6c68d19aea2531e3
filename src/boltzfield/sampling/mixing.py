"""Whether many chains have forgotten where they started."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

RECORDS = 32
LARGEST_R_HAT = 1.05
_PROBES = 8


class Mixing(NamedTuple):
    """The worst over some statistics. Times are in the steps of the method."""

    r_hat: float
    autocorrelation_time: float
    window: int

    @property
    def mixed(self) -> bool:
        return self.r_hat < LARGEST_R_HAT


def probes(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Directions in which the weights are strong, since slow modes lie along those."""
    directions = rng.normal(size=(len(weights), _PROBES))
    for _ in range(2):
        directions = np.linalg.qr(weights @ (weights.T @ directions))[0]
    return directions.astype(weights.dtype)


def watch(record: Callable[[int], Any], laws: int, longest: float) -> Mixing:
    """Double a window until chains agree over it. Each window's burn-in is those before it.

    record(stride) moves the chains on and returns (RECORDS, chains, statistics), `stride` steps
    apart. The chains fall into `laws` consecutive groups, each of which should agree.
    """
    record(stride := 1)
    while True:
        mixing = diagnose(np.asarray(record(stride), np.float64), laws, stride)
        if mixing.mixed or 2 * mixing.window > longest:
            return mixing
        stride *= 2


def diagnose(records: np.ndarray, laws: int, stride: int) -> Mixing:
    """Split R-hat (Gelman and Rubin, 1992), and the time that the chains' means imply."""
    length = len(records) // 2
    halves = records.reshape(2, length, laws, -1, records.shape[-1])
    within = halves.var(axis=1, ddof=1).mean(axis=(0, 1, 2))
    between = halves.mean(axis=1).var(axis=(0, 2), ddof=1).mean(axis=0)
    # What varies by rounding alone has nothing to forget.
    rounding = (1e-5 * (1 + abs(records).mean(axis=(0, 1)))) ** 2
    total = within * (length - 1) / length + between + rounding
    r_hat = np.sqrt(total / (within + rounding)).max()
    time = max((length * between / total).max(), 1) * stride
    return Mixing(float(r_hat), float(time), len(records) * stride)
