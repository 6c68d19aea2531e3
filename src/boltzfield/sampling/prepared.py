"""A user's model, made ready for sampling."""

import functools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from boltzfield import checks
from boltzfield.boundary import random_key, remembered
from boltzfield.layers import Joined
from boltzfield.models import Model
from boltzfield.models.flat import Flat
from boltzfield.models.gauge import Frame
from boltzfield.models.independent import uncoupled
from boltzfield.models.rows import checked_model
from boltzfield.sampling import annealing
from boltzfield.sampling.mixture import distinct_modes, path_from_modes
from boltzfield.sampling.path import Path
from boltzfield.sampling.scouts import MeanField

_HIGHEST_POWER = 100
_TRIAL_CHAINS, _TRIAL_LEGS, _TRIAL_STEPS = 256, 16, (2, 8)


@dataclass(frozen=True)
class Prepared:
    """A machine and its ladder, in a frame where float32 loses nothing to the user's scale."""

    machine: Flat
    ladder: tuple[Flat, ...]
    frame: Frame

    @staticmethod
    def of(model: Model) -> "Prepared":
        return _prepared(checked_model(model))

    @functools.cached_property
    def precise(self) -> Flat:
        """The machine in float64, for exact sums."""
        return self.machine.astype(np.float64)

    @functools.cached_property
    def base(self) -> Joined:
        """Independent units for chains to start from: like the data, or else leaning no way."""
        if self.ladder:
            return self.ladder[0].visible
        return self.machine.visible.each(lambda part: part.tempered(0) if part.discrete else part)

    def sharpened(self, temperature: float, power: int) -> Self:
        """The machine exp(−E/T), with its visible marginal then raised to a whole power."""
        beta = 1 / checks.positive_number("temperature", temperature)
        if (checks.whole_number("power", power, maximum=_HIGHEST_POWER), beta) == (1, 1):
            return self
        visible, hidden, weights = self.machine.tempered(beta)
        # Each copy of the hidden layer adds its cgf once more.
        copies = jax.tree.map(lambda x: np.stack([x] * power), hidden) if power > 1 else hidden
        weights = np.hstack(
            [np.tile(w.reshape(len(w), -1), power) for _, w in hidden.split(weights)]
        )
        machine = Flat(visible.each(lambda part: part.tempered(power)), copies, weights)
        # Modes come and go with the temperature, so the trajectory no longer leads to them.
        return replace(self, machine=machine, ladder=self.ladder[:1])

    def best_path(self, dtype: Any, rng: np.random.Generator, modes: MeanField | None) -> Path:
        """Along the training's trajectory, straight from the base, or from any `modes`.

        A path that loses a mode or outruns its chains puts ln Z too low, so a trial of each tells.
        It may do so with quite even weights, so the trajectory yields only to a proven gain.
        """
        straight = self.straight_path(dtype)
        trained = len(self.ladder) > 1
        if not trained and modes is None:
            return straight
        paths = [Path.through([*self.ladder, self.machine], dtype)] if trained else []
        trials = [_Trial.of(path, rng) for path in (*paths, straight)]
        if modes is not None:
            modes = distinct_modes(self.machine, modes)
            if len(modes.bounds) > 1 or all(trial.proven < modes.floor - 1 for trial in trials):
                trial = _Trial.of(path_from_modes(self.machine, modes, dtype), rng)
                # Where a few modes do not sum the machine up, more steps do nothing for this path.
                needed = all(x.log_z + 3 * x.error < modes.floor for x in trials)
                trials += [trial] * (needed or trial.effective_size > _TRIAL_CHAINS / 10)
        best = max(trials, key=lambda trial: trial.proven)
        if trained and not best.proven > trials[0].log_z + trials[0].error:
            return trials[0].path
        return best.path

    def straight_path(self, dtype: Any) -> Path:
        return Path.through([uncoupled(self.machine, self.base), self.machine], dtype)


@remembered
def _prepared(model: Model) -> Prepared:
    rbm = model.free()
    frame = Frame.natural(Joined(rbm.visible))
    machine, *ladder = (frame.machine(Flat.of(one)) for one in (rbm, *rbm.ladder))
    return Prepared(machine, tuple(ladder), frame)


class _Trial(NamedTuple):
    path: Path
    log_z: float
    error: float
    effective_size: float

    @classmethod
    def of(cls, path: Path, rng: np.random.Generator) -> Self:
        placed, edges = jax.device_put(path), np.linspace(0, 1, _TRIAL_LEGS + 1)
        start = annealing.first_draws(placed, _TRIAL_CHAINS, random_key(rng))
        for steps in _TRIAL_STEPS:
            run = annealing.follow(placed, start, annealing.Schedule(edges, steps), rng)
            edges = annealing.evened(edges, run.spreads, _TRIAL_LEGS)
        log_z = float(annealing.first_log_z(placed)) + run.log_ratio
        return cls(path, log_z, run.error, run.effective_size)

    @property
    def proven(self) -> float:
        """Z is estimated without bias, so however noisy, it is seldom e⁵ times too high."""
        return self.log_z - min(3 * self.error, 5)
