"""Annealed importance sampling along a path (Neal, Statistics and Computing 11:125)."""

import itertools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import logsumexp, softmax

from boltzfield.boundary import Values, compiled, random_key
from boltzfield.progress import progress
from boltzfield.sampling.gibbs import sweep_cost
from boltzfield.sampling.leaps import leaped, leaps_pay
from boltzfield.sampling.path import Path

SWEEPS_PER_STEP = 4
# Each step also builds its machine and weighs its chains, at the cost of about as many sweeps.
_STEP_COST = 2 * SWEEPS_PER_STEP
# A path's length grows with the units, and so may its steps.
_STEPS_PER_UNIT, _SPARE_UNITS = 32, 32


class Leg(NamedTuple):
    visible: Array
    log_weights: Array
    jitter: Array  # the variance that each log weight would have if chains forgot at once


@compiled
def anneal(path: Path, visible: Array, key: Array, start: Any, end: Any, steps: Any) -> Leg:
    """Carry chains from t = `start` to t = `end` in equal steps."""

    def step(index: Array, carried: tuple[Leg, Array, Array]) -> tuple[Leg, Array, Array]:
        leg, energies, last_gain = carried
        stage = path.at(start + (end - start) * (index + 1) / steps)
        start_key, leap_key, sweep_key = jax.random.split(jax.random.fold_in(key, index), 3)
        chains = stage.start(leg.visible, start_key)
        gain = energies - stage.free_energy(chains.visible, chains.inputs)
        free = stage.clamp is None
        hidden = leaped(stage.machine, chains.hidden, leap_key) if free else chains.hidden
        chains = stage.advance(hidden, sweep_key, SWEEPS_PER_STEP)
        jitter = leg.jitter + (index > 0) * (gain - last_gain) ** 2 / 2
        leg = Leg(chains.visible, leg.log_weights + gain, jitter)
        return leg, stage.free_energy(chains.visible, chains.inputs), gain

    energies = path.at(start).free_energy(visible)
    zeros = jnp.zeros_like(energies)
    return jax.lax.fori_loop(0, steps, step, (Leg(visible, zeros, zeros), energies, zeros))[0]


class Schedule(NamedTuple):
    """Legs between `edges` in t, of `steps` equal steps each."""

    edges: np.ndarray
    steps: int

    def reversed(self) -> "Schedule":
        return self._replace(edges=self.edges[::-1])


class Population(NamedTuple):
    """Weighted chains at the end of a schedule."""

    visible: Array
    log_weights: np.ndarray
    schedule: Schedule
    spreads: np.ndarray  # each leg's standard deviation of the log weights
    laws: int  # the chains fall into this many consecutive groups, each with its own clamp

    @property
    def weights(self) -> np.ndarray:
        return softmax(self.log_weights.reshape(self.laws, -1), axis=1)

    @property
    def log_ratio(self) -> float:
        """The estimate of ln(Z at the end / Z at the start)."""
        return float(logsumexp(self.log_weights) - math.log(len(self.log_weights)))

    @property
    def effective_size(self) -> float:
        """Of a group, on average."""
        return float((1 / (self.weights**2).sum(1)).mean())

    @property
    def error(self) -> float:
        """The standard error of `log_ratio`, with what a few heavy weights leave unseen."""
        count, logs = len(self.log_weights), self.log_weights
        seen = max(1 / self.effective_size - 1 / count, 0)
        # For normal log weights the ratio is mean + variance/2. Chains in traps lie far below
        # the median and count for nothing, so only the upper half tells the width.
        excess = np.maximum(logs - np.median(logs), 0)
        half_variance = (excess**2).mean()
        unseen = np.clip(
            np.median(logs) + half_variance - self.log_ratio, 0, 2 * half_variance**0.5
        )
        return math.sqrt(seen + (unseen**2 if self.effective_size < 10 else 0))

    def resampled(self, rng: np.random.Generator, count: int | None = None) -> Values:
        """Equally weighted chains: `count` from each group, and by default as many as before."""
        groups = np.asarray(self.visible).reshape(*self.weights.shape, -1)
        pairs = zip(groups, self.weights, strict=True)
        return np.concatenate([v[systematic(w, count or len(w), rng.random())] for v, w in pairs])


def systematic(weights: Values, count: int, uniform: Values) -> Values:
    """`count` indices in proportion to `weights`, which sum to 1, with the least noise."""
    xp = weights.__array_namespace__()
    return xp.searchsorted(xp.cumsum(weights)[:-1], (xp.arange(count) + uniform) / count)


def follow(
    path: Path, visible: Array, schedule: Schedule, rng: np.random.Generator, laws: int = 1
) -> Population:
    gains, edges = [], schedule.edges.tolist()
    with progress("Annealing", len(edges) - 1) as report:
        for start, end in itertools.pairwise(edges):
            visible, gain, _ = anneal(path, visible, random_key(rng), start, end, schedule.steps)
            gains.append(np.asarray(gain, np.float64))
            report(1)
    spreads = np.sqrt(np.reshape(gains, (len(gains), laws, -1)).var(2).mean(1))
    return Population(visible, np.sum(gains, axis=0), schedule, spreads, laws)


def follow_closely(
    path: Path,
    visible: Array,
    rng: np.random.Generator,
    *,
    variance: float,
    work: float,
    legs: int = 32,
    laws: int = 1,
) -> Population:
    """Anneal with ever more steps, until the weights have this relative `variance`.

    Each round moves the edges so that all legs add alike to it. The last round may take `work`.
    """
    end = path.end
    step_cost = (_STEP_COST + SWEEPS_PER_STEP * leaps_pay(end)) * sweep_cost(end)
    affordable = work / (len(visible) * step_cost)
    useful = _STEPS_PER_UNIT * (end.visible.sites + end.hidden.sites + _SPARE_UNITS)
    most = max(int(min(affordable, useful) / legs), 1)
    schedule, path = Schedule(np.linspace(0, 1, legs + 1), min(2, most)), jax.device_put(path)
    before = math.inf
    while True:
        population = follow(path, visible, schedule, rng, laws)
        found = len(visible) / laws / population.effective_size - 1
        # What modes gain or lose once chains cannot leave them does not fall with more steps.
        settled, before = 0.7 * before < found < 4, found
        if not found > variance or settled or schedule.steps == most:
            return population
        steps = math.ceil(schedule.steps * min(max(1.5 * found / variance, 3), 6))
        edges = evened(schedule.edges, population.spreads, legs)
        schedule = Schedule(edges, most if 2 * steps > most else steps)


def evened(edges: np.ndarray, lengths: np.ndarray, count: int) -> np.ndarray:
    """The edges of `count` intervals that share the `lengths` of those between `edges` equally."""
    # No interval counts as empty, since a noisy 0 would never be looked at again.
    distance = np.concatenate([[0], np.cumsum(lengths + 0.1 * lengths.mean() + 1e-12)])
    return np.interp(np.linspace(0, distance[-1], count + 1), distance, edges)


first_draws = compiled(Path.first_draws, static_argnums=1)
first_log_z = compiled(Path.first_log_z)
