"""The means of unobserved visible features, given the observed ones.

They are exact for a row whose gaps, or else the hidden layer, have few enough states to sum over.
Otherwise they average E[v | h] over clamped chains, which is less noisy than averaging v.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import boundary, checks
from boltzfield.boundary import dot
from boltzfield.errors import InputError
from boltzfield.layers import Joined, Potts
from boltzfield.models import RBM
from boltzfield.models.enumeration import all_features, site_sizes
from boltzfield.models.flat import Flat
from boltzfield.progress import progress
from boltzfield.sampling.gibbs import advance, clamp_features
from boltzfield.sampling.prepared import Prepared, prepare
from boltzfield.sampling.sample import sweep_cost

# The most terms in one row's exact sum: states times the units on the other side.
_MOST_TERMS = {"auto": 2**23, "exact": 2**27, "sampling": 0}
_MOST_PATTERNS = 32
_CHAINS = 8
# By default few rows get long chains, and many rows share about this much work.
_SAMPLING_WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 2**37, 100, 4000
_SWEEPS_PER_MEASUREMENT = 2


class Conditional(NamedTuple):
    """Means and their standard errors over `layer`'s features. Observed sites hold nothing."""

    layer: Joined
    means: np.ndarray
    errors: np.ndarray
    exact: bool

    def best(self, modes: bool = True) -> np.ndarray:
        """Each site's mode if it is discrete, or else its mean. A Potts site has no mean."""
        columns = []
        for part, means in self.layer.split(self.means):
            if isinstance(part, Potts):
                means = means.argmax(-1)
            elif part.discrete and modes:
                low, high, _ = part.support
                means = np.where(means > (low + high) / 2, high, low)
            columns.append(means.reshape(len(means), -1))
        return np.hstack(columns)


def conditional(
    rbm: RBM, states: np.ndarray, first_part: int, seed: Any, method: str, sweeps: int | None
) -> Conditional:
    """For the visible parts from `first_part` on. `states` has NaN where a site is unobserved."""
    most_terms = _MOST_TERMS[checks.one_of("method", method, _MOST_TERMS)]
    sweeps = None if sweeps is None else checks.whole_number("sweeps", sweeps, minimum=2)
    key, (prepared, frame) = boundary.random_key(seed), prepare(rbm)
    states, gaps = frame.states(states), np.isnan(states)
    wanted = prepared.machine.divided(first_part)[1].visible
    first = rbm.visible.size - wanted.size
    means, errors = np.zeros((2, len(states), wanted.size))
    left = gaps[:, -wanted.sites :].any(axis=1)

    with progress("Completing rows", left.sum()) as report:
        with boundary.precision(np.float64):
            machine = prepared.machine.astype(np.float64)
            for rows, function, tables in _exact_sums(
                machine, gaps, left.copy(), first, most_terms
            ):
                width = tables[1].size + machine.visible.size
                means[rows] = boundary.map_rows(
                    function, (machine, tables), states[rows], width=width, report=report
                )
                left[rows] = False
        if left.any() and method == "exact":
            raise InputError('there are too many states to sum exactly; use method="auto"')
        if left.any():
            seen = [not gap.any() for _, gap in machine.visible.split(gaps[left], "state_shape")]
            head, tail = prepared.astype(np.float32).divided(min(seen.index(False), first_part))
            work = _CHAINS * left.sum() * sweep_cost(tail.machine)
            sweeps = sweeps or int(np.clip(_SAMPLING_WORK // work, _FEWEST_SWEEPS, _MOST_SWEEPS))
            with boundary.precision(np.float32):
                means[left], errors[left] = boundary.map_rows(
                    functools.partial(_by_sampling, wanted.size),
                    (head, tail, sweeps),
                    states[left],
                    width=_CHAINS * (machine.visible.size + machine.hidden.size),
                    key=key,
                    report=report,
                )
    sites = machine.visible.site_of_feature[first:]
    origin, unit = frame.origin[sites], frame.unit[sites]
    return Conditional(wanted, origin + unit * means, unit * errors, exact=not left.any())


def _exact_sums(
    machine: Flat, gaps: np.ndarray, pending: np.ndarray, first: int, most_terms: int
) -> Iterator[tuple[np.ndarray, Any, tuple[np.ndarray, ...]]]:
    """Groups of rows, each with a way of summing and its tables.

    The second table is as large as the terms that one row holds at once.
    """
    visible, hidden, weights = machine
    sizes, hidden_terms = site_sizes(visible), hidden.state_count * visible.size
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    _, examples, kinds, counts = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), True, True, True
    )
    for kind in np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]:
        pattern, rows = gaps[examples[kind]], pending & (kinds == kind)
        log_terms = np.log2(sizes[pattern]).sum() + np.log2(max(hidden.size, visible.size - first))
        # A term over the gaps costs a cgf, and one over the hidden layer a multiplication.
        limit = hidden_terms / 16 if hidden_terms <= most_terms else most_terms
        if rows.any() and 2.0 ** min(log_terms, 64) <= limit:
            own = all_features(visible, pattern)
            columns = np.flatnonzero(pattern[visible.site_of_feature])
            features = np.zeros((len(own), visible.size - first))
            features[:, columns[columns >= first] - first] = own[:, columns >= first]
            yield rows, _over_gaps, (own @ visible.theta[columns], own @ weights[columns], features)
            pending = pending & ~rows
    if pending.any() and hidden_terms <= most_terms:
        states = all_features(hidden)
        inputs = states @ weights.T
        tables = states, states @ hidden.theta, visible.cgf(inputs), visible.mean(inputs)[:, first:]
        yield pending, _over_hidden, tables


