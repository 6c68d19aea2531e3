"""Changes of variable that leave a machine's law as it is."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np

from boltzfield.boundary import traced
from boltzfield.layers import Gaussian, Joined, Potts, Units
from boltzfield.models.flat import Flat


class Frame(NamedTuple):
    """A user's value is origin + unit · state, site by site.

    float32 can then serve data on any scale. Discrete sites keep origin 0 and unit 1, and only
    Gaussian ones may move their origin, since the other real units have a kink at 0.
    """

    origin: np.ndarray
    unit: np.ndarray

    @classmethod
    def fitted(cls, layer: Joined, mean: np.ndarray, deviation: np.ndarray) -> Self:
        """The frame that standardises features of this mean and deviation, as far as it may."""
        gaussian = layer.per_feature(lambda part: isinstance(part, Gaussian))
        real = layer.per_feature(lambda part: not part.discrete)
        frame = cls(np.zeros(layer.sites), np.ones(layer.sites))
        frame.origin[layer.site_of_feature[gaussian]] = mean[gaussian]
        frame.unit[layer.site_of_feature[real]] = deviation[real]
        return frame

    @classmethod
    def natural(cls, layer: Joined) -> Self:
        """The frame in which the layer by itself has γ = 1 and Gaussian units have no field."""
        gamma = layer.astype(np.float64).softest
        # A power of two, so that scaling rounds nothing.
        return cls.fitted(layer, layer.theta / gamma, 2 ** np.round(np.log2(gamma) / -2))

    @property
    def changes_nothing(self) -> bool:
        return not self.origin.any() and bool((self.unit == 1).all())

    def inverse(self) -> Self:
        return type(self)(-self.origin / self.unit, 1 / self.unit)

    def states(self, values: np.ndarray) -> np.ndarray:
        return values if self.changes_nothing else (values - self.origin) / self.unit

    def values(self, states: np.ndarray) -> np.ndarray:
        return states if self.changes_nothing else self.origin + self.unit * states

    def log_z_shift(self, layer: Joined) -> float:
        """What ln Z of a machine with this visible layer exceeds that of its image by."""
        if self.changes_nothing:
            return 0.0
        origin = self.origin[layer.site_of_feature]
        # Only Gaussian units have an origin other than 0, and every energy is 0 at 0.
        gamma = layer.per_feature(lambda p: abs(p.gamma) if isinstance(p, Gaussian) else 0)
        return float(np.log(self.unit).sum() + origin @ (layer.theta - gamma * origin / 2))

    def layer(self, layer: Joined) -> Joined:
        """The same layer, over states in place of values."""
        if self.changes_nothing:
            return layer
        sites = layer.site_of_feature
        moved = layer.astype(np.float64).map(_with_origin, self.origin[sites])
        return moved.map(Units.measured_in, self.unit[sites])

    def machine(self, machine: Flat) -> Flat:
        """The same machine, over states in place of values."""
        if self.changes_nothing:
            return machine
        sites = machine.visible.site_of_feature
        return Flat(
            self.layer(machine.visible),
            machine.hidden.shifted(self.origin[sites] @ machine.weights),
            self.unit[sites, None] * machine.weights,
        )


def _with_origin(part: Units, origin: np.ndarray) -> Units:
    return part.shifted(-abs(part.gamma) * origin) if isinstance(part, Gaussian) else part


def zero_sum(machine: Flat) -> Flat:
    """The same law, with each visible Potts site's fields and weights summing to 0."""
    if not any(isinstance(part, Potts) for part in machine.visible.parts):
        return machine
    xp, start, parts, blocks, inputs = jnp if traced(machine) else np, 0, [], [], 0
    for part in machine.visible.parts:
        block, start = machine.weights[start : start + part.size], start + part.size
        if isinstance(part, Potts):
            by_site = block.reshape(part.sites, part.categories, -1)
            # One category of each site is on, so what they have in common is a hidden field.
            common = by_site.mean(1, keepdims=True)
            block, inputs = (by_site - common).reshape(block.shape), inputs + common.sum((0, 1))
            part = part.shifted(-part.theta.mean(-1, keepdims=True))
        parts.append(part)
        blocks.append(block)
    hidden = machine.hidden.shifted(inputs)
    return Flat(machine.visible.unchecked(layers=tuple(parts)), hidden, xp.concatenate(blocks))
