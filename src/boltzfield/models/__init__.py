"""Two- and three-layer machines."""

from boltzfield.models.named import BinaryRBM, GaussianRBM, HopfieldRBM, SpinRBM
from boltzfield.models.rbm import RBM
from boltzfield.models.three_layer import Model, ThreeLayerRBM

__all__ = ["RBM", "BinaryRBM", "GaussianRBM", "HopfieldRBM", "Model", "SpinRBM", "ThreeLayerRBM"]
