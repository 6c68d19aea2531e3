"""Products of a layer's features with a matrix, by the CPU kernels where those are faster."""

import numpy as np
from jax import Array

from boltzfield import devices
from boltzfield.boundary import Values, dot
from boltzfield.layers import Binary, Layer, Potts

# Below this many weights a dense product is as fast.
_FEWEST_WEIGHTS = 2**14


def on_kernels(weights: Values) -> bool:
    """Whether the CPU kernels can serve a machine with these weights."""
    return devices.one_cpu() and weights.dtype == np.float32


def feature_product(layer: Layer, features: Array, right: Array, transposed: bool = False) -> Array:
    """features @ right, or features.T @ right, for rows of the features of the layer's states."""
    bits = all(isinstance(part, Binary | Potts) for part in layer.parts)
    if bits and on_kernels(right) and layer.size * right.shape[1] >= _FEWEST_WEIGHTS:
        from boltzfield.kernels.calls import bit_product

        return bit_product(features, right, transposed)
    return dot(features.T if transposed else features, right)
