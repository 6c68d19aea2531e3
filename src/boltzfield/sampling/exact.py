"""ln Z and independent samples with no Markov chain, where they can be had."""

from typing import Any

import jax
import numpy as np
from jax import Array
from scipy.special import logsumexp, softmax

from boltzfield import batching, boundary
from boltzfield.boundary import compiled
from boltzfield.layers import Gaussian
from boltzfield.models import enumeration
from boltzfield.models.flat import Flat
from boltzfield.progress import progress

MOST_STATES = 2**27
# What `method="auto"` spends on a sum: a few seconds.
AFFORDABLE_TERMS = 2**29


def possible(machine: Flat) -> bool:
    states = enumeration.smaller_side_visible(machine).visible.state_count
    return _all_gaussian(machine) or states <= MOST_STATES


def affordable(machine: Flat, terms: float = AFFORDABLE_TERMS) -> bool:
    return _all_gaussian(machine) or enumeration.terms(machine) <= terms


class ExactLaw:
    """A machine's `log_z` in float64, and draws of its visible features."""

    def __init__(self, machine: Flat) -> None:
        self._machine = machine = machine.astype(np.float64)
        if _all_gaussian(machine):
            self._solve_gaussian()
            return
        self._listed = enumeration.smaller_side_visible(machine)
        self._outer, self._inner = enumeration.halves(self._listed)
        with progress("Summing over states", len(self._outer)) as report:
            self._log_blocks = self._over_blocks(_log_block_sums, self._outer, report=report)
        self.log_z = float(logsumexp(self._log_blocks))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if _all_gaussian(self._machine):
            noise = rng.normal(size=(len(self._centre), count))
            hidden = self._centre + np.linalg.solve(self._root.T, noise).T
            return self._visible_given(hidden, rng)
        counts = rng.multinomial(count, softmax(self._log_blocks))
        rows = []
        for some in np.array_split(np.flatnonzero(counts), -(-np.count_nonzero(counts) // 256)):
            laws = softmax(self._over_blocks(_log_block_weights, self._outer[some]), axis=1)
            for block, law in zip(some, laws, strict=True):
                rows.append(self._outer[block] + rng.choice(self._inner, counts[block], p=law))
        features = rng.permutation(np.concatenate(rows))
        return features if self._listed is self._machine else self._visible_given(features, rng)

    def _over_blocks(self, function: Any, outer: np.ndarray, **options: Any) -> np.ndarray:
        width = batching.pair_width(len(self._inner), self._listed.hidden.size)
        with boundary.precision(np.float64):
            given = self._listed, self._inner
            return batching.map_rows(function, given, outer, width=width, **options)

    def _visible_given(self, hidden: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        width, key = self._machine.visible.size, boundary.random_key(rng)
        with boundary.precision(np.float64):
            return batching.map_rows(_draw_visible, self._machine, hidden, width=width, key=key)

    def _solve_gaussian(self) -> None:
        """With the visible layer integrated out, the hidden one is a multivariate normal."""
        visible, hidden, weights = self._machine
        gamma_v, gamma_h = (x.per_feature(lambda p: p.curvatures()[0]) for x in (visible, hidden))
        precision = np.diag(gamma_h) - weights.T / gamma_v @ weights
        field = hidden.theta + visible.theta / gamma_v @ weights
        self._root, self._centre = np.linalg.cholesky(precision), np.linalg.solve(precision, field)
        log_volume = np.log(np.sqrt(2 * np.pi) / np.diag(self._root)).sum()
        self.log_z = float(visible.cgf(0).sum() + field @ self._centre / 2 + log_volume)


def _all_gaussian(machine: Flat) -> bool:
    return all(isinstance(part, Gaussian) for part in machine.visible.parts + machine.hidden.parts)


@compiled
def _log_block_weights(given: tuple[Flat, Array], outer: Array) -> Array:
    return enumeration.log_weights(given[0], outer, given[1])


@compiled
def _log_block_sums(given: tuple[Flat, Array], outer: Array) -> Array:
    return jax.nn.logsumexp(_log_block_weights(given, outer), axis=1)


@compiled
def _draw_visible(machine: Flat, hidden: Array, key: Array) -> Array:
    return machine.visible.draw(key, boundary.dot(hidden, machine.weights.T))
