"""Machines with a discrete visible layer, in the terms of the fused CPU kernel.

It knows 0/1 and one-hot units. A spin is 2b − 1 for a bit b, so a feature is `low + span · bit`.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import dot
from boltzfield.kernels import calls
from boltzfield.layers import Binary, Joined, Potts
from boltzfield.models.flat import Flat


def fused_sweeps(
    machine: Flat, start: Array, key: Array, sweeps: Any, clamp: Array | None, offsets: Array | None
) -> tuple[Array, Array, Array]:
    """What `gibbs.advance` returns."""
    visible, given = _Bits(machine.visible), 0 if offsets is None else offsets
    # The kernel draws no real units. It takes their values as they are, and gives their inputs.
    discrete = machine.hidden.discrete
    hidden = _Bits(
        machine.hidden if discrete else Joined(Binary(np.zeros(machine.hidden.size, np.float32)))
    )
    if clamp is not None:
        clamp = jnp.where(jnp.isnan(clamp), -1, visible.bits(clamp))
    weights = jnp.reshape(visible.span, (-1, 1)) * machine.weights * hidden.span
    sweep = calls.sweeper(
        calls.Side(
            visible.blocks,
            visible.biases(machine.visible.theta[None], machine.weights.T, hidden),
            visible.by_category(weights, axis=0),
            clamp,
        ),
        calls.Side(
            hidden.blocks if discrete else np.zeros((1, 2)),
            hidden.biases(hidden.layer.theta[None] + given, machine.weights, visible),
            hidden.by_category(weights, axis=1),
            None,
        ),
    )
    if discrete:
        v, h, logits = sweep(hidden.bits(start), key, sweeps)
        inputs = hidden.by_site(logits) / hidden.span - machine.hidden.theta
        return visible.features(v), hidden.features(h), inputs

    def one_sweep(index: Array, carried: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        visible_key, hidden_key = jax.random.split(jax.random.fold_in(key, index))
        v, _, inputs = sweep(carried[1], visible_key, 1)
        return v, machine.hidden.draw(hidden_key, inputs), inputs

    blank = jnp.zeros((len(start), machine.visible.size), start.dtype)
    v, h, inputs = jax.lax.fori_loop(0, sweeps, one_sweep, (blank, start, start))
    return visible.features(v), h, inputs


class _Bits:
    def __init__(self, layer: Joined) -> None:
        self.layer = layer
        low = layer.per_feature(lambda part: np.float32(part.support.low))
        # Plain numbers, where they serve, let XLA drop the arithmetic.
        self.low: Any = low if low.any() else 0
        self.span = 1 - self.low
        self.blocks = np.array(
            [(p.sites, p.categories if isinstance(p, Potts) else 0) for p in layer.parts]
        )
        # The kernel wants a Potts block's logits category by category.
        features = np.arange(layer.size)
        order = np.hstack([x.reshape(p.sites, -1).T.ravel() for p, x in layer.split(features)])
        self.order = None if np.array_equal(order, features) else order

    def bits(self, features: Array) -> Array:
        return (features - self.low) / self.span

    def features(self, bits: Array) -> Array:
        return self.low + self.span * bits

    def biases(self, fields: Array, weights: Array, other: "_Bits") -> Array:
        """This layer's logits while the other layer's bits are all 0."""
        if np.any(other.low):
            fields = fields + dot(other.low, weights)
        return self.by_category(self.span * fields, axis=1)

    def by_category(self, array: Array, axis: int) -> Array:
        return array if self.order is None else jnp.take(array, self.order, axis, mode="clip")

    def by_site(self, columns: Array) -> Array:
        return columns if self.order is None else columns[:, np.argsort(self.order)]
