"""A machine as compiled code sees it: two flat layers, a matrix, and rows of features."""

from typing import Any, NamedTuple, Self

import jax
from jax import Array

from boltzfield.boundary import Values, frozen
from boltzfield.layers import Joined
from boltzfield.models.products import feature_product
from boltzfield.models.rbm import RBM


class Flat(NamedTuple):
    visible: Joined
    hidden: Joined
    weights: Values

    @classmethod
    def of(cls, rbm: RBM) -> Self:
        return cls(Joined(rbm.visible), Joined(rbm.hidden), rbm.matrix)

    def astype(self, dtype: Any) -> Self:
        return jax.tree.map(lambda leaf: frozen(leaf, dtype), self)

    def mirrored(self) -> Self:
        return type(self)(self.hidden, self.visible, self.weights.T)

    def natural(self) -> Self:
        visible, hidden = (layer.each(lambda part: part.natural()) for layer in self[:2])
        return type(self)(visible, hidden, self.weights)

    def tempered(self, beta: float) -> Self:
        visible, hidden = (layer.each(lambda part: part.tempered(beta)) for layer in self[:2])
        return type(self)(visible, hidden, beta * self.weights)

    def inputs(self, features: Array) -> Array:
        """What rows of visible features send to the hidden layer."""
        return feature_product(self.visible, features, self.weights)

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
