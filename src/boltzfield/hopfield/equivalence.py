"""Summing out a Gaussian hidden layer leaves a Hopfield network, and the step can be undone.

With weights w, the network at T = 1 has J = w·diag(1/γ)·wᵀ and the field θ_v + w(θ_h/γ), and each
hidden unit adds θ_h²/2γ + ½ ln(2π/γ) to ln Z.
"""

from operator import attrgetter

import numpy as np

from boltzfield import checks
from boltzfield.errors import InputError
from boltzfield.hopfield.network import Hopfield
from boltzfield.layers import Gaussian, Joined, Spin
from boltzfield.models import RBM, ThreeLayerRBM


def network_of(machine: RBM | ThreeLayerRBM, T: float) -> Hopfield:
    T = checks.positive_number("T", T)
    if not isinstance(machine, RBM | ThreeLayerRBM):
        raise InputError(f"machine must be an RBM or a ThreeLayerRBM, but got {type(machine)}")
    rbm = machine.free()
    visible, hidden = Joined(rbm.visible), Joined(rbm.hidden)
    for layer, kind in ((visible, Spin), (hidden, Gaussian)):
        if not all(isinstance(part, kind) for part in layer.parts):
            raise InputError(
                f"a Hopfield network needs Spin visible and Gaussian hidden units, not {machine}"
            )
    gamma = np.abs(np.asarray(hidden.per_feature(attrgetter("gamma")), np.float64))
    theta, w = np.asarray(hidden.theta, np.float64), np.asarray(rbm.matrix, np.float64)

    # Patterns get a mean square of 1, so that ±1 patterns come back as such.
    factors = (w / np.sqrt(gamma)).T
    sizes = np.abs(factors)
    size = sizes.max() if np.ptp(sizes) == 0 else np.sqrt(np.mean(sizes**2))
    size = size or 1.0
    return Hopfield(
        factors / size,
        strength=T * len(w) * size**2,
        field=T * (np.asarray(visible.theta) + w @ (theta / gamma)),
        offset=-T * np.sum(theta**2 / gamma + np.log(2 * np.pi / gamma)) / 2,
    )


def machine_of(network: Hopfield, T: float, inputs: int | None) -> RBM | ThreeLayerRBM:
    T = checks.positive_number("T", T)
    theta, gamma = _hidden_unit(-network.offset / (T * network.P), T)
    w = np.sqrt(gamma / T) * network.weights.T
    biases = network.field / T - w.sum(axis=1) * theta / gamma
    hidden = Gaussian(np.full(network.P, theta), np.full(network.P, gamma))
    if inputs is None:
        return RBM(Spin(biases), hidden, w)
    N = checks.whole_number("inputs", inputs, maximum=network.N - 1)
    return ThreeLayerRBM(Spin(biases[:N]), hidden, Spin(biases[N:]), w[:N], w[N:])


def _hidden_unit(log_partition: float, T: float) -> tuple[float, float]:
    """θ and γ of a Gaussian unit with this ln Z. It has no bias unless γ would become tiny."""
    softest = min(1.0, 1 / T)
    excess = 2 * log_partition - np.log(2 * np.pi / softest)
    if excess > 1e-13:
        return np.sqrt(softest * excess), softest
    if excess < -600:
        raise InputError("the offset is too large for a machine at this T; set it to 0")
    return 0.0, softest * np.exp(-excess)
