"""Layers side by side."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import boundary
from boltzfield.boundary import Values
from boltzfield.errors import InputError
from boltzfield.layers.base import Layer, Units


@dataclass(frozen=True, eq=False, init=False)
class Joined(Layer):
    """Layers of any types as one flat layer.

    States have a column per site. Inputs and weights have one per category of a Potts site.
    """

    layers: tuple[Units, ...]

    def __init__(self, *layers: Layer) -> None:
        if not layers or not all(isinstance(layer, Layer) for layer in layers):
            raise InputError("Joined takes one or more layers, as in Joined(first, second)")
        dtype = boundary.common_dtype(layers)
        vars(self)["layers"] = tuple(part.astype(dtype) for one in layers for part in one.parts)

    @property
    def parts(self) -> tuple[Units, ...]:
        return self.layers

    @property
    def shape(self) -> tuple[int, ...]:
        return (sum(part.size for part in self.parts),)

    @property
    def state_shape(self) -> tuple[int, ...]:
        return (sum(part.sites for part in self.parts),)

    @property
    def theta(self) -> Values:
        return self.per_feature(lambda part: part.theta)

    def per_feature(self, value: Callable[[Units], Any]) -> Values:
        """One flat array of each part's value, which broadcasts to that part's shape."""
        values = [value(part) for part in self.parts]
        xp = jnp if boundary.traced(values) else np
        return xp.concatenate(
            [xp.broadcast_to(x, p.shape).ravel() for p, x in zip(self.parts, values, strict=True)]
        )

    @property
    def softest(self) -> Values:
        """Each feature's smaller curvature; infinite if it is discrete."""
        xp = jnp if boundary.traced(self) else np
        return self.per_feature(lambda part: xp.minimum(*part.curvatures()))

    def split(self, values: Values, shape: str = "shape") -> Iterator[tuple[Units, Values]]:
        """Each part with its columns of `values`, in its `shape` or its `state_shape`."""
        start = 0
        for part in self.parts:
            own = getattr(part, shape)
            end = start + math.prod(own)
            yield part, values[..., start:end].reshape(values.shape[:-1] + own)
            start = end

    def each(self, function: Callable[[Units], Units]) -> Self:
        return self.unchecked(layers=tuple(map(function, self.parts)))

    def map(self, function: Callable[[Units, Values], Units], values: Values) -> Self:
        """The layer of function(part, its share of the flat `values`)."""
        return self.unchecked(layers=tuple(function(*pair) for pair in self.split(values)))

    @property
    def site_of_feature(self) -> np.ndarray:
        widths = [np.full(part.sites, part.size // part.sites) for part in self.parts]
        return np.repeat(np.arange(self.sites), np.concatenate(widths))

    def features(self, states: Array) -> Array:
        return self._join([p.features(x) for p, x in self.split(states, "state_shape")], states)

    def states(self, features: Array) -> Array:
        return self._apply("states", features)

    def cgf_of_sums(self, left: Array, right: Array) -> Array:
        pairs = zip(self.split(left), self.split(right), strict=True)
        return jnp.stack([part.cgf_of_sums(x, y) for (part, x), (_, y) in pairs]).sum(0)

    def potential(self, features: Array) -> Array:
        return jnp.stack([part.potential(x) for part, x in self.split(features)]).sum(0)

    def draw(self, key: Array, inputs: Array) -> Array:
        pairs = zip(jax.random.split(key, len(self.parts)), self.split(inputs), strict=True)
        return self._join([part.draw(own_key, x) for own_key, (part, x) in pairs], inputs)

    def shifted(self, inputs: Values) -> Self:
        return self.map(Units.shifted, inputs)

    def _cgf(self, inputs: Array) -> Array:
        return self._apply("_cgf", inputs)

    def _mean(self, inputs: Array) -> Array:
        return self._apply("_mean", inputs)

    def _var(self, inputs: Array) -> Array:
        return self._apply("_var", inputs)

    def _mode(self, inputs: Array) -> Array:
        return self._apply("_mode", inputs)

    def _apply(self, method: str, values: Array) -> Array:
        return self._join([getattr(part, method)(x) for part, x in self.split(values)], values)

    def _join(self, pieces: list[Array], like: Array) -> Array:
        flat = [piece.reshape(*like.shape[:-1], -1) for piece in pieces]
        return jnp.concatenate(flat, axis=-1, dtype=self.dtype)
