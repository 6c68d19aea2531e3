"""Units with two states."""

from dataclasses import dataclass
from typing import ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import sigmoid

from boltzfield.boundary import Values
from boltzfield.layers.base import Units, open_uniform
from boltzfield.layers.softplus import softplus, softplus_of_sums
from boltzfield.layers.support import Support


@dataclass(frozen=True, eq=False)
class TwoState(Units):
    """Units that are `LOW` or 1, with U(x) = −θx."""

    theta: Values
    LOW: ClassVar[int]

    @property
    def support(self) -> Support:
        return Support(self.LOW, 1, 1 - self.LOW)

    @classmethod
    def matching(cls, mean: np.ndarray, var: np.ndarray) -> Self:
        return cls(np.log((mean - cls.LOW) / (1 - mean)) / (1 - cls.LOW))

    def draw(self, key: Array, inputs: Array) -> Array:
        uniform = open_uniform(key, inputs.shape, inputs.dtype)
        return self._state(uniform < sigmoid(self._logits(inputs)))

    def cgf_of_sums(self, left: Array, right: Array) -> Array:
        logits = self._logits(left).reshape(len(left), -1)
        shifts = self.support.step * right.reshape(len(right), -1)
        sums = softplus_of_sums(logits, shifts)
        return sums - (logits.sum(1)[:, None] + shifts.sum(1)) / 2 if self.LOW else sums

    def _logits(self, inputs: Array) -> Array:
        return self.support.step * (self.theta + inputs)

    def _state(self, high: Array) -> Array:
        return jnp.where(high, 1, self.LOW).astype(self.dtype)

    def _var(self, inputs: Array) -> Array:
        logits = self._logits(inputs)
        return self.support.step**2 * sigmoid(logits) * sigmoid(-logits)

    def _mode(self, inputs: Array) -> Array:
        return self._state(self._logits(inputs) > 0)


class Binary(TwoState):
    """Units that are 0 or 1, with U(x) = −θx."""

    LOW = 0

    def _cgf(self, inputs: Array) -> Array:
        return softplus(self.theta + inputs)

    def _mean(self, inputs: Array) -> Array:
        return sigmoid(self.theta + inputs)


class Spin(TwoState):
    """Units that are −1 or +1, with U(x) = −θx."""

    LOW = -1

    def _cgf(self, inputs: Array) -> Array:
        return softplus(self._logits(inputs)) - (self.theta + inputs)

    def _mean(self, inputs: Array) -> Array:
        return jnp.tanh(self.theta + inputs)
