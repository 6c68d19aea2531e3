"""A start for annealing that has the machine's modes in it already.

From a single set of independent units, a path may cross a first-order transition and lose a mode.
A mixture of such sets is itself a machine, with one Potts hidden unit that picks the component.
So this path hands the visible units over from that unit to the machine's own, mode by mode.
It serves annealing only: on the way, a mode may be too light for tempering to keep.
"""

import math
from typing import Any

import numpy as np
from scipy.special import softmax

from boltzfield.layers import Joined, Potts
from boltzfield.models.flat import Flat
from boltzfield.sampling.path import Path
from boltzfield.sampling.scouts import MeanField

COMPONENTS = 16
# Two fixed points whose laws diverge by fewer nats than this are one mode.
_SAME_MODE = 4


def distinct_modes(machine: Flat, points: MeanField) -> MeanField:
    """The heaviest fixed points, one for each mode."""
    inputs, means, bounds = (np.asarray(x, np.float64) for x in points)
    # Mean field leaves out some entropy, and more of it in larger machines.
    doubt = 6 + 0.05 * min(machine.visible.sites, machine.hidden.sites)
    left = bounds > bounds.max() - doubt
    modes: list[np.intp] = []
    while left.any() and len(modes) < COMPONENTS:
        modes.append(best := np.where(left, bounds, -np.inf).argmax())
        left &= ((inputs - inputs[best]) * (means - means[best])).sum(1) > _SAME_MODE
    return MeanField(inputs[modes], means[modes], bounds[modes])


def path_from_modes(machine: Flat, modes: MeanField, dtype: Any) -> Path:
    machine, count = machine.astype(np.float64), len(modes.bounds)
    # Modes repeat to fill a fixed number of components, which keeps one compiled code.
    order = np.arange(COMPONENTS) % count
    shares = ((3 * softmax(modes.bounds) + 1 / count) / 4 / np.bincount(order))[order]
    inputs, means = modes.inputs[order], modes.means[order]

    visible, hidden, weights = machine
    base = Flat(visible, hidden.shifted(means.mean(0) @ weights), 0 * weights)
    ends = (
        _with_picker(base, np.log(shares) - visible.cgf(inputs).sum(1), inputs.T),
        _with_picker(machine, np.full(COMPONENTS, -math.log(COMPONENTS)), 0 * inputs.T),
    )
    return Path.through(ends, dtype)._replace(shares=shares.astype(dtype))


def _with_picker(machine: Flat, biases: np.ndarray, weights: np.ndarray) -> Flat:
    hidden = Joined(machine.hidden, Potts(biases))
    return Flat(machine.visible, hidden, np.hstack([machine.weights, weights]))
