"""A start for annealing that has the machine's modes in it already.

From a single set of independent units, a path may cross a first-order transition and lose a mode.
A mixture of such sets is itself a machine, with one Potts hidden unit that picks the component.
So this path hands the visible units over from that unit to the machine's own, mode by mode.
It serves annealing only: on the way, a mode may be too light for tempering to keep.
"""

import math
from typing import Any

import jax
import numpy as np
from scipy.special import softmax

from boltzfield.layers import Joined, Potts
from boltzfield.models.flat import Flat
from boltzfield.sampling.path import Path
from boltzfield.sampling.scouts import MeanField

COMPONENTS = 16
# Two fixed points whose laws diverge by fewer nats than this are one mode.
_SAME_MODE = 4


def path_from_modes(machine: Flat, points: MeanField, dtype: Any) -> Path:
    """The components are the heaviest distinct fixed points of mean field."""
    machine = machine.astype(np.float64)
    inputs, means, bounds = (np.asarray(x, np.float64) for x in jax.device_get(points))
    # Mean field leaves out some entropy, and more of it in larger machines.
    doubt = 6 + 0.05 * min(machine.visible.sites, machine.hidden.sites)
    open_, modes = bounds > bounds.max() - doubt, []
    while open_.any() and len(modes) < COMPONENTS:
        modes.append(best := np.where(open_, bounds, -np.inf).argmax())
        open_ &= ((inputs - inputs[best]) * (means - means[best])).sum(1) > _SAME_MODE
    # Modes repeat to fill a fixed number of components, which keeps one compiled code.
    order = np.arange(COMPONENTS) % len(modes)
    shares = ((3 * softmax(bounds[modes]) + 1 / len(modes)) / 4 / np.bincount(order))[order]
    inputs, means = inputs[modes][order], means[modes][order]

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