def _observed_inputs(machine: Flat, states: Array) -> Array:
    return machine.inputs(jnp.nan_to_num(clamp_features(machine, states)))


@jax.jit
def _over_gaps(given: Any, states: Array) -> Array:
    machine, (log_weights, inputs, features) = given
    cgf = machine.hidden.cgf(_observed_inputs(machine, states)[:, None] + inputs).sum(-1)
    return dot(jax.nn.softmax(log_weights + cgf), features)


@jax.jit
def _over_hidden(given: Any, states: Array) -> Array:
    machine, (hidden, log_weights, cgf, means) = given
    coupling = dot(_observed_inputs(machine, states), hidden.T)
    summed_out = dot(jnp.isnan(states).astype(cgf.dtype), cgf.T)
    return dot(jax.nn.softmax(log_weights + coupling + summed_out), means)


@functools.partial(jax.jit, static_argnums=0)
def _by_sampling(
    wanted: int, given: tuple[Flat, Prepared, int], states: Array, key: Array
) -> tuple[Array, Array]:
    """The first machine holds the parts that every row observes, which only shift hidden fields."""
    head, prepared, sweeps = given
    machine = prepared.machine
    kept, others = jnp.split(states, [head.visible.sites], axis=1)
    offsets = head.inputs(head.visible.features(kept)).repeat(_CHAINS, 0) if kept.size else None
    clamp = clamp_features(machine, others).repeat(_CHAINS, 0)
    start_key, burn_key, key = jax.random.split(key, 3)
    hidden = prepared.fresh_chains(len(clamp), start_key, clamp, offsets).hidden
    hidden = advance(machine, hidden, burn_key, sweeps // 2, clamp, offsets).hidden

    def measure(index: Array, carried: tuple[Array, Array]) -> tuple[Array, Array]:
        own_key = jax.random.fold_in(key, index)
        chains = advance(machine, carried[0], own_key, _SWEEPS_PER_MEASUREMENT, clamp, offsets)
        means = machine.visible.mean(dot(chains.hidden, machine.weights.T))[:, -wanted:]
        return chains.hidden, carried[1] + (means - carried[1]) / (index + 1)

    count = -(-sweeps // (2 * _SWEEPS_PER_MEASUREMENT))
    _, means = jax.lax.fori_loop(0, count, measure, (hidden, jnp.zeros_like(clamp[:, -wanted:])))
    means = means.reshape(len(states), _CHAINS, wanted)
    return means.mean(1), means.std(1, ddof=1) / _CHAINS**0.5
