"""The default of each setting, from the sizes of the data and the machine alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from boltzfield import checks
from boltzfield.models import enumeration
from boltzfield.sampling import exact
from boltzfield.sampling.gibbs import sweep_cost
from boltzfield.training.objective import Objective, Penalty
from boltzfield.training.problem import Problem
from boltzfield.training.settings import Settings
from boltzfield.training.update import Plan, default_optimizer

_MOST_ENUMERATED_OUTPUTS = 64
_MOST_GRADIENT_TERMS, _MOST_EXACT_TERMS = 2**19, 2**26
# Weights keep chains in equilibrium only if there are enough chains for the machine's size.
_COSTLIEST_WEIGHTED_SWEEP = 2**18
_WEIGHTED_WORK = 2**27
_USUAL_GAIN, _ROAMING_GAIN = 0.3, 2.0
# Chains matter little where the conditional likelihood has this share.
_LEADING_SHARE = 0.9
_PRIOR_PRECISION = 2
_ROWS_PER_UNIT, _FEWEST_TO_ROAM = 100, 2000
_FEWEST_ROWS_TO_SPLIT, _MOST_HELD_OUT = 500, 2000
# Where rows need chains of their own to be scored, fewer must do.
SAMPLED_ROWS = 256
BRIEF_UPDATES = 10


class Course(NamedTuple):
    """One stage of a training."""

    name: str
    plan: Plan
    penalty: Penalty
    watched: bool
    updates: int
    batch_size: int
    chains: int
    sweeps: int
    top_rate: float
    schedule: Callable[[np.ndarray], np.ndarray] | None  # the user's own, of the updates' numbers
    lingers: bool  # at low rates, where lagging chains catch up
    start: int = 0  # the updates of the stages before it

    @property
    def brief(self) -> bool:
        """As one step of learning from a stream is, where any fixed cost would dominate."""
        return self.updates <= BRIEF_UPDATES

    @property
    def checked(self) -> bool:
        """Whether a look for a collapse must make up for the watch. A rough stage has a sequel."""
        return not self.watched and self.name != "rough"


class Wishes(NamedTuple):
    """What the user asked for, or None."""

    updates: Any
    batch_size: Any
    sweeps: Any
    rate: Any


def plan(problem: Problem, settings: Settings, method: str, supervised: bool) -> Plan:
    inputs, outputs = problem.sides[0].layer, problem.sides[-1].layer
    parts = problem.base.split(problem.gaps, "state_shape")
    complete = [*(gaps.any() for _, gaps in parts), True].index(True)
    share = settings.conditional_share(inputs.sites, outputs.sites) if supervised else 0.0
    enumerable = outputs.state_count <= _MOST_ENUMERATED_OUTPUTS and complete >= len(inputs.parts)
    if method == "auto":
        if settings.exact and enumeration.terms(problem.first) <= _MOST_GRADIENT_TERMS:
            method = "exact"
        else:
            cheap = sweep_cost(problem.first) <= _COSTLIEST_WEIGHTED_SWEEP
            method = "weighted" if cheap else "pcd"
    objective = Objective(
        len(inputs.parts),
        enumerated_share=share if enumerable else 0.0,
        exact_share=1 - share if method == "exact" else 0.0,
    )
    optimizer = settings.optimizer or default_optimizer(method not in ("pcd", "cd"), 1 - share)
    guesses = bool(method != "cd" and share and not enumerable)
    room = next(x for x in (1 / 8, 1 / 4, 1 / 2, 1) if x >= min(2 * problem.incomplete_share, 1))
    sums = settings.exact and exact.affordable(problem.first, _MOST_EXACT_TERMS)
    return Plan(objective, share, method, complete, room, guesses, sums, problem.fixed, optimizer)


def _penalty(problem: Problem, plan: Plan, settings: Settings, watched: bool) -> Penalty:
    l2 = settings.l2
    if watched and l2 is None and not (settings.l1 or settings.squared_l1):
        l2 = _prior(problem, plan, settings)
    strengths = settings.l1, l2, settings.squared_l1
    return Penalty(*(float(strength) if strength else None for strength in strengths))


def _prior(problem: Problem, plan: Plan, settings: Settings) -> float:
    """The L2 penalty for rows too few to hold any out, or for chains that large weights would trap.

    Weighted rows may stand for any number of others.
    """
    rows = len(problem.weights)
    lagging = plan.method == "pcd" and plan.conditional_share < _LEADING_SHARE
    needed = lagging or (rows < _FEWEST_ROWS_TO_SPLIT and not settings.held_out)
    equal = problem.weights.min() == problem.weights.max()
    return _PRIOR_PRECISION / rows if needed and equal else 0.0


def course(
    problem: Problem, plan: Plan, settings: Settings, watched: bool, wishes: Wishes
) -> Course:
    (updates, batch_size, sweeps, rate), rows = wishes, len(problem.weights)
    generative = watched and plan.conditional_share < _LEADING_SHARE
    if batch_size is None:
        batch_size = 250 if plan.tracks else 100
    chains = batch_size = checks.whole_number("batch_size", batch_size)
    if plan.method == "weighted":
        chains = int(np.clip(_WEIGHTED_WORK // sweep_cost(problem.first), 500, 1000))
        # In whole batches, so that folds of the same data share their compiled code.
        chains = min(chains, max(round(rows / batch_size), 1) * batch_size)
    if updates is None:
        most = 12_000 if plan.tracks else 100_000
        fewest = 10_000 if generative and plan.method == "weighted" and _ample(problem) else 4000
        updates = int(np.clip((150 if generative else 30) * rows / batch_size, fewest, most))
    lingers = generative and plan.method == "pcd" and sweeps is None
    if sweeps is None:
        sweeps = 10 if lingers else 3
    rate = _rate(problem, _USUAL_GAIN) if rate is None else rate
    return Course(
        "usual",
        plan,
        _penalty(problem, plan, settings, watched),
        watched,
        checks.whole_number("updates", updates),
        batch_size,
        settings.chains or chains,
        checks.whole_number("sweeps", sweeps),
        1.0 if callable(rate) else checks.positive_number("learning_rate", rate),
        (lambda numbers: np.asarray(jax.vmap(rate)(numbers))) if callable(rate) else None,
        lingers,
    )


def roaming(
    problem: Problem, usual: Course, settings: Settings, wishes: Wishes
) -> tuple[Course, Course] | None:
    """A rough and a careful stage for the usual one, where the machine is small for its data."""
    machine, rows = problem.first, len(problem.weights)
    discrete = machine.visible.discrete and machine.hidden.discrete
    suits = usual.plan.method == "weighted" and not usual.plan.conditional_share and discrete
    steered = any(x is not None for x in (wishes.sweeps, wishes.rate, settings.optimizer))
    total = wishes.updates or int(np.clip(rows, 25_000, 60_000))
    if steered or not suits or not _ample(problem) or total < _FEWEST_TO_ROAM:
        return None
    settling = int(np.clip(total / 6, 500, 4000))
    rough = usual._replace(
        name="rough",
        plan=usual.plan._replace(method="pcd", optimizer=default_optimizer(False, 1.0)),
        watched=False,
        updates=total - settling,
        batch_size=(size := wishes.batch_size or 100),
        chains=size,
        sweeps=10,
        top_rate=_rate(problem, _ROAMING_GAIN),
    )
    return rough, usual._replace(name="careful", updates=settling, start=rough.updates)


def _ample(problem: Problem) -> bool:
    """Whether there are too many rows to learn by heart. Nothing stops a rough stage early."""
    return len(problem.weights) >= _ROWS_PER_UNIT * problem.first.hidden.size


def _rate(problem: Problem, gain: float) -> float:
    """A random matrix of steps this large has `gain` as its largest singular value."""
    return gain / (problem.first.visible.sites**0.5 + problem.first.hidden.sites**0.5)


def held_out_rows(
    problem: Problem, plan: Plan, share: float | None, rng: np.random.Generator
) -> np.ndarray:
    """Few rows, or a few heavy ones, are worth more for learning than for judging."""
    weights = problem.weights
    if share is None:
        most = SAMPLED_ROWS if plan.guesses or problem.gaps.any() else _MOST_HELD_OUT
        effective = weights.sum() ** 2 / np.einsum("r,r", weights, weights)
        share = min(0.1, most / len(weights)) if effective >= _FEWEST_ROWS_TO_SPLIT else 0
    rows = np.sort(rng.choice(len(weights), round(share * len(weights)), replace=False))
    # Whatever is set aside must have some weight, and leave some.
    return rows if 0 < weights[rows].sum() < weights.sum() * (1 - 1e-9) else rows[:0]
