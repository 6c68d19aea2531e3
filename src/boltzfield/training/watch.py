"""Judging a machine in training: its ln Z, its likelihood, and whether its chains are lost."""

import math
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from boltzfield.boundary import compiled, precision, random_key
from boltzfield.inference.partition import annealed_log_z
from boltzfield.models.enumeration import terms
from boltzfield.models.flat import Flat
from boltzfield.sampling import annealing, exact, scouts
from boltzfield.sampling.gibbs import sweep_cost
from boltzfield.sampling.path import Path
from boltzfield.sampling.prepared import Prepared
from boltzfield.training.scores import Score, Scorer
from boltzfield.training.update import Plan

_TERMS_PER_UPDATE, _EXACT_DRAWS = 2**18, 1000
_RESERVOIR_WORK, _LARGEST_RESERVOIR = 2**29, 2048
_RELATIVE_VARIANCE = 0.4
# A reservoir with a smaller share of effective chains no longer stands for the machine.
_SMALLEST_EFFECTIVE_SHARE = 0.1
_LEAST_WORK = 2**36
# A loss of this share of all that training has gained is no mere noise.
_TOLERATED_LOSS = 0.1


class Reading(NamedTuple):
    """What is known of one machine. The scores are NaN where there is none."""

    machine: Flat
    trouble: str | None = None
    reservoir: np.ndarray | None = None  # equilibrium samples, as far as annealing can tell
    log_z: float = math.nan
    log_z_error: float = math.nan
    log_likelihood: float = math.nan
    held_out: float = math.nan
    merit: float = math.nan  # what machines are ranked by
    first_fit: float = math.nan  # on the training rows, where training began
    best_fit: float = math.nan  # and the most since

    def misses(self, modes: scouts.MeanField) -> bool:
        return not modes.floor <= self.log_z + 3 * self.log_z_error + 0.5


class FinalCheck:
    """Takes a training as it comes, and only looks for a proven collapse at its end."""

    def __init__(
        self,
        scorer: Scorer,
        first: Flat,
        plan: Plan,
        ladder: list[Flat],
        rng: np.random.Generator,
    ) -> None:
        self.scorer, self.plan, self.ladder, self.rng = scorer, plan, ladder, rng
        self.unweighted = first._replace(weights=0 * first.weights)
        self.resumes = first.weights.any()

    @property
    def refresh_interval(self) -> float:
        """How many updates pay for one exact draw of the chains, which sees every new mode."""
        weighted = self.plan.sums and self.plan.method == "weighted"
        return terms(self.ladder[0]) / _TERMS_PER_UPDATE if weighted else math.inf

    def draws(self, machine: Flat) -> np.ndarray:
        return exact.ExactLaw(machine).draw(_EXACT_DRAWS, self.rng)

    def read(self, machine: Flat, previous: Reading | None, work: float) -> Reading:
        return Reading(machine)

    def complaint(self, machine: Flat) -> str | None:
        if self.plan.conditional_share == 1:
            return None
        # Fixed parameters may rule out the data's means, but not the first machine.
        base = self.unweighted if self.plan.fixed.anything else self.ladder[0]
        law = exact.ExactLaw(machine) if self.plan.sums else None
        log_z = law.log_z if law else self._modes(machine).floor
        found = self.scorer.training(machine, log_z)
        plain = self._independent(base)
        gained = found.value - plain.value + 3 * (found.error + plain.error)
        lost = gained < -1
        # A collapse may also end near the independent units, with the mass in a few modes.
        if law and machine.visible.discrete and not lost and gained < -plain.value / 4:
            draws = law.draw(_EXACT_DRAWS, self.rng).astype(machine.weights.dtype)
            gap = _typical(machine, draws, log_z) - found.value
            lost = gap > 1 + 2 * gained - plain.value / 4
        if not lost:
            return None
        return (
            f"training fell out of equilibrium: the log-likelihood is at most {found.value:.1f}, "
            f"where independent units reach {plain.value:.1f}; "
            'use method="auto", or more sweeps and a lower learning rate'
        )

    def holds_the_data(self, reading: Reading) -> bool:
        """Whether a machine that plain chains have trained can be settled.

        Where its samples are far likelier than the data, the chains were blind to whole modes.
        """
        if reading.reservoir is None:
            return False
        typical = _typical(reading.machine, reading.reservoir, reading.log_z)
        gained = reading.log_likelihood - self._independent(self.ladder[0]).value
        return typical - reading.log_likelihood < gained / 2

    def _independent(self, base: Flat) -> Score:
        return self.scorer.training(
            base, float(base.visible.cgf(0).sum() + base.hidden.cgf(0).sum())
        )

    def _modes(self, machine: Flat) -> scouts.MeanField:
        return _mean_field(machine, self.scorer.rows, random_key(self.rng))


