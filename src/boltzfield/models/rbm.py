"""The two-layer machine."""

import functools
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from jax import Array

from boltzfield import batching, boundary
from boltzfield.boundary import STATIC, Tree, Values, dot
from boltzfield.data.encoding import Encoding
from boltzfield.errors import InputError
from boltzfield.layers import Joined, Layer
from boltzfield.models.history import History
from boltzfield.models.products import feature_product
from boltzfield.models.stability import check_normalisable
from boltzfield.stream import pieces

# Of a machine, visible states and their hidden inputs.
Formula = Callable[["RBM", Array, Array], Array]
# Multiplications, past which it is worth loading the kernels.
_MANY = 2**26


@dataclass(frozen=True, eq=False, repr=False)
class RBM(Tree):
    """p(v, h) ∝ exp(−E), with E = U_v(v) + U_h(h) − vᵀwh.

    `weights` has the shape visible.shape + hidden.shape, or is flattened to two axes.
    Methods take the states of units. A trained machine also carries the `encoding` of its data,
    which `sample`, `impute` and the commands apply, and a `ladder` of machines that training
    passed through. Chains start from the first, which has no weights, and temper along the rest.
    `history` is that of the training.
    """

    visible: Layer
    hidden: Layer
    weights: Values
    _: KW_ONLY
    encoding: Encoding = field(default=Encoding(), metadata=STATIC)
    ladder: tuple["RBM", ...] = field(default=(), metadata=STATIC)
    history: History | None = field(default=None, metadata=STATIC)

    def __post_init__(self) -> None:
        weights = checked_weights("weights", self.weights, self.visible, self.hidden)
        dtype = boundary.common_dtype(self.visible, self.hidden, weights)
        vars(self).update(vars(self.unchecked(weights=weights).astype(dtype)))
        if not boundary.traced(self):
            check_normalisable(Joined(self.visible), Joined(self.hidden), self.matrix)

    def __repr__(self) -> str:
        return f"RBM(visible: {describe(self.visible)}; hidden: {describe(self.hidden)})"

    @property
    def matrix(self) -> Values:
        """The weights with two axes: visible features by hidden features."""
        return self.weights.reshape(self.visible.size, self.hidden.size)

    def free(self) -> Self:
        """The machine over all visible units, which a two-layer machine already is."""
        return self

    def energy(self, v: Any, h: Any) -> Values:
        return batching.evaluate(
            _energy, self._bare(), self.visible.argument("v", v), self.hidden.argument("h", h)
        )

    def free_energy(self, v: Any) -> Values:
        """F(v), with p(v) = exp(−F(v))/Z."""
        return self._by_row(_free_energy, v)

    def hidden_mean(self, v: Any) -> Values:
        """E[h | v]; for Potts units, each category's probability."""
        return self._by_row(_hidden_mean, v)

    def visible_mean(self, h: Any) -> Values:
        """E[v | h]; for Potts units, each category's probability."""
        mirror = self._bare().unchecked(
            visible=self.hidden, hidden=self.visible, weights=self.matrix.T
        )
        return mirror._by_row(_hidden_mean, h, "h")

    def _by_row(self, formula: Formula, rows: Any, name: str = "v") -> Values:
        results = []
        for piece, _ in pieces(rows):
            states, axes = self.visible.argument(name, piece)
            # Under a caller's jit or grad, states are not checked and may be any numbers.
            many = not boundary.traced(self, states) and states.size * self.hidden.size >= _MANY
            results.append(
                batching.evaluate(_of_states(formula, many), self._bare(), (states, axes))
            )
        return np.concatenate(results) if len(results) > 1 else results[0]

    def _bare(self) -> Self:
        # Static fields are part of what JAX compiles for.
        return self.unchecked(weights=self.matrix, encoding=Encoding(), ladder=(), history=None)


def checked_weights(name: str, weights: Any, visible: Layer, hidden: Layer) -> Values:
    for layer in (visible, hidden):
        if not isinstance(layer, Layer):
            raise InputError(f"a machine is made of layers like Binary(theta), not {type(layer)}")
    weights = boundary.parameter(name, weights)
    shapes = dict.fromkeys([visible.shape + hidden.shape, (visible.size, hidden.size)])
    if (shape := getattr(weights, "shape", ())) not in shapes:
        allowed = " or ".join(map(str, shapes))
        raise InputError(f"{name} must have the shape {allowed} of its layers, but has {shape}")
    return weights


def describe(layer: Layer) -> str:
    shapes = (" x ".join(map(str, part.shape or (1,))) for part in layer.parts)
    return " + ".join(f"{type(p).__name__} {s}" for p, s in zip(layer.parts, shapes, strict=True))


def flat_features(layer: Layer, states: Array) -> Array:
    return layer.features(states).reshape(*_batch_shape(layer, states), layer.size)


def _batch_shape(layer: Layer, states: Array) -> tuple[int, ...]:
    return states.shape[: states.ndim - len(layer.state_shape)]


@functools.cache
def _of_states(formula: Formula, many: bool) -> Callable[[RBM, Array], Array]:
    def of_states(rbm: RBM, v: Array) -> Array:
        features = flat_features(rbm.visible, v)
        product = functools.partial(feature_product, rbm.visible) if many else dot
        inputs = product(features, rbm.matrix)
        return formula(rbm, v, inputs.reshape(inputs.shape[:-1] + rbm.hidden.shape))

    return of_states


def _energy(rbm: RBM, v: Array, h: Array) -> Array:
    coupling = dot(flat_features(rbm.visible, v), rbm.matrix) * flat_features(rbm.hidden, h)
    return rbm.visible.energy(v) + rbm.hidden.energy(h) - coupling.sum(-1)


def _free_energy(rbm: RBM, v: Array, inputs: Array) -> Array:
    cgf = rbm.hidden.cgf(inputs)
    return rbm.visible.energy(v) - cgf.sum(range(-len(rbm.hidden.state_shape), 0))


def _hidden_mean(rbm: RBM, _: Array, inputs: Array) -> Array:
    return rbm.hidden.mean(inputs)
