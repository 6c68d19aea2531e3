"""Independent units that match the moments of some rows."""

from typing import NamedTuple

import numpy as np

from boltzfield.boundary import Values
from boltzfield.layers import Joined, Potts, Units
from boltzfield.models.flat import Flat


class Moments(NamedTuple):
    """Each feature's mean and variance."""

    mean: Values
    var: Values


def smoothed(layer: Joined, mean: np.ndarray, var: np.ndarray, counts: Values) -> Moments:
    """Moments that units can have: no category is impossible, and no real column is constant."""
    real = layer.per_feature(lambda part: not part.discrete)
    # A constant column takes its scale from its value, or else from the other columns.
    varies = real & (var > (1e-12 * mean) ** 2)
    typical = np.median(var[varies]) if varies.any() else 1.0
    var = np.where(varies, var, np.where(mean == 0, typical, mean**2) / 100)
    lowest = layer.per_feature(lambda part: part.support.low) + np.sqrt(var) / 10
    # Laplace's rule: each state of a discrete unit counts once more.
    added = layer.per_feature(lambda part: part.support.size if part.discrete else 1)
    with_prior = (counts * mean + added * layer.per_feature(_uniform_mean)) / (counts + added)
    return Moments(np.where(real, np.maximum(mean, lowest), with_prior), var)


def matched(layer: Joined, moments: Moments) -> Joined:
    """Units of the same types with these moments."""
    return layer.map(lambda part, pair: part.matching(*pair), np.stack(moments))


def uncoupled(machine: Flat, visible: Joined) -> Flat:
    """These visible units with no weights, and hidden units that keep the mean input from them."""
    hidden = machine.hidden.shifted(visible.mean(0) @ machine.weights)
    return Flat(visible, hidden, np.zeros(machine.weights.shape)).astype(machine.weights.dtype)


def _uniform_mean(part: Units) -> float:
    if isinstance(part, Potts):
        return 1 / part.categories
    return (part.support.low + 1) / 2 if part.discrete else 0.0
