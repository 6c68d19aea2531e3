"""Sampled sums over the gaps of rows: a few chains for each row, annealed and then watched."""

import functools
import math

import jax
import jax.numpy as jnp
from jax import Array

from boltzfield.boundary import compiled, dot
from boltzfield.inference.row_sums import observed
from boltzfield.layers import Joined
from boltzfield.models.flat import Flat
from boltzfield.sampling.annealing import SWEEPS_PER_STEP, anneal
from boltzfield.sampling.path import Path

CHAINS = 8
_SWEEPS_PER_MEASUREMENT = 2
# Weights set right the shares of modes that chains cannot leave. After a hasty annealing they are
# mostly noise, so they fade once their jitter passes this.
_TRUSTED_JITTER = 0.25


@functools.partial(compiled, static_argnums=0)
def by_sampling(
    wanted: int, given: tuple[Flat, Flat, Joined, int], states: Array, key: Array
) -> tuple[Array, Array, Array, Array]:
    """The means of the last `wanted` features and ln Σ exp(−F), each followed by its error.

    The first machine holds the parts that every row observes, which only shift hidden fields.
    """
    head, machine, base, sweeps = given
    kept, others = jnp.split(states, [head.visible.sites], axis=1)
    offsets, energy = observed(head, kept) if kept.size else (0, 0)
    path = Path.clamping(machine, base, others, CHAINS, offsets)
    start_key, anneal_key, hidden_key, key = jax.random.split(key, 4)
    start = path.first_draws(CHAINS * len(states), start_key)
    leg = anneal(path, start, anneal_key, 0.0, 1.0, -(-sweeps // (2 * SWEEPS_PER_STEP)))

    log_weights = (leg.log_weights + path.first_log_z()).reshape(-1, CHAINS)
    log_mass = jax.nn.logsumexp(log_weights, 1) - math.log(CHAINS)
    log_mass -= energy + observed(machine, others)[1]
    mass_error = log_weights.std(1, ddof=1) / CHAINS**0.5

    stage, first = path.at(1), machine.visible.size - wanted

    def measure(index: Array, carried: tuple[Array, Array]) -> tuple[Array, Array]:
        hidden = stage.advance(
            carried[0], jax.random.fold_in(key, index), _SWEEPS_PER_MEASUREMENT
        ).hidden
        # E[v | h] is less noisy than v.
        means = machine.visible.mean(dot(hidden, machine.weights.T))[:, first:]
        return hidden, carried[1] + (means - carried[1]) / (index + 1)

    count = -(-sweeps // (2 * _SWEEPS_PER_MEASUREMENT)) if wanted else 0
    carried = stage.start(leg.visible, hidden_key).hidden, jnp.zeros_like(start[:, first:])
    means = jax.lax.fori_loop(0, count, measure, carried)[1].reshape(len(states), CHAINS, wanted)

    trust = jnp.minimum(_TRUSTED_JITTER / leg.jitter.reshape(-1, CHAINS).mean(1, keepdims=True), 1)
    weights = jax.nn.softmax(trust * (log_weights - log_weights.max(1, keepdims=True)))[..., None]
    mean = (weights * means).sum(1)
    squares = (weights * (means - mean[:, None])) ** 2 / jnp.maximum(1 - weights, 1 / CHAINS)
    return mean, jnp.sqrt(squares.sum(1)), log_mass, mass_error
