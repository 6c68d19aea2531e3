"""Non-negative units: Gaussians truncated at 0."""

import math
from dataclasses import dataclass
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import rsqrt

from boltzfield.boundary import Values
from boltzfield.layers import truncated
from boltzfield.layers.base import Units, open_uniform
from boltzfield.layers.support import Support


@dataclass(frozen=True, eq=False)
class ReLU(Units):
    """Units x ≥ 0 with U(x) = ½|γ|x² − θx. They have no point mass at 0."""

    theta: Values
    gamma: Values

    @property
    def support(self) -> Support:
        return Support(0, math.inf)

    @classmethod
    def matching(cls, mean: np.ndarray, var: np.ndarray) -> Self:
        # mean/√var grows with θ/√γ. It cannot fall below 1, so there only the mean is matched.
        grid = np.concatenate([np.linspace(-2, 8, 101), [1e12]])
        standard = cls(grid, 1.0)
        means, deviations = standard.mean(0), np.sqrt(standard.var(0))
        location = np.interp(mean / np.sqrt(var), means / deviations, grid)
        root_gamma = np.interp(location, grid, means) / mean
        return cls(location * root_gamma, root_gamma**2)

    def curvatures(self) -> tuple[Values, Values]:
        return abs(self.gamma), math.inf

    def draw(self, key: Array, inputs: Array) -> Array:
        survival = open_uniform(key, inputs.shape, inputs.dtype)
        return truncated.quantile(self._bound(inputs), survival) * rsqrt(abs(self.gamma))

    def _bound(self, inputs: Array) -> Array:
        return -(self.theta + inputs) * rsqrt(abs(self.gamma))

    def _energies(self, features: Array) -> Array:
        inside = (abs(self.gamma) * features / 2 - self.theta) * features
        return jnp.where(features < 0, jnp.inf, inside)

    def _cgf(self, inputs: Array) -> Array:
        return truncated.log_mass(self._bound(inputs)) - jnp.log(abs(self.gamma)) / 2

    def _mean(self, inputs: Array) -> Array:
        return truncated.moments(self._bound(inputs))[0] * rsqrt(abs(self.gamma))

    def _var(self, inputs: Array) -> Array:
        return truncated.moments(self._bound(inputs))[1] / abs(self.gamma)

    def _mode(self, inputs: Array) -> Array:
        return jnp.maximum(self.theta + inputs, 0) / abs(self.gamma)
