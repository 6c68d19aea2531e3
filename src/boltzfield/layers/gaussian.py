"""Real units with a quadratic energy."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from boltzfield.boundary import Values, dot
from boltzfield.layers.base import Units


@dataclass(frozen=True, eq=False)
class Gaussian(Units):
    """Real units with U(x) = ½|γ|x² − θx."""

    theta: Values
    gamma: Values

    def curvatures(self) -> tuple[Values, Values]:
        return abs(self.gamma), abs(self.gamma)

    def draw(self, key: Array, inputs: Array) -> Array:
        noise = jax.random.normal(key, inputs.shape, inputs.dtype)
        return self._mean(inputs) + noise * jax.lax.rsqrt(abs(self.gamma))

    def cgf_of_sums(self, left: Array, right: Array) -> Array:
        parts = self._cgf(left), self._mean(left), right, right**2 / (2 * abs(self.gamma))
        cgf, means, right, squares = (part.reshape(len(part), -1) for part in parts)
        return cgf.sum(1)[:, None] + dot(means, right.T) + squares.sum(1)

    def _energies(self, features: Array) -> Array:
        return (abs(self.gamma) * features / 2 - self.theta) * features

    def _cgf(self, inputs: Array) -> Array:
        square = (self.theta + inputs) * self._mean(inputs)
        return (square + jnp.log(2 * jnp.pi / abs(self.gamma))) / 2

    def _mean(self, inputs: Array) -> Array:
        return (self.theta + inputs) / abs(self.gamma)

    def _var(self, inputs: Array) -> Array:
        return jnp.broadcast_to(1 / abs(self.gamma), inputs.shape)

    def _mode(self, inputs: Array) -> Array:
        return self._mean(inputs)
