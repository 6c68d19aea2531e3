"""Where a training starts: independent units that match the data, and small random weights."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import compiled
from boltzfield.layers import Binary, Joined, Units
from boltzfield.layers.base import role
from boltzfield.models.flat import Flat
from boltzfield.models.independent import Moments, matched
from boltzfield.training.confine import confined
from boltzfield.training.coordinates import Coordinates, displaced, hidden_moments
from boltzfield.training.fixed import Fixed
from boltzfield.training.update import Plan, State, walkers_at

# The largest singular value of the first weights, in the optimiser's units. At 4 they would order
# the units by themselves. Far below, all hidden units grow along the same few directions.
_FIRST_GAIN = 3.0


def with_fixed(layer: Joined, given: Joined, fixed: tuple[frozenset[str], ...]) -> Joined:
    """`layer`, with the fixed parameters of `given`."""
    parts = (
        part.unchecked(**{name: getattr(source, name) for name in names})
        for part, source, names in zip(layer.parts, given.parts, fixed, strict=True)
    )
    return layer.unchecked(layers=tuple(parts))


def independent(given: Flat, moments: Moments, fixed: Fixed) -> Flat:
    """The machine with no weights that has the data's means, as far as fixed parameters allow."""
    visible, hidden, _ = given
    held = np.repeat(
        ["gamma" in map(role, names) for names in fixed.visible], [p.size for p in visible.parts]
    )
    dictated = 1 / visible.softest
    own = matched(visible, moments._replace(var=np.where(held, dictated, moments.var)))
    quiet = hidden.each(_mostly_off)
    return given._replace(
        visible=with_fixed(own, visible, fixed.visible),
        hidden=with_fixed(quiet, hidden, fixed.hidden),
    )


def _mostly_off(part: Units) -> Units:
    """Many Binary units start with about 2√M of them on. They then learn more local features."""
    if not isinstance(part, Binary) or part.theta.any():
        return part
    return part.matching(np.full(part.shape, min(2 / part.size**0.5, 0.5)), part.theta)


@functools.partial(compiled, static_argnums=(0, 1))
def first_state(
    plan: Plan, fresh: bool, machine: Flat, moments: Moments, rows: Array, key: Array
) -> State:
    """`rows` are states of the data, one for each chain. A `fresh` machine has no weights yet."""
    weights_key, chains_key = jax.random.split(key)
    features = machine.visible.features(rows.astype(machine.weights.dtype))
    coordinates = Coordinates(moments, hidden_moments(machine.hidden, machine.inputs(features)))
    if fresh:
        shape, dtype = machine.weights.shape, machine.weights.dtype
        noise = (
            jax.random.normal(weights_key, shape, dtype) * _FIRST_GAIN / sum(n**0.5 for n in shape)
        )
        step = jax.tree.map(jnp.zeros_like, machine)._replace(weights=noise)
        machine = confined(displaced(machine, step, coordinates, plan.fixed), machine, True)
    chains = walkers_at(machine, features, chains_key)
    return State(machine, plan.optimizer(1.0).init(machine), coordinates, chains)
