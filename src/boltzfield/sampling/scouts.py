"""Looking for a machine's modes from starts far and wide."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import Values, compiled, dot
from boltzfield.layers import Joined
from boltzfield.models.flat import Flat
from boltzfield.sampling.path import Stage

SETTLING_SWEEPS = 100
_ROUNDS = 30


def wild_starts(machine: Flat, count: int, key: Array) -> Array:
    """Visible features far apart: some at random, and some that answer random hidden states."""
    visible_key, hidden_key, answer_key = jax.random.split(key, 3)
    hidden = _at_random(machine.hidden, count, hidden_key)
    answers = machine.visible.draw(answer_key, dot(hidden, machine.weights.T))
    return jnp.where(
        jnp.arange(count)[:, None] % 2, answers, _at_random(machine.visible, count, visible_key)
    )


def _at_random(layer: Joined, count: int, key: Array) -> Array:
    """Discrete units forget their fields, and each row leans its own way between off and on."""
    lean_key, key = jax.random.split(key)
    lean = 2 * jax.random.normal(lean_key, (count, 1), layer.dtype)
    discrete = layer.per_feature(lambda part: part.discrete)
    widths = layer.softest**0.5
    return layer.draw(key, jnp.where(discrete, lean - layer.theta, lean * widths))


class MeanField(NamedTuple):
    """Fixed points: each one's visible inputs and means, and its certain lower bound on ln Z."""

    inputs: Values
    means: Values
    bounds: Values

    @property
    def floor(self) -> float:
        """An estimate of ln Z below this has missed a mode."""
        return float(np.max(self.bounds))


@compiled
def mean_field(machine: Flat, known: Array, key: Array, rounds: int = _ROUNDS) -> MeanField:
    """Where mean field leads from `known` rows of features, and from as many wild starts."""

    def fields(means: Array) -> Array:
        return dot(machine.hidden.mean(dot(means, machine.weights)), machine.weights.T)

    inputs = fields(jnp.concatenate([known, wild_starts(machine, len(known), key)]))
    inputs = jax.lax.fori_loop(0, rounds, lambda _, x: fields(machine.visible.mean(x)), inputs)
    means = machine.visible.mean(inputs)
    own = machine.visible.cgf(inputs).sum(-1) - (inputs * means).sum(-1)
    return MeanField(inputs, means, own + machine.hidden.cgf(dot(means, machine.weights)).sum(-1))


@functools.partial(compiled, static_argnums=2)
def settled_starts(machine: Flat, base: Joined, count: int, key: Array) -> Array:
    """Where short chains end. They leave in turn from draws of `base` and from wild starts."""
    base_key, wild_key, key = jax.random.split(key, 3)
    tame = base.draw(base_key, jnp.zeros((count, base.size), base.dtype))
    starts = jnp.where(
        jnp.arange(count)[:, None] % 4 < 2, tame, wild_starts(machine, count, wild_key)
    )
    return Stage(machine).swept(starts, key, SETTLING_SWEEPS).visible
