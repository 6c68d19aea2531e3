"""The default of each setting, from the sizes of the data and the machine alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from boltzfield import checks
from boltzfield.models import enumeration
from boltzfield.sampling.gibbs import sweep_cost
from boltzfield.training.objective import Objective, Penalty
from boltzfield.training.problem import Problem
from boltzfield.training.scores import SAMPLED_ROWS
from boltzfield.training.settings import Settings
from boltzfield.training.update import Plan, adam

_MOST_ENUMERATED_OUTPUTS = 64
_MOST_GRADIENT_TERMS = 2**19
# Weights keep chains in equilibrium only if there are enough chains for the machine's size.
_COSTLIEST_WEIGHTED_SWEEP = 2**18
_WEIGHTED_WORK = 2**27
_FEWEST_ROWS_TO_SPLIT, _MOST_HELD_OUT = 500, 2000


class Course(NamedTuple):
    updates: int
    batch_size: int
    sweeps: int
    top_rate: float
    schedule: Callable[[np.ndarray], np.ndarray] | None  # the user's own, of the updates' numbers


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
        Penalty(settings.l1, settings.l2, settings.squared_l1 or 0.0),
        len(inputs.parts),
        enumerated_share=share if enumerable else 0.0,
        exact_share=1 - share if method == "exact" else 0.0,
    )
    guesses = bool(method != "cd" and share and not enumerable)
    return Plan(
        objective, share, method, complete, guesses, problem.fixed, settings.optimizer or adam
    )


def course(
    problem: Problem, plan: Plan, method: str, updates: Any, batch_size: Any, sweeps: Any, rate: Any
) -> Course:
    machine, rows = problem.first, len(problem.weights)
    # Chains matter little where the conditional likelihood leads.
    generative = method == "auto" and plan.conditional_share < 0.9
    if batch_size is None:
        batch_size = 250 if plan.method in ("exact", "weighted") else 100
    batch_size = checks.whole_number("batch_size", batch_size)
    if updates is None:
        most = 60_000 if plan.method in ("pcd", "cd") else 12_000
        updates = int(np.clip((100 if generative else 30) * rows / batch_size, 4000, most))
    if sweeps is None:
        sweeps = 10 if generative and plan.method == "pcd" else 3
    if rate is None:
        rate = 0.2 / (machine.visible.sites**0.5 + machine.hidden.sites**0.5)
    return Course(
        checks.whole_number("updates", updates),
        batch_size,
        checks.whole_number("sweeps", sweeps),
        1.0 if callable(rate) else checks.positive_number("learning_rate", rate),
        (lambda numbers: np.asarray(jax.vmap(rate)(numbers))) if callable(rate) else None,
    )


def chains(problem: Problem, plan: Plan, course: Course) -> int:
    if plan.method != "weighted":
        return course.batch_size
    return int(np.clip(_WEIGHTED_WORK // sweep_cost(problem.first), 500, 1000))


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
