"""A user's model, made ready for sampling."""

from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import numpy as np

from boltzfield import checks
from boltzfield.boundary import random_key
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
_TRIAL_CHAINS, _TRIAL_SCHEDULE = 256, annealing.Schedule(np.linspace(0, 1, 5), 32)


@dataclass(frozen=True)
class Prepared:
    """A machine and its ladder, in a frame where float32 loses nothing to the user's scale."""

    machine: Flat
    ladder: tuple[Flat, ...]
    frame: Frame

    @classmethod
    def of(cls, model: Model) -> Self:
        rbm = checked_model(model).free()
        frame = Frame.natural(Joined(rbm.visible))
        machine, *ladder = (frame.machine(Flat.of(one)) for one in (rbm, *rbm.ladder))
        return cls(machine, tuple(ladder), frame)

    @property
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
        """
        paths = [Path.through([*self.ladder, self.machine], dtype)] if len(self.ladder) > 1 else []
        paths.append(self.straight_path(dtype))
        if len(paths) == 1 and modes is None:
            return paths[0]
        trials = [(_proven_log_z(path, rng), path) for path in paths]
        if modes is not None:
            modes = distinct_modes(self.machine, modes)
            if len(modes.bounds) > 1 or all(log_z < modes.floor - 1 for log_z, _ in trials):
                path = path_from_modes(self.machine, modes, dtype)
                trials.append((_proven_log_z(path, rng), path))
        return max(trials, key=lambda trial: trial[0])[1]

    def straight_path(self, dtype: Any) -> Path:
        return Path.through([uncoupled(self.machine, self.base), self.machine], dtype)


def _proven_log_z(path: Path, rng: np.random.Generator) -> float:
    path = jax.device_put(path)
    start = annealing.first_draws(path, _TRIAL_CHAINS, random_key(rng))
    trial = annealing.follow(path, start, _TRIAL_SCHEDULE, rng)
    return float(annealing.first_log_z(path)) + trial.log_ratio - 3 * trial.error
