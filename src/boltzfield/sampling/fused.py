"""Discrete machines in the terms of the fused CPU kernel, which knows 0/1 and one-hot units.

A spin is 2b − 1 for a bit b, so a feature is `low + span · bit` in general.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import dot
from boltzfield.kernels import calls
from boltzfield.layers import Joined, Potts
from boltzfield.models.flat import Flat


def fused_sweeps(
    machine: Flat, start: Array, key: Array, sweeps: Any, clamp: Array | None, offsets: Array | None
) -> tuple[Array, Array, Array]:
    """What `gibbs.advance` returns."""
    visible, hidden = _Bits(machine.visible), _Bits(machine.hidden)
    hidden_fields = machine.hidden.theta[None] + (0 if offsets is None else offsets)
    if clamp is not None:
        clamp = jnp.where(jnp.isnan(clamp), -1, visible.bits(clamp))
    weights = jnp.reshape(visible.span, (-1, 1)) * machine.weights * hidden.span
    v, h, logits = calls.sweep(
        calls.Side(
            visible.blocks,
            visible.biases(machine.visible.theta[None], machine.weights.T, hidden),
            visible.by_category(weights, axis=0),
            clamp,
        ),
        calls.Side(
            hidden.blocks,
            hidden.biases(hidden_fields, machine.weights, visible),
            hidden.by_category(weights, axis=1),
            None,
        ),
        hidden.bits(start),
        key,
        sweeps,
    )
    inputs = hidden.by_site(logits) / hidden.span - machine.hidden.theta
    return visible.features(v), hidden.features(h), inputs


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
