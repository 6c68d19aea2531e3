"""The objective's value on some rows, for a machine in training."""

from typing import NamedTuple

import numpy as np
from jax import Array

from boltzfield.boundary import compiled
from boltzfield.inference.likelihood import row_scores
from boltzfield.models.flat import Flat
from boltzfield.sampling.prepared import Prepared
from boltzfield.training.objective import Penalty
from boltzfield.training.planning import SAMPLED_ROWS, Course
from boltzfield.training.problem import Problem

_TRAINING_ROWS, _SCOUTS, _OUTLIERS = 512, 64, 0.03
# A brief training is usually one of many, each of which sends out scouts of its own.
_BRIEF_SCOUTS = 16
_SWEEPS = 100


class Score(NamedTuple):
    """A mean over rows in the user's units: the objective's log-likelihood, before any penalty."""

    value: float
    error: float
    robust: float  # with the worst rows capped, where real units let one outlier outweigh all


class Scorer:
    """Scores a fixed sample of the training rows, and the held-out rows."""

    def __init__(
        self,
        problem: Problem,
        course: Course,
        held_out: np.ndarray,
        base: Flat,
        rng: np.random.Generator,
    ) -> None:
        self.frame, self._course, self._base = problem.frame, course, base
        self._inputs, self._seed = problem.sides[0].layer.sites, int(rng.integers(2**32))
        most = SAMPLED_ROWS if course.plan.guesses or problem.gaps.any() else _TRAINING_ROWS
        weights = problem.weights
        rows = rng.choice(len(weights), min(most + len(held_out), len(weights)), replace=False)
        if not weights[rows].all():
            rows = rng.permutation(np.flatnonzero(weights))[: len(rows)]
        rows = rows[~np.isin(rows, held_out)][:most]
        self.scores_every_row = len(rows) == np.count_nonzero(weights)
        self._sets = [(problem.states(own), weights[own]) for own in (rows, held_out) if len(own)]
        scouts = rows[: _BRIEF_SCOUTS if course.brief else _SCOUTS]
        self.rows = problem.filled(problem.states(scouts), rng).astype(np.float32)

    def training(self, machine: Flat, log_z: float) -> Score:
        return self._score(machine, log_z, *self._sets[0])

    def held_out(self, machine: Flat, log_z: float) -> Score | None:
        return self._score(machine, log_z, *self._sets[1]) if self._sets[1:] else None

    def penalty(self, machine: Flat) -> float:
        penalty = self._course.penalty
        return float(_penalty(penalty, machine, self.rows)) if penalty.active else 0.0

    def _score(self, machine: Flat, log_z: float, states: np.ndarray, weights: np.ndarray) -> Score:
        prepared = Prepared(machine, (self._base,), self.frame)
        share = self._course.plan.conditional_share
        # One seed throughout, so that noise cancels between machines.
        values, variances, _ = row_scores(
            prepared, states, log_z, share, self._inputs, self._seed, sweeps=_SWEEPS
        )
        weights = weights / weights.sum()
        capped = np.maximum(
            values, np.quantile(values, 0 if machine.visible.discrete else _OUTLIERS)
        )
        error = np.sqrt(weights**2 @ variances)
        return Score(float(weights @ values), float(error), float(weights @ capped))


@compiled
def _penalty(penalty: Penalty, machine: Flat, states: Array) -> Array:
    features = machine.visible.features(states.astype(machine.weights.dtype))
    return penalty.of(machine, machine.inputs(features))
