"""Exact sums over the gaps of rows. Each gives the gaps' means and ln Σ exp(−F)."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.batching import pair_width
from boltzfield.boundary import compiled, dot
from boltzfield.models.enumeration import all_features, site_sizes
from boltzfield.models.flat import Flat
from boltzfield.sampling.gibbs import clamp_features

# Each pattern of gaps has its own tables, so only the commonest get any.
_MOST_PATTERNS = 32
# A term over the gaps costs a cgf, and one over the hidden layer a multiplication.
_CGF_COST = 16


class Sum(NamedTuple):
    rows: np.ndarray
    function: Callable[..., Any]  # of ((machine, tables), states)
    tables: tuple[np.ndarray, ...]
    width: int


def exact_sums(machine: Flat, gaps: np.ndarray, first: int, most_terms: int) -> Iterator[Sum]:
    """Sums for as many rows as can have one, with the means of the features from `first` on."""
    visible, hidden, weights = machine
    hidden_terms = hidden.state_count * visible.size
    over_hidden = hidden_terms <= most_terms
    limit = hidden_terms / _CGF_COST if over_hidden else most_terms
    pending, bits = np.ones(len(gaps), bool), np.log2(site_sizes(visible))
    for pattern, rows in _patterns(gaps):
        states = 2.0 ** min(bits[pattern].sum(), 64)
        if (
            states * hidden.size <= limit and states * visible.size <= most_terms
        ) or not pattern.any():
            own = all_features(visible, pattern)
            tables = own @ visible.theta, own @ weights, own[:, first:]
            yield Sum(rows, _over_gaps, tables, pair_width(len(own), hidden.size) + visible.size)
            pending &= ~rows
    if pending.any() and over_hidden:
        own = all_features(hidden)
        inputs = own @ weights.T
        moments = visible.cgf(inputs), visible.mean(inputs)[:, first:]
        yield Sum(
            pending, _over_hidden, (own, own @ hidden.theta, *moments), len(own) + visible.size
        )


def _patterns(gaps: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The commonest patterns with their rows, and that of no gaps however rare it is."""
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    codes = packed.view(f"V{packed.shape[1]}").ravel()
    _, examples, kinds, counts = np.unique(codes, True, True, True)
    for kind in np.lexsort([-counts, packed[examples].any(axis=1)])[:_MOST_PATTERNS]:
        yield gaps[examples[kind]], kinds == kind


def observed(machine: Flat, states: Array) -> tuple[Array, Array]:
    """The hidden inputs and the energy of the observed sites alone."""
    features = jnp.nan_to_num(clamp_features(machine, states))
    return machine.inputs(features), machine.visible.potential(features)


def _summed(log_weights: Array, means: Array, energy: Array) -> tuple[Array, Array]:
    return dot(jax.nn.softmax(log_weights), means), jax.nn.logsumexp(log_weights, 1) - energy


@compiled
def _over_gaps(given: Any, states: Array) -> tuple[Array, Array]:
    machine, (log_weights, own_inputs, features) = given
    inputs, energy = observed(machine, states)
    cgf = machine.hidden.cgf_of_sums(inputs, own_inputs)
    return _summed(log_weights + cgf, features, energy)


@compiled
def _over_hidden(given: Any, states: Array) -> tuple[Array, Array]:
    machine, (hidden, log_weights, cgf, means) = given
    inputs, energy = observed(machine, states)
    summed_out = dot(jnp.isnan(states).astype(cgf.dtype), cgf.T)
    return _summed(log_weights + dot(inputs, hidden.T) + summed_out, means, energy)
