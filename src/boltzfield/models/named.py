"""Machines that have names of their own."""

from typing import Any

import numpy as np

from boltzfield import boundary
from boltzfield.layers import Binary, Gaussian, Spin
from boltzfield.models.rbm import RBM


def BinaryRBM(theta_v: Any, theta_h: Any, weights: Any) -> RBM:
    """Binary visible and Binary hidden units."""
    return RBM(Binary(theta_v), Binary(theta_h), weights)


def SpinRBM(theta_v: Any, theta_h: Any, weights: Any) -> RBM:
    """Spin visible and Spin hidden units."""
    return RBM(Spin(theta_v), Spin(theta_h), weights)


def GaussianRBM(theta_v: Any, gamma_v: Any, theta_h: Any, gamma_h: Any, weights: Any) -> RBM:
    """Gaussian visible and Gaussian hidden units."""
    return RBM(Gaussian(theta_v, gamma_v), Gaussian(theta_h, gamma_h), weights)


def HopfieldRBM(theta_v: Any, weights: Any, *, theta_h: Any = 0.0, gamma_h: Any = 1.0) -> RBM:
    """Spin visible and Gaussian hidden units. By default it is the Hopfield network J = wwᵀ."""
    visible, shape = Spin(theta_v), np.shape(boundary.parameter("weights", weights))
    own_axes = len(visible.shape)
    hidden_shape = shape[own_axes:] if shape[:own_axes] == visible.shape else shape[-1:]
    theta_h = np.zeros(hidden_shape, visible.dtype) + boundary.parameter("theta_h", theta_h)
    return RBM(visible, Gaussian(theta_h, gamma_h), weights)
