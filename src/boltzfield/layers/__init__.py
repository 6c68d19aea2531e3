"""Layers of independent units, each an exponential family."""

from boltzfield.layers.base import Layer, Units
from boltzfield.layers.binary import Binary, Spin
from boltzfield.layers.drelu import dReLU, pReLU, xReLU
from boltzfield.layers.gaussian import Gaussian
from boltzfield.layers.joined import Joined
from boltzfield.layers.potts import Potts, PottsGumbel
from boltzfield.layers.relu import ReLU

UNIT_TYPES: dict[str, type[Units]] = {
    kind.__name__.lower(): kind
    for kind in (Binary, Spin, Potts, PottsGumbel, Gaussian, ReLU, dReLU, pReLU, xReLU)
}

__all__ = [
    "UNIT_TYPES",
    "Binary",
    "Gaussian",
    "Joined",
    "Layer",
    "Potts",
    "PottsGumbel",
    "ReLU",
    "Spin",
    "Units",
    "dReLU",
    "pReLU",
    "xReLU",
]
