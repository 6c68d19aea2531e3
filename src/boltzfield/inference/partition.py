"""`log_partition`: ln Z, with the evidence for it."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import numpy as np
from jax import Array
from scipy.special import softmax

from boltzfield import boundary, checks, devices
from boltzfield.boundary import compiled, random_key
from boltzfield.errors import InputError
from boltzfield.models import Model, rows
from boltzfield.models.flat import Flat
from boltzfield.sampling import annealing, exact, scouts
from boltzfield.sampling.gibbs import clamp_features, clamped, sweep_cost
from boltzfield.sampling.path import Path, Stage
from boltzfield.sampling.prepared import Prepared

METHODS = ("auto", "exact", "ais")

# What one run of annealing may take at `effort=1`, in the units of `sweep_cost`: about a minute.
_WORK = 2**43
_FEWEST_CHAINS, _USUAL_CHAINS, _MOST_CHAINS = 32, 256, 1024
_CHAIN_WORK, _AMPLE_SWEEPS = 2**26, 2**13
_RELATIVE_VARIANCE = 0.5
_FEWEST_EFFECTIVE, _LARGEST_ERROR = 10, 1 / 3


@dataclass(frozen=True)
class Estimate:
    """A value in nats, and how far to trust it.

    Attributes:
        value: The exact value, or the forward estimate.
        error: Its standard error, widened by any disagreement of the reverse estimate.
        method: "exact" or "ais".
        reliable: Whether enough chains count, the two estimates agree, and no mode was missed.
        forward: From annealing up to the model. On average it puts ln Z too low.
        reverse: From annealing back down, which on average puts ln Z too high; the higher one
            of a run from the model's own chains and a run from data or from starts far apart.
        effective_samples: How many equally weighted chains the forward run is worth.
        per_row: For a likelihood, each row's own.
    """

    value: float
    error: float
    method: str
    reliable: bool
    forward: float | None = None
    reverse: float | None = None
    effective_samples: float | None = None
    per_row: np.ndarray | None = None

    def mapped(self, sign: int, shift: float) -> Self:
        """The estimate of shift + sign · value."""
        values = {name: getattr(self, name) for name in ("value", "forward", "reverse")}
        moved: Any = {name: float(shift + sign * x) for name, x in values.items() if x is not None}
        return replace(self, **moved)


def log_partition(
    rbm: Model, method: str = "auto", seed: Any = None, *, data: Any = None, effort: float = 1.0
) -> Estimate:
    """ln Z, over all the units of a two- or three-layer machine.

    Args:
        method: "exact" sums over the smaller discrete layer, or integrates a Gaussian machine.
            "ais" anneals forward and in reverse. "auto" is exact where that takes seconds.
        data: Rows of visible values, which guide the annealing and start a reverse run.
        effort: Scales the most work that annealing may do.
    """
    prepared = Prepared.of(rbm)
    if data is not None:
        data = prepared.frame.states(
            rows.visible_states("data", rows.given_rows("data", data, rbm), rbm)
        )
    found = estimate_log_z(prepared, method, devices.generator(seed), data, effort)
    return found.mapped(1, prepared.frame.log_z_shift(Flat.of(rbm.free()).visible))


def estimate_log_z(
    prepared: Prepared,
    method: str,
    rng: np.random.Generator,
    states: np.ndarray | None,
    effort: float,
) -> Estimate:
    """In the prepared frame. `states` are rows of data, if any, with NaN where unobserved."""
    checks.one_of("method", method, METHODS)
    effort = checks.positive_number("effort", effort)
    if method == "exact" and not exact.possible(prepared.machine):
        raise InputError(
            f"an exact ln Z needs a discrete layer of at most {exact.MOST_STATES:,} states, "
            'or Gaussian units only; use method="ais"'
        )
    if method == "exact" or (method == "auto" and exact.affordable(prepared.machine)):
        return Estimate(exact.ExactLaw(prepared.machine).log_z, 0.0, "exact", True)
    with boundary.precision(np.float32):
        return annealed_log_z(
            prepared, rng, states, _WORK * effort, _RELATIVE_VARIANCE / max(effort, 1)
        )


def annealed_log_z(
    prepared: Prepared,
    rng: np.random.Generator,
    states: np.ndarray | None,
    work: float,
    variance: float = _RELATIVE_VARIANCE,
    path: Path | None = None,
) -> Estimate:
    """By default, along the path that does best in a trial."""
    machine, base = prepared.machine.astype(np.float32), prepared.base.astype(np.float32)
    count = int(np.clip(_CHAIN_WORK // sweep_cost(machine), _USUAL_CHAINS, _MOST_CHAINS))
    # With little work to spend, long chains serve better than many.
    while count > _FEWEST_CHAINS and count * sweep_cost(machine) * _AMPLE_SWEEPS > work:
        count //= 2
    others = scouts.settled_starts(machine, base, count, random_key(rng))
    if states is not None:
        chosen = states[rng.integers(len(states), size=count)].astype(np.float32)
        others = _from_data(machine, chosen, others, random_key(rng))
    modes = scouts.mean_field(machine, others, random_key(rng))
    if states is None:
        others = _heavy(np.asarray(others), np.asarray(modes.bounds[:count], float), machine, rng)
    path = jax.device_put(path or prepared.best_path(np.float32, rng, modes))

    start = annealing.first_draws(path, count, random_key(rng))
    forward = annealing.follow_closely(path, start, rng, variance=variance, work=work)
    own = _settled(path, forward.resampled(rng, count // 2), random_key(rng))
    back = forward.schedule.reversed()
    reverses = [annealing.follow(path, x, back, rng) for x in (own, others[: count // 2])]
    reverse = min(reverses, key=lambda run: run.log_ratio)

    first = float(annealing.first_log_z(path))
    value, gap = first + forward.log_ratio, -reverse.log_ratio - forward.log_ratio
    noise = math.hypot(forward.error, reverse.error)
    error = math.sqrt(forward.error**2 + max(gap**2 - noise**2, 0) / 4)
    # float32 rounds each free energy, however many chains there are.
    error = math.hypot(error, 1e-6 * (abs(first) + abs(value)))
    floor = modes.floor
    reliable = (
        forward.effective_size >= _FEWEST_EFFECTIVE
        and error <= _LARGEST_ERROR
        and abs(gap) <= min(3 * noise + 0.2, 1)
        and floor <= value + 3 * error
    )
    error = max(error, floor - value)
    return Estimate(value, error, "ais", reliable, value, value + gap, forward.effective_size)


def _heavy(starts: np.ndarray, bounds: np.ndarray, machine: Flat, rng: np.random.Generator) -> Any:
    """Starts picked by the weight of their modes. One in a mere trap would raise a false alarm."""
    # Mean field is a rougher guide in larger machines.
    roughness = 1 + 0.02 * min(machine.visible.sites, machine.hidden.sites)
    return rng.choice(starts, len(starts), p=softmax(bounds / roughness))


@compiled
def _settled(path: Path, visible: Array, key: Array) -> Array:
    return path.at(1).swept(visible, key, scouts.SETTLING_SWEEPS).visible


@compiled
def _from_data(machine: Flat, states: Array, filling: Array, key: Array) -> Array:
    """Chains that left the data's rows a while ago."""
    start = clamped(filling, clamp_features(machine, states))
    return Stage(machine).swept(start, key, scouts.SETTLING_SWEEPS).visible
