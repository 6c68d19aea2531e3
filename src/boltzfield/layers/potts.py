"""Units that take one of q categories."""

from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import Values
from boltzfield.errors import InputError
from boltzfield.layers.base import Units, open_uniform
from boltzfield.layers.support import Support


@dataclass(frozen=True, eq=False)
class Potts(Units):
    """Sites whose states are the codes 0 to q − 1, with U(c) = −θ_c. `theta` is (*sites, q)."""

    theta: Values

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.shape:
            raise InputError("a Potts layer's theta needs a last axis for the categories")

    @property
    def categories(self) -> int:
        return self.shape[-1]

    @property
    def state_shape(self) -> tuple[int, ...]:
        return self.shape[:-1]

    @property
    def support(self) -> Support:
        return Support(0, self.categories - 1, 1)

    @classmethod
    def matching(cls, mean: np.ndarray, var: np.ndarray) -> Self:
        return cls(np.log(mean) - np.log(mean).mean(-1, keepdims=True))

    def features(self, states: Array) -> Array:
        return (states[..., None] == jnp.arange(self.categories)).astype(self.dtype)

    def states(self, features: Array) -> Array:
        codes = jnp.arange(self.categories, dtype=features.dtype)
        return (features * codes).sum(-1).astype(jnp.int32)

    def draw(self, key: Array, inputs: Array) -> Array:
        # With the categories first, every step is a vector operation across sites.
        logits = jnp.moveaxis(self.theta + inputs, -1, 0)
        weights = jnp.exp(logits - logits.max(0))
        total, running = jax.lax.scan(
            lambda total, weight: (total + weight,) * 2, jnp.zeros_like(weights[0]), weights
        )
        return self.features((running < open_uniform(key, total.shape, total.dtype) * total).sum(0))

    def _cgf(self, inputs: Array) -> Array:
        leads, others = self._leader_and_rest(inputs)
        return jnp.where(leads, self.theta + inputs, 0).sum(-1) + jnp.log1p(others.sum(-1))

    def _mean(self, inputs: Array) -> Array:
        return jax.nn.softmax(self.theta + inputs)

    def _var(self, inputs: Array) -> Array:
        # For the leading category, 1 − p would cancel.
        leads, others = self._leader_and_rest(inputs)
        rest = others.sum(-1, keepdims=True)
        return jnp.where(leads, rest, others * (1 + rest - others)) / (1 + rest) ** 2

    def _mode(self, inputs: Array) -> Array:
        return (self.theta + inputs).argmax(-1).astype(jnp.int32)

    def _leader_and_rest(self, inputs: Array) -> tuple[Array, Array]:
        """Where the most probable category is, and the other categories' odds against it."""
        logits, leads = self.theta + inputs, self.features(self._mode(inputs)) > 0
        peak = jnp.where(leads, logits, 0).sum(-1, keepdims=True)
        return leads, jnp.where(leads, 0, jnp.exp(logits - peak))


class PottsGumbel(Potts):
    """Potts units that draw by the Gumbel-max rule. The law is the same."""

    def draw(self, key: Array, inputs: Array) -> Array:
        logits = self.theta + inputs
        noise = jax.random.gumbel(key, logits.shape, logits.dtype)
        # Large logits would round the noise away.
        return self.features((logits - logits.max(-1, keepdims=True) + noise).argmax(-1))
