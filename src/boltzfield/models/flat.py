"""A machine as compiled code sees it: two flat layers, a matrix, and rows of features."""

from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from boltzfield import devices
from boltzfield.boundary import Values, dot
from boltzfield.layers import Binary, Joined, Potts
from boltzfield.models.rbm import RBM

# Below this many weights a dense product is as fast as picking rows.
_FEWEST_SPARSE_WEIGHTS = 2**14


class Flat(NamedTuple):
    visible: Joined
    hidden: Joined
    weights: Values

    @classmethod
    def of(cls, rbm: RBM) -> Self:
        return cls(Joined(rbm.visible), Joined(rbm.hidden), rbm.matrix)

    def astype(self, dtype: Any) -> Self:
        return jax.tree.map(lambda leaf: np.asarray(leaf, dtype), self)

    def mirrored(self) -> Self:
        return type(self)(self.hidden, self.visible, self.weights.T)

    def natural(self) -> Self:
        visible, hidden = (layer.each(lambda part: part.natural()) for layer in self[:2])
        return type(self)(visible, hidden, self.weights)

    def tempered(self, beta: float) -> Self:
        visible, hidden = (layer.each(lambda part: part.tempered(beta)) for layer in self[:2])
        return type(self)(visible, hidden, beta * self.weights)

    @property
    def on_kernels(self) -> bool:
        """Whether the CPU kernels can serve this machine."""
        return devices.one_cpu() and self.weights.dtype == np.float32

    def product(self, features: Array, right: Array, transposed: bool = False) -> Array:
        """features @ right, or features.T @ right, for rows of visible features."""
        sparse = all(isinstance(part, Binary | Potts) for part in self.visible.parts)
        if sparse and self.on_kernels and self.weights.size >= _FEWEST_SPARSE_WEIGHTS:
            from boltzfield.kernels.calls import sparse_product

            return sparse_product(features, right, transposed)
        return dot(features.T if transposed else features, right)

    def inputs(self, features: Array) -> Array:
        """What rows of visible features send to the hidden layer."""
        return self.product(features, self.weights)

    def free_energy(self, features: Array, inputs: Array) -> Array:
        return self.visible.potential(features) - self.hidden.cgf(inputs).sum(-1)

    def divided(self, parts: int) -> tuple[Self, Self]:
        """The machines over the first `parts` visible parts, and over the others."""
        head, tail = (
            self.visible.unchecked(layers=layers)
            for layers in (self.visible.parts[:parts], self.visible.parts[parts:])
        )
        return (
            self._replace(visible=head, weights=self.weights[: head.size]),
            self._replace(visible=tail, weights=self.weights[head.size :]),
        )
