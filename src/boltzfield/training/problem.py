"""A user's data and choices as a problem in standard units, and its solution as a plain model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from boltzfield import checks
from boltzfield.errors import InputError
from boltzfield.layers import Joined, Layer
from boltzfield.models import RBM, Model, ThreeLayerRBM
from boltzfield.models.flat import Flat
from boltzfield.models.gauge import Frame, zero_sum
from boltzfield.models.independent import Moments, matched, smoothed
from boltzfield.training import start
from boltzfield.training.fixed import Fixed
from boltzfield.training.layout import Side
from boltzfield.training.moments import feature_moments, gaps_in


@dataclass(frozen=True)
class Problem:
    """`given` is in the user's units. `moments`, `base` and `first` are in those of `frame`."""

    sides: list[Side]
    hidden: Layer
    weights: np.ndarray  # of the rows
    gaps: np.ndarray  # whether any row leaves each site unobserved
    incomplete_share: float  # of the rows, at most
    fixed: Fixed
    given: Flat
    frame: Frame
    moments: Moments
    base: Joined
    first: Flat

    @classmethod
    def posed(
        cls,
        sides: list[Side],
        hidden: Layer,
        weights: np.ndarray | None,
        fixed_names: Any,
        init: Model | None,
    ) -> Self:
        checks.paired(sides[0].states, sides[-1].states)
        weights = np.broadcast_to(1.0, len(sides[0].states)) if weights is None else weights
        layers = [side.layer for side in sides]
        owners = ["visible"] if len(sides) == 1 else ["input", "output"]
        fixed = Fixed.named(fixed_names, dict(zip(owners, layers, strict=True)), hidden)
        if init is None and any(fixed.weights):
            raise InputError("fixed weights need values; give a model as init")
        visible = Joined(*layers)
        shape = visible.size, hidden.size
        checks.fits_in_memory("these weights", 64 * shape[0] * shape[1], "use fewer hidden units")
        given = Flat.of(init.free()) if init else Flat(visible, Joined(hidden), np.zeros(shape))
        given = given.astype(np.float64)

        found = [feature_moments(Joined(side.layer), side.states, weights) for side in sides]
        if not found[0][2].any():
            raise InputError("x has no observed value, only NaN; check how it was read")
        mean, var = smoothed(visible, *np.hstack(found))
        # Moving an origin moves fields, so fixed ones forbid it.
        frame = Frame.fitted(visible, mean * (not fixed.any_field), np.sqrt(var))
        origin, unit = (values[visible.site_of_feature] for values in frame)
        moments = Moments((mean - origin) / unit, var / unit**2)
        first = frame.machine(given)
        first = first if init else start.independent(first, moments, fixed)
        base = matched(visible, moments)
        sites, shares = zip(*(gaps_in(side.states, weights) for side in sides), strict=True)
        gaps = np.concatenate(sites), min(sum(shares), 1)
        return cls(sides, hidden, weights, *gaps, fixed, given, frame, moments, base, first)

    def states(self, rows: slice | np.ndarray) -> np.ndarray:
        """Some rows over all visible sites, in the frame, with NaN where they are unobserved."""
        return self.frame.states(np.hstack([side.states[rows] for side in self.sides]))

    def filled(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """With any unobserved sites drawn from the base."""
        if not self.gaps.any() or not (gaps := np.isnan(states)).any():
            return states
        states, rows = states.copy(), gaps.any(axis=1)
        states[gaps] = self.base.sample(np.zeros((rows.sum(), self.base.size)), rng)[gaps[rows]]
        return states

    def model(self, solution: Flat, ladder: list[Flat]) -> Model:
        """A trained machine in the user's units and shapes."""
        # float32 could not hold real units far from their origin, nor every fixed value.
        exact = self.fixed.anything or not solution.visible.discrete
        dtype = np.float64 if exact else solution.weights.dtype
        back, fixed = self.frame.inverse(), self.fixed
        solution = solution.astype(dtype)
        visible, hidden, weights = back.machine(solution if fixed.anything else zero_sum(solution))
        held = np.repeat(fixed.weights, [part.size for part in visible.parts])[:, None]
        machine = Flat(
            start.with_fixed(visible, self.given.visible, fixed.visible),
            start.with_fixed(hidden, self.given.hidden, fixed.hidden),
            np.where(held, self.given.weights, weights) if held.any() else weights,
        )
        own = dtype if not visible.discrete else np.float32
        rungs = tuple(RBM(*back.machine(rung.astype(own)).astype(own)) for rung in ladder)
        return replace(self._shaped(machine.astype(dtype)), ladder=rungs)

    def _shaped(self, machine: Flat) -> Model:
        def like(template: Layer, layer: Joined) -> Layer:
            return layer if isinstance(template, Joined) else layer.parts[0]

        hidden, layers, weights = like(self.hidden, machine.hidden), [], []
        halves = machine.divided(len(self.sides[0].layer.parts))
        for side, half in zip(self.sides, halves, strict=False):
            layers.append(layer := like(side.layer, half.visible))
            flat = isinstance(layer, Joined) or isinstance(hidden, Joined)
            weights.append(
                half.weights.reshape((layer.size, -1) if flat else layer.shape + hidden.shape)
            )
        encodings = [side.encoding for side in self.sides]
        if len(layers) == 1:
            return RBM(layers[0], hidden, weights[0], encoding=encodings[0])
        return ThreeLayerRBM(
            layers[0],
            hidden,
            layers[1],
            *weights,
            encoding=encodings[0],
            output_encoding=encodings[1],
        )
