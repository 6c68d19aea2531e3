"""Whether two unbounded layers have a joint distribution.

They do while the energy's quadratic form is positive on their support, that is, while a round trip
through the weights shrinks every vector. The *gain* is the factor of one leg of that trip.
"""

import numpy as np

from boltzfield.errors import InputError
from boltzfield.layers import Joined

_STARTS, _ROUNDS = 16, 200


def _reaches(layer: Joined) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's 1/√γ above 0 and below 0. It is 0 where the unit is bounded."""
    above = layer.per_feature(lambda part: part.curvatures()[0])
    below = layer.per_feature(lambda part: part.curvatures()[1])
    return above**-0.5, below**-0.5


def check_normalisable(visible: Joined, hidden: Joined, weights: np.ndarray) -> None:
    """Refuse a pair with a direction in which the energy does not grow.

    For Gaussian units the test is exact. With ReLU-family units no fast test is, so the pair is
    refused when a search finds such a direction.
    """
    if visible.discrete or hidden.discrete:
        return
    sides = [_reaches(layer.astype(np.float64)) for layer in (visible, hidden)]
    widest = np.maximum(*sides[0])[:, None] * weights * np.maximum(*sides[1])
    gram = widest.T @ widest if len(widest) > widest.shape[1] else widest @ widest.T
    if np.linalg.eigvalsh(gram)[-1] < 1:
        return
    symmetric = all(np.array_equal(*side) for side in sides)
    if symmetric or _largest_gain(sides[0], sides[1], weights) >= 1:
        raise InputError(
            "these unbounded layers have no joint distribution, because the weights outweigh "
            "their curvature; lower the weights or raise gamma"
        )


def _largest_gain(
    visible: tuple[np.ndarray, ...], hidden: tuple[np.ndarray, ...], weights: np.ndarray
) -> float:
    """A lower bound, by power iteration that respects each unit's two sides."""

    def respond(side: tuple[np.ndarray, ...], inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach = np.where(inputs > 0, *side)
        gain = np.linalg.norm(reach * inputs, axis=1, keepdims=True)
        return reach**2 * inputs / np.where(gain > 0, gain, 1), gain

    # Starts: the strongest visible units on each side of 0, and some directions at random.
    strongest = weights[np.argsort(-np.linalg.norm(weights, axis=1) * visible[0])[:_STARTS]]
    random = np.random.default_rng(0).normal(size=(_STARTS, weights.shape[1]))
    inputs = np.concatenate([strongest, -strongest, random, np.abs(random)])
    for _ in range(_ROUNDS):
        v, gain = respond(visible, respond(hidden, inputs)[0] @ weights.T)
        inputs = v @ weights
    return float(gain.max())
