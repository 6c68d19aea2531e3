"""Flips of single hidden units, with the visible layer summed out.

Where each hidden unit hears many visible ones, they pin it, and block Gibbs sampling all but never
flips it. A leap sees only the two states' weights, and no barrier between them.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import dot
from boltzfield.layers import Binary, Spin
from boltzfield.models.flat import Flat

# These cost about as much as three sweeps.
_LEAPS = 8
_FEWEST_VISIBLE_PER_HIDDEN = 16


def leaps_pay(machine: Flat) -> bool:
    units = len(_two_state_units(machine))
    return 0 < _FEWEST_VISIBLE_PER_HIDDEN * units <= machine.visible.sites


def leaped(machine: Flat, hidden: Array, key: Array) -> Array:
    """The hidden features of free chains after a few Metropolis steps, where those pay."""
    if not leaps_pay(machine):
        return hidden
    unit_key, key = jax.random.split(key)
    units = jax.random.choice(unit_key, _two_state_units(machine), (_LEAPS,))
    lows = jnp.asarray(machine.hidden.per_feature(lambda p: p.support.low), hidden.dtype)

    def leap(state: tuple[Array, Array, Array], step: Any) -> tuple[Any, None]:
        (hidden, inputs, cgf), (unit, allowance) = state, step
        change, weights = lows[unit] + 1 - 2 * hidden[:, unit], machine.weights[:, unit]
        new_cgf = machine.visible.cgf(inputs + change[:, None] * weights).sum(-1)
        taken = cgf - new_cgf - change * machine.hidden.theta[unit] < allowance
        change = jnp.where(taken, change, 0)
        inputs, cgf = inputs + change[:, None] * weights, jnp.where(taken, new_cgf, cgf)
        return (hidden.at[:, unit].add(change), inputs, cgf), None

    inputs = dot(hidden, machine.weights.T)
    allowances = jax.random.exponential(key, (_LEAPS, len(hidden)), hidden.dtype)
    state = hidden, inputs, machine.visible.cgf(inputs).sum(-1)
    return jax.lax.scan(leap, state, (units, allowances))[0][0]


def _two_state_units(machine: Flat) -> np.ndarray:
    return np.flatnonzero(machine.hidden.per_feature(lambda p: isinstance(p, Binary | Spin)))
