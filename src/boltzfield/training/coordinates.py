"""The centred and scaled coordinates in which the optimiser works.

`displaced` says what a step in them does to a plain machine, and its derivative carries gradients
the other way. So centring (Montavon and Müller, 2012), scaling, the domains of γ and η, and fixed
parameters are each written once, and the machine itself is always a plain one.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import Values, dot
from boltzfield.layers import Joined, Units
from boltzfield.layers.base import role
from boltzfield.models.flat import Flat
from boltzfield.models.independent import Moments
from boltzfield.training.fixed import Fixed

# On standardised data. Without a limit, a constant column's likelihood grows for ever.
LARGEST_GAMMA = 1e3


class Coordinates(NamedTuple):
    visible: Moments
    hidden: Moments


def hidden_moments(hidden: Joined, inputs: Array) -> Moments:
    means = hidden.mean(inputs)
    if hidden.discrete:
        return Moments(means.mean(0), jnp.ones_like(means[0]))
    return Moments(means.mean(0), means.var(0) + hidden.var(inputs).mean(0))


def displaced(machine: Flat, step: Flat, coordinates: Coordinates, fixed: Fixed) -> Flat:
    visible, hidden = coordinates
    visible_unit, hidden_unit = _units(machine.visible, visible), _units(machine.hidden, hidden)
    row_unit = visible_unit * ~np.repeat(fixed.weights, [p.size for p in machine.visible.parts])
    # What the change of the weights sends at the other layer's means, which the fields take back.
    to_visible = row_unit * dot(step.weights, hidden_unit * hidden.mean)
    to_hidden = hidden_unit * dot(row_unit * visible.mean, step.weights)
    return Flat(
        _moved(
            machine.visible, step.visible, fixed.visible, visible.mean, visible_unit, -to_visible
        ),
        _moved(machine.hidden, step.hidden, fixed.hidden, hidden.mean, hidden_unit, -to_hidden),
        machine.weights + row_unit[:, None] * step.weights * hidden_unit,
    )


def pulled_back(machine: Flat, gradient: Flat, coordinates: Coordinates, fixed: Fixed) -> Flat:
    """The gradient with respect to a step, from that with respect to the plain machine."""
    no_step = jax.tree.map(jnp.zeros_like, machine)
    _, pull = jax.vjp(lambda step: displaced(machine, step, coordinates, fixed), no_step)
    return pull(gradient)[0]


def _units(layer: Joined, moments: Moments) -> Values:
    """The size of a step in each feature's field: 1 for a bit, and alike in effect for others."""
    spans = layer.per_feature(lambda p: 0 if not p.discrete else 1 - p.support.low)
    if layer.discrete:
        return (1 / spans).astype(layer.dtype)
    return 1 / jnp.where(spans > 0, spans, 2 * jnp.sqrt(moments.var))


def _moved(
    layer: Joined,
    step: Joined,
    fixed: tuple[frozenset[str], ...],
    mean: Array,
    unit: Array,
    shift: Array,
) -> Joined:
    shares = zip(step.parts, fixed, layer.split(jnp.stack([mean, unit, shift])), strict=True)
    parts = (_moved_part(part, own, names, *values) for own, names, (part, values) in shares)
    return layer.unchecked(layers=tuple(parts))


def _moved_part(
    part: Units, step: Units, fixed: frozenset[str], mean: Array, unit: Array, shift: Array
) -> Units:
    old, new = part.parameters, part.parameters
    # Curvatures go first, since the fields follow them.
    for name in sorted(old.keys() - fixed, key=lambda name: (role(name) != "gamma", name)):
        value, change = old[name], getattr(step, name)
        match role(name):
            case "gamma":
                room = jnp.maximum(jnp.log(4 * LARGEST_GAMMA * unit**2 / abs(value)), 0)
                new[name] = value * jnp.exp(jnp.where(change > room, room, change))
            case "theta":
                # Centring x² as well: a change of γ then leaves the unit's mean where it is.
                gamma = name.replace("theta", "gamma")
                held = mean * (abs(new[gamma]) - abs(old[gamma])) if gamma in old else 0
                new[name] = value + unit * change + shift + held
            case "delta":
                new[name] = value + unit * change
            case "xi":
                new[name] = value + change
            case "eta":
                xi = value / (1 - abs(value)) + change
                new[name] = jnp.clip(xi / (1 + abs(xi)), -0.9999, 0.9999)
    return part.unchecked(**new)
