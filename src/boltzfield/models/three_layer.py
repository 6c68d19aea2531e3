"""The three-layer machine: an input and an output layer that share one hidden layer."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import batching, boundary, checks
from boltzfield.boundary import STATIC, Tree, Values, dot
from boltzfield.data.encoding import Encoding
from boltzfield.errors import InputError
from boltzfield.layers import Gaussian, Joined, Layer, Spin
from boltzfield.models.history import History
from boltzfield.models.rbm import RBM, checked_weights, describe, flat_features


@dataclass(frozen=True, eq=False, repr=False)
class ThreeLayerRBM(Tree):
    """E = U_in(x) + U_h(h) + U_out(y) − xᵀ·input_weights·h − yᵀ·output_weights·h.

    Each array of weights has its own layer's axes first, and the hidden layer's last.
    The encodings, `ladder` (of free machines) and `history` are as for an `RBM`.
    """

    input: Layer
    hidden: Layer
    output: Layer
    input_weights: Values
    output_weights: Values
    _: KW_ONLY
    encoding: Encoding = field(default=Encoding(), metadata=STATIC)
    output_encoding: Encoding = field(default=Encoding(), metadata=STATIC)
    ladder: tuple[RBM, ...] = field(default=(), metadata=STATIC)
    history: History | None = field(default=None, metadata=STATIC)

    def __post_init__(self) -> None:
        weights = {
            name: checked_weights(name, getattr(self, name), layer, self.hidden)
            for name, layer in (("input_weights", self.input), ("output_weights", self.output))
        }
        dtype = boundary.common_dtype(self.input, self.hidden, self.output, weights)
        vars(self).update(vars(self.unchecked(**weights).astype(dtype)))
        self.free()  # Refuses unbounded layers that have no joint distribution.

    def __repr__(self) -> str:
        names = "input", "hidden", "output"
        layers = (f"{name}: {describe(getattr(self, name))}" for name in names)
        return f"ThreeLayerRBM({'; '.join(layers)})"

    @classmethod
    def from_patterns(cls, xi: Any, eta: Any, beta: float = 1.0) -> Self:
        """The Spin-Gaussian machine that links the rows of xi (P, N) to those of eta (P, K).

        It has no biases, γ = β and weights βξᵀ/√N and βηᵀ/√N.
        """
        xi, eta = checks.finite_numbers("xi", xi), checks.finite_numbers("eta", eta)
        beta = checks.positive_number("beta", beta)
        if xi.ndim != 2 or eta.ndim != 2 or len(xi) != len(eta):
            raise InputError(
                f"xi and eta must be (P, N) and (P, K), but are {xi.shape} and {eta.shape}"
            )
        dtype = boundary.common_dtype(xi, eta)
        (patterns, inputs), outputs = xi.shape, eta.shape[1]
        layers = (
            Spin(np.zeros(inputs, dtype)),
            Gaussian(np.zeros(patterns, dtype), beta),
            Spin(np.zeros(outputs, dtype)),
        )
        scale = beta / inputs**0.5
        return cls(*layers, scale * xi.T.astype(dtype), scale * eta.T.astype(dtype))

    @boundary.remembered
    def free(self) -> RBM:
        """The machine whose visible layer is the inputs and then the outputs, joined."""
        blocks = [
            w.reshape(-1, self.hidden.size) for w in (self.input_weights, self.output_weights)
        ]
        weights = (jnp if boundary.traced(self) else np).concatenate(blocks)
        return RBM(Joined(self.input, self.output), self.hidden, weights, ladder=self.ladder)

    def clamp(self, x: Any) -> RBM:
        """The machine over the outputs, given one row of input states."""
        x, axes = self.input.argument("x", x)
        if x.size != self.input.sites:
            raise InputError(f"clamp takes one row, but x has the shape {x.shape}; use predict")
        row = x.reshape(self.input.state_shape)
        inputs = batching.evaluate(
            _hidden_inputs, self.unchecked(ladder=(), history=None), (row, axes)
        )
        hidden = self.hidden.shifted(inputs.reshape(self.hidden.shape))
        return RBM(self.output, hidden, self.output_weights, encoding=self.output_encoding)


def _hidden_inputs(machine: ThreeLayerRBM, x: Array) -> Array:
    weights = machine.input_weights.reshape(machine.input.size, -1)
    return dot(flat_features(machine.input, x), weights)


Model = RBM | ThreeLayerRBM
