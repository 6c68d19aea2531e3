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
    v, h, logits = calls.sweep(
        visible.side(machine.visible.theta[None], machine.weights.T, hidden, clamp),
        hidden.side(hidden_fields, machine.weights, visible, None),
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

    def bits(self, features: Array) -> Array:
        return (features - self.low) / self.span

    def features(self, bits: Array) -> Array:
        return self.low + self.span * bits

    def side(self, fields: Array, weights: Array, other: "_Bits", clamp: Any) -> calls.Side:
        """This layer's logits as a function of the other layer's bits."""
        if np.any(other.low):
            fields, weights = fields + dot(other.low, weights), other.span[:, None] * weights
        biases, weights = (self.by_category(self.span * x) for x in (fields, weights))
        return calls.Side(self.blocks, biases, weights, clamp)

    def by_category(self, columns: Array) -> Array:
        return self._transposed(columns, lambda sites: (sites, -1))

    def by_site(self, columns: Array) -> Array:
        return self._transposed(columns, lambda sites: (-1, sites))

    def _transposed(self, columns: Array, grid: Any) -> Array:
        if all(1 in (part.sites, part.size // part.sites) for part in self.layer.parts):
            return columns
        rows = len(columns)
        blocks = [x.reshape(rows, *grid(part.sites)).mT for part, x in self.layer.split(columns)]
        return jnp.concatenate([block.reshape(rows, -1) for block in blocks], axis=1)
