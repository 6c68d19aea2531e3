"""One sample of the disorder: draw the patterns, run two replicas on them, and measure."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boltzfield.experiments.setting import Setting
from boltzfield.hopfield import couplings
from boltzfield.hopfield.dynamics import MOST_COLD_SWEEPS, Chains
from boltzfield.hopfield.observables import InputOverlaps, split_overlaps
from boltzfield.kernels.batches import on_one_core
from boltzfield.kernels.spin_dynamics import Couplings
from boltzfield.stream import slices

_SWEEPS_BETWEEN_READINGS, _SUMS_AT_ONCE = 5, 2**16


class Sample(NamedTuple):
    """Averages over time and over the two replicas."""

    magnetisations: np.ndarray  # of the marked patterns
    q: float
    p: float
    energy: float
    n: float
    C: float
    drift: float  # of m, from the first half of the readings to the second
    at_rest: bool


def run_sample(setting: Setting, seed: int, index: int) -> Sample:
    """Sample number `index`. It depends on these arguments alone, so any worker can run it."""
    # Points of a grid get independent disorder, while two dynamics at one point share it.
    point = zlib.crc32(repr((setting.N, setting.P, setting.K, setting.T, setting.flip)).encode())
    with on_one_core():
        return _measure(setting, np.random.default_rng([seed, point, index]))


def _measure(setting: Setting, rng: np.random.Generator) -> Sample:
    network = _random_network(setting, rng)
    start = couplings.by_pattern(network.rows, 1).repeat(2, axis=0)
    if setting.mode == "clamped":
        bias = _input_sums(setting, rng)
    else:
        bias = np.zeros(setting.P)
        start[:, rng.choice(setting.N, setting.wrong_inputs, replace=False)] *= -1

    chains = Chains(network, setting.update_rule(), start, rng, bias=bias)
    if setting.T == 0:
        chains.advance(MOST_COLD_SWEEPS)
        strides = [0]
    else:
        chains.advance(setting.warmup)
        whole, rest = divmod(setting.sweeps, _SWEEPS_BETWEEN_READINGS)
        strides = [_SWEEPS_BETWEEN_READINGS] * whole + [rest] * (rest > 0)
    readings = np.vstack(
        [_readings(setting, chains, bias, some) for some in _batches(strides, setting)]
    )

    *magnetisations, q, p, energy = readings.mean(axis=0)
    half = max(1, len(readings) // 2)
    drift = readings[-half:, 0].mean() - readings[:half, 0].mean()
    n, C = _input_overlaps(setting, network, chains, bias)
    at_rest = bool(chains.state.at_rest.all())
    return Sample(np.array(magnetisations), q, p, energy, n, C, drift, at_rest)


def _random_network(setting: Setting, rng: np.random.Generator) -> Couplings:
    if setting.weights == "binary":
        rows = couplings.random_signs(setting.spins, setting.P, rng)
    else:
        rows = rng.standard_normal((setting.spins, setting.P), np.float32)
        rows[:, 0] = rng.choice((-1, 1), setting.spins)
    return couplings.from_rows(rows, setting.P, 1 / setting.N, np.zeros(setting.spins))


def _input_sums(setting: Setting, rng: np.random.Generator) -> np.ndarray:
    """ξ·σ for every pattern. A clamped input acts through nothing else, so ξ is never stored."""
    N, leading = setting.N, setting.input_overlaps
    count = setting.P - len(leading)
    if setting.inputs == "orthogonal" and count:
        # What is left of the input, seen along random orthonormal directions.
        direction = rng.standard_normal(N - len(leading))
        rest = N * np.sqrt(setting.rest_C) * direction[:count] / np.linalg.norm(direction)
    elif setting.inputs == "random" and setting.weights == "binary":
        rest = N - 2.0 * rng.binomial(N, 0.5, count)
    else:
        rest = np.sqrt(N * setting.rest_C) * rng.standard_normal(count)
    sums = np.concatenate([N * leading, rest])
    return np.rint(sums) if setting.weights == "binary" else sums


def _batches(strides: list[int], setting: Setting) -> Iterator[list[int]]:
    """A small network's states are read many at a time, or NumPy's overhead would dominate."""
    return (strides[some] for some in slices(len(strides), max(_SUMS_AT_ONCE // setting.P, 1)))


def _readings(setting: Setting, chains: Chains, bias: np.ndarray, strides: list[int]) -> np.ndarray:
    """The marked magnetisations, q, p and the energy, after each stride of sweeps."""
    sums, differences = np.empty((len(strides), 2, setting.P)), np.empty(len(strides))
    (first, second), k = chains.state.spins, setting.marked
    for place, sweeps in enumerate(strides):
        chains.advance(sweeps)
        sums[place], differences[place] = chains.sums, np.count_nonzero(first != second)
    magnetisations = (sums[..., :k].mean(1) - bias[:k]) / setting.spins
    # The replicas' hidden noises are independent, so their means give p with less scatter.
    p = sums[..., k:].prod(1).sum(1) / ((setting.P - k) * setting.N or np.nan)
    energy = -np.square(sums).sum((1, 2)) / (4 * setting.N * setting.spins)
    return np.column_stack([magnetisations, 1 - 2 * differences / setting.spins, p, energy])


def _input_overlaps(
    setting: Setting, network: Couplings, chains: Chains, bias: np.ndarray
) -> InputOverlaps:
    """n and C of the input layer: as clamped, or as the free dynamics has left it."""
    if setting.mode == "clamped":
        return split_overlaps(bias / setting.N, setting.N)
    layer = network._replace(rows=network.rows[: setting.N])
    spins = np.ascontiguousarray(chains.state.spins[:, : setting.N])
    sums = couplings.overlap_sums(layer, spins)[:, : setting.P]
    return InputOverlaps(*np.mean(split_overlaps(sums / setting.N, setting.N), axis=1))