class Watch(FinalCheck):
    """Finds each machine's ln Z, exactly or by annealing, and from it the likelihood."""

    def read(self, machine: Flat, previous: Reading | None, work: float) -> Reading:
        """`previous` is the last sound reading, and `work` what the training has done since."""
        if self.plan.conditional_share == 1:
            reading = Reading(machine, log_z=0.0, log_z_error=0.0)
        elif self.plan.sums:
            law = exact.ExactLaw(machine)
            draws = law.draw(_EXACT_DRAWS, self.rng) if self.plan.method == "weighted" else None
            reading = Reading(machine, None, draws, law.log_z, 0.0)
        elif self.plan.tracks:
            reading = self._followed(machine, previous, max(work / 3, _LEAST_WORK))
        else:
            reading = self._afresh(machine, max(work / 6, _LEAST_WORK))
        if reading.trouble and previous:
            return reading

        score = self.scorer.training(machine, reading.log_z)
        held_out = self.scorer.held_out(machine, reading.log_z)
        penalty, error = (
            self.scorer.penalty(machine),
            (1 - self.plan.conditional_share) * reading.log_z_error,
        )
        # Estimates made afresh scatter, and the luckiest would otherwise always win.
        merit = (held_out or score).robust - penalty - (0 if self.plan.tracks else 2 * error)
        reading = reading._replace(
            trouble=None,
            log_likelihood=score.value,
            held_out=held_out.value if held_out else math.nan,
            merit=merit,
        )
        fit, noise = score.robust - penalty, math.hypot(score.error, error)
        first, best = (previous.first_fit, previous.best_fit) if previous else (fit, fit)
        # Plain chains run far from equilibrium while the rate is high, and catch up as it falls.
        # So there, only a machine worse than the first has gone wrong.
        peak = best if self.plan.tracks else first
        if not fit >= peak - _TOLERATED_LOSS * (peak - first) - 3 * noise - 0.1:
            return reading._replace(trouble="the training rows' likelihood fell")
        return reading._replace(first_fit=first, best_fit=max(best, fit))

    def _followed(self, machine: Flat, previous: Reading | None, work: float) -> Reading:
        """Anneal a reservoir of chains on from the last machine, along the trajectory."""
        if previous is None:
            # A machine to go on from may have modes already.
            modes = self._modes(machine) if self.resumes else None
            return self._from_scratch(machine, modes, 16 * work)
        path = Path.through([previous.machine, machine], machine.weights.dtype)
        reading = self._along(path, previous._replace(machine=machine), work)
        modes = self._modes(machine)
        if reading.misses(modes):
            reading = self._from_scratch(machine, modes, 2 * work)
        if reading.misses(modes):
            return reading._replace(trouble="a mode grew where no chain was")
        return reading

    def _from_scratch(self, machine: Flat, modes: scouts.MeanField | None, work: float) -> Reading:
        prepared = Prepared(machine, tuple(self.ladder), self.scorer.frame)
        path = prepared.best_path(machine.weights.dtype, self.rng, modes)
        count = min(_RESERVOIR_WORK // sweep_cost(machine), _LARGEST_RESERVOIR)
        draws = annealing.first_draws(path, count, random_key(self.rng))
        start = Reading(machine, None, draws, float(annealing.first_log_z(path)), 0.0)
        return self._along(path, start, work)

    def _along(self, path: Path, start: Reading, work: float) -> Reading:
        """`start` has the machine of the path's end, with the chains and ln Z of its beginning."""
        chains: Any = start.reservoir
        moved = annealing.follow_closely(
            path, chains, self.rng, variance=_RELATIVE_VARIANCE, work=work, legs=4
        )
        outrun = moved.effective_size < _SMALLEST_EFFECTIVE_SHARE * len(chains)
        return Reading(
            start.machine,
            "the machine changed faster than its chains could follow" if outrun else None,
            moved.resampled(self.rng),
            start.log_z + moved.log_ratio,
            math.hypot(start.log_z_error, moved.error),
        )

    def _afresh(self, machine: Flat, work: float) -> Reading:
        """Anneal from the base, and believe the highest ln Z that any evidence gives."""
        prepared = Prepared(machine, (self.ladder[0],), self.scorer.frame)
        with precision(np.float32):
            path = prepared.straight_path(np.float32)
            found = annealed_log_z(prepared, self.rng, self.scorer.rows, work, path=path)
        log_z = max(found.value, found.reverse or -math.inf, self._modes(machine).floor)
        return Reading(machine, None, None, log_z, found.error)


@compiled
def _mean_field(machine: Flat, states: Array, key: Array) -> scouts.MeanField:
    features = machine.visible.features(states.astype(machine.weights.dtype))
    return scouts.mean_field(machine, features, key, rounds=10)


def _typical(machine: Flat, samples: np.ndarray, log_z: float) -> float:
    """The mean log-likelihood of a machine's own samples."""
    return -float(_mean_free_energy(machine, samples)) - log_z


@compiled
def _mean_free_energy(machine: Flat, features: Array) -> Array:
    return machine.free_energy(features, machine.inputs(features)).mean()
