"""Random machines and data, which nothing was tuned to."""

import numpy as np

import boltzfield as bf
from boltzfield.data.encoding import Encoding

RNG = np.random.default_rng(0)
PROTEIN = "-ACDEFGHIKLMNPQRSTVWY"


def layer(kind: str, size: int, share: float = 0.5) -> bf.Layer:
    """Binary units are on about this `share` of the time."""
    zeros, ones = np.zeros(size, np.float32), np.ones(size, np.float32)
    parameters = {
        "Binary": [zeros + np.float32(np.log(share / (1 - share)))],
        "Spin": [zeros],
        "Potts": [np.zeros((size, 21), np.float32)],
        "Gaussian": [zeros, ones],
        "ReLU": [zeros, ones],
        "dReLU": [zeros, zeros, ones, ones],
    }
    return getattr(bf, kind)(*parameters.get(kind, [zeros, ones, zeros, zeros]))


def machine(visible: str, sites: int, hidden: str, units: int, share: float = 0.5) -> bf.RBM:
    layers = layer(visible, sites, share), layer(hidden, units, share)
    scale = 0.5 / (sites**0.5 + units**0.5)
    return bf.RBM(*layers, RNG.normal(0, scale, (*layers[0].shape, units)).astype(np.float32))


def rows_of(rbm: bf.RBM, count: int) -> np.ndarray:
    inputs = np.zeros((count, *rbm.visible.shape), np.float32)
    return rbm.visible.sample(inputs, RNG).astype(np.float32)


def title(rbm: bf.RBM) -> str:
    return " x ".join(f"{type(x).__name__} {x.sites:,}" for x in (rbm.visible, rbm.hidden))


def family(sites: int) -> bf.RBM:
    rbm = machine("Potts", sites, "Gaussian", 100)
    return bf.RBM(rbm.visible, rbm.hidden, rbm.weights, encoding=Encoding(alphabet=PROTEIN))


def classifier(rbm: bf.RBM) -> bf.ThreeLayerRBM:
    classes = bf.Potts(np.zeros(10, np.float32))
    return bf.ThreeLayerRBM(rbm.visible, rbm.hidden, classes, rbm.matrix, rbm.matrix[:10])


def with_gaps(x: np.ndarray, share: float) -> np.ndarray:
    return np.where(RNG.random(x.shape) < share, np.float32("nan"), x)


def random_spins(*shape: int) -> np.ndarray:
    return 2 * RNG.integers(0, 2, shape, np.int8) - 1


def corrupted(patterns: np.ndarray, share: float) -> np.ndarray:
    return np.where(RNG.random(patterns.shape) < share, -patterns, patterns)
