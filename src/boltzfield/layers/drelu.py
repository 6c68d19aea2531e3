"""Real units with one quadratic energy on each side of 0, in three parametrisations."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import sigmoid

from boltzfield.boundary import Values
from boltzfield.errors import InputError
from boltzfield.layers.base import Units, open_uniform
from boltzfield.layers.relu import ReLU

Member = TypeVar("Member", bound="TwoSided")


class TwoSided(Units):
    """A mixture of two ReLU units: one for x ≥ 0 and a mirrored one for x < 0."""

    def to(self, kind: type[Member]) -> Member:
        """The same law as a `dReLU`, a `pReLU` or an `xReLU`."""
        if kind not in (dReLU, pReLU, xReLU):
            raise InputError(f"{type(self).__name__} converts only to dReLU, pReLU or xReLU")
        return self if isinstance(self, kind) else kind._from_sides(*self._sides())

    @abstractmethod
    def _sides(self) -> tuple[Values, Values, Values, Values]:
        """θ⁺, θ⁻, |γ⁺| and |γ⁻|."""

    @classmethod
    @abstractmethod
    def _from_sides(cls, theta_pos: Values, theta_neg: Values, a: Values, b: Values) -> Self: ...

    def curvatures(self) -> tuple[Values, Values]:
        return self._sides()[2:]

    def natural(self) -> "dReLU":
        return dReLU(*self._sides())

    def draw(self, key: Array, inputs: Array) -> Array:
        side_key, size_key = jax.random.split(key)
        up = open_uniform(side_key, inputs.shape, inputs.dtype) < sigmoid(self._logits(inputs))
        chosen = jax.tree.map(lambda a, b: jnp.where(up, a, b), *self._halves())
        sign = jnp.where(up, 1, -1)
        return sign * chosen.draw(size_key, sign * inputs)

    def _halves(self) -> tuple[ReLU, ReLU]:
        theta_pos, theta_neg, gamma_pos, gamma_neg = self._sides()
        return ReLU(theta_pos, gamma_pos), ReLU(-theta_neg, gamma_neg)

    def _logits(self, inputs: Array) -> Array:
        above, below = self._halves()
        return above._cgf(inputs) - below._cgf(-inputs)

    def _energies(self, features: Array) -> Array:
        above, below = self._halves()
        return jnp.where(features < 0, below._energies(-features), above._energies(features))

    def _cgf(self, inputs: Array) -> Array:
        above, below = self._halves()
        return _log_sum(above._cgf(inputs), below._cgf(-inputs))

    def _mean(self, inputs: Array) -> Array:
        (above, below), logits = self._halves(), self._logits(inputs)
        return sigmoid(logits) * above._mean(inputs) - sigmoid(-logits) * below._mean(-inputs)

    def _var(self, inputs: Array) -> Array:
        # The law of total variance has positive terms only; E[x²] − E[x]² would cancel.
        (above, below), logits = self._halves(), self._logits(inputs)
        up, down = sigmoid(logits), sigmoid(-logits)
        gap = above._mean(inputs) + below._mean(-inputs)
        return up * above._var(inputs) + down * below._var(-inputs) + up * down * gap * gap

    def _mode(self, inputs: Array) -> Array:
        above, below = self._halves()
        up, down = above._mode(inputs), below._mode(-inputs)
        return jnp.where(above.gamma * up**2 > below.gamma * down**2, up, 0 - down)


@jax.custom_jvp
def _log_sum(a: Array, b: Array) -> Array:
    return jnp.maximum(a, b) + jnp.log(1 + jnp.exp(-jnp.abs(a - b)))


# `logaddexp` is slower, and its rule subtracts a rounded result, which fails at large fields.
_log_sum.defjvps(lambda da, _, a, b: da * sigmoid(a - b), lambda db, _, a, b: db * sigmoid(b - a))


@dataclass(frozen=True, eq=False)
class dReLU(TwoSided):
    """U(x) = ½|γ⁺|x² − θ⁺x for x ≥ 0, and ½|γ⁻|x² − θ⁻x for x < 0."""

    theta_pos: Values
    theta_neg: Values
    gamma_pos: Values
    gamma_neg: Values

    @property
    def theta(self) -> Values:
        """The θ of the equivalent pReLU."""
        return self.to(xReLU).theta

    def _sides(self) -> tuple[Values, Values, Values, Values]:
        return self.theta_pos, self.theta_neg, abs(self.gamma_pos), abs(self.gamma_neg)

    @classmethod
    def _from_sides(cls, theta_pos: Values, theta_neg: Values, a: Values, b: Values) -> Self:
        return cls(theta_pos, theta_neg, a, b)


@dataclass(frozen=True, eq=False)
class pReLU(TwoSided):
    """The dReLU with γ± = γ/(1 ± η) and θ± = θ ± Δ/(1 ± η), where −1 < η < 1."""

    theta: Values
    gamma: Values
    delta: Values
    eta: Values

    def _sides(self) -> tuple[Values, Values, Values, Values]:
        return _spread(self, 1 / (1 + self.eta), 1 / (1 - self.eta))

    @classmethod
    def _from_sides(cls, theta_pos: Values, theta_neg: Values, a: Values, b: Values) -> Self:
        return cls(*_gathered(theta_pos, theta_neg, a, b), (b - a) / (a + b))


@dataclass(frozen=True, eq=False)
class xReLU(TwoSided):
    """The pReLU with η = ξ/(1 + |ξ|), so that ξ may be any real number."""

    theta: Values
    gamma: Values
    delta: Values
    xi: Values

    def _sides(self) -> tuple[Values, Values, Values, Values]:
        # Plain arithmetic keeps NumPy arrays in NumPy, and the derivative right at ξ = 0.
        up = self.xi * (self.xi > 0)
        down = up - self.xi
        return _spread(self, (1 + up + down) / (1 + 2 * up), (1 + up + down) / (1 + 2 * down))

    @classmethod
    def _from_sides(cls, theta_pos: Values, theta_neg: Values, a: Values, b: Values) -> Self:
        smaller = a * (a < b) + b * (a >= b)
        return cls(*_gathered(theta_pos, theta_neg, a, b), (b - a) / (2 * smaller))


def _spread(
    layer: pReLU | xReLU, up: Values, down: Values
) -> tuple[Values, Values, Values, Values]:
    theta, gamma, delta = layer.theta, abs(layer.gamma), layer.delta
    return theta + delta * up, theta - delta * down, gamma * up, gamma * down


def _gathered(
    theta_pos: Values, theta_neg: Values, a: Values, b: Values
) -> tuple[Values, Values, Values]:
    """The θ, γ and Δ that pReLU and xReLU share."""
    gamma = 2 * a * (b / (a + b))
    theta = (theta_pos * b + theta_neg * a) / (a + b)
    return theta, gamma, gamma * (theta_pos - theta_neg) / (a + b)
