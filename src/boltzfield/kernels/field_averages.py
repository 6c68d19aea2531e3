"""Averages of one spin over a Gaussian local field h = M + s·x, at any temperature T ≥ 0.

The trapezoid rule converges geometrically when its step resolves both the Gaussian (width s) and
tanh(h/T) (width T), so the nodes are spaced by the narrower of the two. On such a grid each
exponential follows from the last by a product, and a node needs no call to the maths library.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

_STEP = 0.25

# Nodes x ≥ 0 with their Gaussian weights. Each stands for ±x, so the node at 0 counts half.
_X = _STEP * np.arange(37)
_GAUSSIAN = np.where(_X == 0, 0.5, 1) * _STEP * np.exp(-(_X**2) / 2) / math.sqrt(2 * math.pi)

# Nodes w = h/T ≥ 0, likewise. tanh w does not decay, but its excess over erf(_SLOPE·w) does,
# and the average of an erf is known in closed form.
_W = _STEP * np.arange(81)
_SLOPE = 0.75
_WEIGHT = np.where(_W == 0, 0.5, 1) * _STEP
_SECH2 = _WEIGHT / np.cosh(_W) ** 2
_SECH4 = _WEIGHT / np.cosh(_W) ** 4
_EXCESS = _WEIGHT * (np.array([math.erfc(_SLOPE * w) for w in _W]) - 2 / (1 + np.exp(2 * _W)))
_ENTROPY = _WEIGHT * (np.log1p(np.exp(-2 * _W)) + 2 * _W / (1 + np.exp(2 * _W)))


class Averages(NamedTuple):
    """With t = tanh(h/T) and v = s². The derivatives are scaled to stay finite as s → 0.

    The fields are numbers inside kernels, and arrays over points outside.
    """

    m: Any  # E t
    q: Any  # E t²
    chi: Any  # E (1 − t²)/T, which is ∂m/∂M
    m_slope: Any  # s ∂m/∂v
    chi_slope: Any  # v ∂χ/∂v
    quartic: Any  # E (1 − t²)²/T
    entropy: Any  # of the spin; it costs a logarithm a node, so it comes only on request


@njit(cache=True, error_model="numpy")
def averages(M: float, s: float, T: float, with_entropy: bool) -> Averages:
    """The averages for M ≥ 0."""
    if T == 0 and s == 0:
        return Averages(1.0 if M > 0 else 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    found = _over_noise(M, s, T, with_entropy) if s <= T else _over_field(M, s, T)
    m, q, chi, m_slope, chi_slope, quartic, entropy = found
    if M / max(s, T) < 1e-8:
        m = chi * M  # The sums cancel here, while linear response is exact to rounding.
    return Averages(m, q, chi, m_slope, chi_slope, quartic, entropy)


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _over_noise(M: float, s: float, T: float, with_entropy: bool) -> Averages:
    """For s ≤ T, with nodes evenly spaced in x."""
    ratio = s / T
    centre, centre_less_1 = math.exp(-2 * M / T), math.expm1(-2 * M / T)
    # Carrying exp(2sx/T) − 1, not the exponential, keeps the digits of a small tanh.
    first, growth = math.expm1(2 * ratio * _STEP), 0.0
    m = q = sech2 = odd = sech4 = entropy = 0.0
    for weight in _GAUSSIAN:
        above = (1 + growth, centre, growth - centre_less_1)
        below = (1.0, centre * (1 + growth), -centre_less_1 - centre * growth)
        for up, down, difference in (above, below):
            share = 1 / (up + down)
            t, variance = difference * share, 4 * up * down * share * share
            m += weight * t
            q += weight * t * t
            sech2 += weight * variance
            odd += weight * variance * t
            sech4 += weight * variance * variance
            rarer = min(up, down) * share
            if with_entropy and rarer > 0:
                entropy -= weight * (rarer * math.log(rarer) + (1 - rarer) * math.log1p(-rarer))
        growth += first * (1 + growth)
    chi_slope = ratio * ratio * (2 * sech2 - 3 * sech4) / T
    return Averages(m, q, sech2 / T, -ratio * odd / T, chi_slope, sech4 / T, entropy)


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _over_field(M: float, s: float, T: float) -> Averages:
    """For s > T, with nodes evenly spaced in h/T. At T = 0 they all fall on h = 0."""
    u, shift = M / s, _STEP * T / s
    m = math.erf(_SLOPE * u / math.sqrt((T / s) ** 2 + 2 * _SLOPE**2))
    if u > 38:  # The density has underflowed wherever the spin is not frozen.
        return Averages(m, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    # The density of h at +wT and at −wT, and the factors that take each to the next node.
    above = below = math.exp(-u * u / 2) / (math.sqrt(2 * math.pi) * s)
    rise, fall = math.exp(shift * (u - shift / 2)), math.exp(-shift * (u + shift / 2))
    curvature = math.exp(-shift * shift)
    excess = chi = first = second = quartic = entropy = 0.0
    for k in range(len(_W)):
        near, far = u - k * shift, u + k * shift
        excess += _EXCESS[k] * (above - below)
        chi += _SECH2[k] * (above + below)
        first += _SECH2[k] * (above * near + below * far)
        second += _SECH2[k] * (above * near * near + below * far * far)
        quartic += _SECH4[k] * (above + below)
        entropy += _ENTROPY[k] * (above + below)
        above, below = above * rise, below * fall
        rise, fall = rise * curvature, fall * curvature
    return Averages(
        m + T * excess, 1 - T * chi, chi, -first / 2, (second - chi) / 2, quartic, T * entropy
    )
