"""Block Gibbs sampling: the one function that advances chains."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from boltzfield import devices
from boltzfield.boundary import dot
from boltzfield.layers import Potts
from boltzfield.models.flat import Flat
from boltzfield.models.products import on_kernels

_FEWEST_UNITS, _FEWEST_BESIDE_REAL_UNITS = 40, 256
# With fewer chains, the kernel wins at any size.
_MANY_CHAINS = 40


class Chains(NamedTuple):
    """Rows of features, and the inputs from which the hidden ones were drawn."""

    visible: Array
    hidden: Array
    inputs: Array


def start_chains(machine: Flat, visible: Array, key: Array, offsets: Array | None = None) -> Chains:
    """Chains at these visible features. `offsets` are further hidden inputs, a row per chain."""
    inputs = machine.inputs(visible) if offsets is None else machine.inputs(visible) + offsets
    return Chains(visible, machine.hidden.draw(key, inputs), inputs)


def advance(
    machine: Flat,
    hidden: Array,
    key: Array,
    sweeps: Any,
    clamp: Array | None = None,
    offsets: Array | None = None,
) -> Chains:
    """Draw the visible and then the hidden layer, `sweeps` ≥ 1 times.

    `clamp` holds visible features, for one chain or for each, with NaN where a unit is free.
    """
    if _fusing_pays(machine, len(hidden)):
        from boltzfield.sampling.fused import fused_sweeps

        visible, *others = fused_sweeps(machine, hidden, key, sweeps, clamp, offsets)
        return Chains(clamped(visible, clamp), *others)

    def sweep(index: Array, chains: Chains) -> Chains:
        visible_key, hidden_key = jax.random.split(jax.random.fold_in(key, index))
        visible = machine.visible.draw(visible_key, dot(chains.hidden, machine.weights.T))
        return devices.spread(start_chains(machine, clamped(visible, clamp), hidden_key, offsets))

    blank = jnp.zeros((len(hidden), machine.visible.size), hidden.dtype)
    chains = devices.spread(Chains(blank, hidden, hidden))
    return devices.gathered(jax.lax.fori_loop(0, sweeps, sweep, chains))


def _fusing_pays(machine: Flat, chains: int) -> bool:
    """The kernel's vectors run along one chain's units, and XLA's across the chains too."""
    visible, hidden, weights = machine
    if not (on_kernels(weights) and visible.discrete):
        return False
    if not hidden.discrete:
        return visible.size >= _FEWEST_BESIDE_REAL_UNITS
    return visible.size + hidden.size >= _FEWEST_UNITS or chains < _MANY_CHAINS


def sweep_cost(machine: Flat) -> int:
    """Roughly the work of one chain's sweep. A core does about 2³⁶ of these units in a second."""
    layers = machine.visible, machine.hidden
    if all(layer.discrete for layer in layers):
        return machine.weights.size + 100 * (machine.visible.size + machine.hidden.size + 100)
    draws = (
        p.size * (200 if p.discrete else 400 * len(p.parameters)) for x in layers for p in x.parts
    )
    return 2 * machine.weights.size + sum(draws) + 2000


def clamped(features: Array, clamp: Array | None) -> Array:
    return features if clamp is None else jnp.where(jnp.isnan(clamp), features, clamp)


def clamp_features(machine: Flat, states: Array) -> Array:
    """The features of visible states, with NaN for those of a site whose state is NaN."""
    features = machine.visible.features(states)
    if not any(isinstance(p, Potts) for p in machine.visible.parts):
        return features
    return jnp.where(jnp.isnan(states)[:, machine.visible.site_of_feature], jnp.nan, features)
