"""One update of a training, as a pure function."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from boltzfield import devices
from boltzfield.boundary import Values, compiled
from boltzfield.models.flat import Flat
from boltzfield.sampling.annealing import systematic
from boltzfield.sampling.gibbs import advance, start_chains
from boltzfield.sampling.leaps import leaped
from boltzfield.training.confine import confined
from boltzfield.training.coordinates import Coordinates, displaced, hidden_moments, pulled_back
from boltzfield.training.fixed import Fixed
from boltzfield.training.objective import Objective, Penalty, Phase

# How fast the hidden units' running moments follow the batches.
_MOMENT_RATE = 0.05
# A row's own chain waits an epoch between its turns, so it has more to catch up on.
_FEWEST_CLAMPED_SWEEPS = 3


# About the noise of a batch's gradient. Without it, a unit that is rarely on takes full steps on
# next to no evidence, and modes grow where no chain is.
_GRADIENT_FLOOR = 0.01


@functools.cache
def default_optimizer(momentum: bool, joint_share: float) -> Callable[[Any], Any]:
    """Adam. Chains that lag behind the machine would make it swing, so they get no momentum."""
    # Only the joint likelihood's part of the gradient rests on free chains.
    floor = _GRADIENT_FLOOR * max(joint_share, 0.01)
    if momentum:
        return lambda rate: optax.adam(rate, b1=0.9, b2=0.99, eps=floor)
    return lambda rate: optax.rmsprop(rate, 0.99, floor, eps_in_sqrt=False, bias_correction=True)


class Batch(NamedTuple):
    """Rows of visible states. Each row keeps its own persistent chains, where it needs any."""

    states: Values  # where a site is unobserved, its latest draw
    unobserved: Values | None
    guesses: Values | None  # the latest draw with only the observed inputs clamped

    @property
    def chains(self) -> "Batch":
        """What training changes."""
        return Batch(None if self.unobserved is None else self.states, None, self.guesses)


class Plan(NamedTuple):
    """All that the compiled update depends on, besides shapes."""

    objective: Objective
    conditional_share: float
    method: str  # of the free phase: "cd", "pcd", "weighted" or "exact"
    complete_parts: int  # leading visible parts that every row observes
    open_share: float  # of a batch: room for its rows with gaps
    guesses: bool  # whether each row keeps a chain over its outputs
    sums: bool  # whether ln Z is summed exactly now and then, which finds every new mode
    fixed: Fixed
    optimizer: Callable[[Any], Any]

    @property
    def tracks(self) -> bool:
        """Whether every machine on the way is in equilibrium."""
        return self.method in ("exact", "weighted")


class Walkers(NamedTuple):
    """The persistent chains. Plain PCD needs only `hidden`."""

    hidden: Array
    visible: Array
    energies: Array  # F(visible) when they were drawn
    log_weights: Array


class State(NamedTuple):
    machine: Flat
    optimizer: Any
    coordinates: Coordinates
    chains: Walkers


def update(
    plan: Plan, penalty: Penalty, state: State, batch: Batch, key: Array, rate: Array, sweeps: Array
) -> tuple[State, Batch]:
    """The next state, and the batch with its rows' own chains moved on."""
    machine, share = state.machine, plan.conditional_share
    data_key, free_key, output_key = jax.random.split(key, 3)

    features = devices.spread(machine.visible.features(batch.states.astype(machine.weights.dtype)))
    if batch.unobserved is None:
        data = Phase(features, machine.inputs(features), 1.0)
    else:
        data = _completed(plan, machine, features, batch.unobserved, data_key, sweeps)
        batch = batch._replace(
            states=machine.visible.states(data.features).astype(batch.states.dtype)
        )
    phases, chains = [data], state.chains

    if share < 1 and plan.method != "exact":
        phase, chains = _free_phase(plan, machine, chains, data, free_key, sweeps)
        phases.append(phase._replace(factor=(share - 1) * phase.factor))
    if share and not plan.objective.enumerated_share:
        phase, batch = _given_inputs(plan, machine, data.features, batch, output_key, sweeps)
        phases.append(phase._replace(factor=-share))

    moments = hidden_moments(machine.hidden, data.inputs)
    running = optax.incremental_update(moments, state.coordinates.hidden, _MOMENT_RATE)
    coordinates = state.coordinates._replace(hidden=running)
    gradient = pulled_back(
        machine, plan.objective.gradient(machine, phases, penalty), coordinates, plan.fixed
    )
    # An optimiser that decays its parameters gets the weights alone to decay.
    decayed = jax.tree.map(jnp.zeros_like, machine)._replace(weights=machine.weights)
    step, optimizer = plan.optimizer(rate).update(gradient, state.optimizer, decayed)
    # The step has three uses, and XLA would work out parts of it for each.
    moved = displaced(machine, jax.lax.optimization_barrier(step), coordinates, plan.fixed)
    moved = confined(moved, machine, weights_move=not any(plan.fixed.weights))
    return State(moved, optimizer, coordinates, chains), batch


@functools.partial(compiled, static_argnums=0)
def run_updates(
    plan: Plan,
    penalty: Penalty,
    state: State,
    batches: Batch,
    key: Array,
    rates: Array,
    count: int,
    sweeps: int,
) -> tuple[State, Batch, Array]:
    """`count` updates, from the first of `batches` and `rates`.

    Also the rows' own chains, and whether all is still finite.
    """

    def one(index: Array, carried: tuple[State, Batch]) -> tuple[State, Batch]:
        state, moved = carried
        batch, own_key = jax.tree.map(lambda x: x[index], batches), jax.random.fold_in(key, index)
        state, batch = update(
            plan, penalty, state, batch, own_key, rates[index], jnp.asarray(sweeps)
        )
        moved = jax.tree.map(lambda stack, x: stack.at[index].set(x), moved, batch.chains)
        return devices.gathered((state, moved))

    state, chains = jax.lax.fori_loop(0, count, one, (state, batches.chains))
    finite = jnp.stack([jnp.isfinite(x).all() for x in jax.tree.leaves(state[:3])]).all()
    return devices.gathered((state, chains, finite))


@compiled
def walkers_at(machine: Flat, visible: Array, key: Array) -> Walkers:
    chains = start_chains(machine, visible, key)
    energies = machine.free_energy(visible, chains.inputs)
    return Walkers(chains.hidden, visible, energies, jnp.zeros_like(energies))


def _free_phase(
    plan: Plan, machine: Flat, walkers: Walkers, data: Phase, key: Array, sweeps: Array
) -> tuple[Phase, Walkers]:
    method, (start_key, pick_key, leap_key, key) = plan.method, jax.random.split(key, 4)
    if method != "weighted":
        start = walkers.hidden if method == "pcd" else machine.hidden.draw(start_key, data.inputs)
        chains = advance(machine, start, key, sweeps)
        walkers = walkers._replace(hidden=chains.hidden) if method == "pcd" else walkers
        return Phase(chains.visible, chains.inputs, 1.0), walkers

    # The updates are the steps of an annealing. Its weights move mass between modes at once,
    # where the chains themselves would never cross (Carbone et al., arXiv:2305.19414).
    inputs, count = machine.inputs(walkers.visible), len(walkers.visible)
    gains = walkers.energies - machine.free_energy(walkers.visible, inputs)
    log_weights = jax.nn.log_softmax(walkers.log_weights + gains)
    # The gradient comes from before the sweeps. Otherwise each step would single out the very
    # states that it is then weighed at, and the weights would drift.
    phase = Phase(walkers.visible, inputs, count * jnp.exp(log_weights))
    uneven = count * jnp.exp(2 * log_weights).sum() > 2
    picks = systematic(jnp.exp(log_weights), count, jax.random.uniform(pick_key))
    start = machine.hidden.draw(start_key, inputs[jnp.where(uneven, picks, jnp.arange(count))])
    start = start if plan.sums else leaped(machine, start, leap_key)
    log_weights = jnp.where(uneven, 0, log_weights)
    chains = advance(machine, start, key, sweeps)
    energies = machine.free_energy(chains.visible, chains.inputs)
    return phase, Walkers(walkers.hidden, chains.visible, energies, log_weights)


def _completed(
    plan: Plan, machine: Flat, features: Array, gaps: Array, key: Array, sweeps: Array
) -> Phase:
    """The data with its gaps drawn anew. A row that finds no room keeps its last draw."""
    if plan.open_share == 1:
        return _redrawn(plan.complete_parts, machine, features, gaps, key, sweeps)
    rows = jnp.argsort(~gaps.any(axis=1))[: math.ceil(plan.open_share * len(gaps))]
    drawn = _redrawn(plan.complete_parts, machine, features[rows], gaps[rows], key, sweeps)
    features = features.at[rows].set(drawn.features)
    return Phase(features, machine.inputs(features), 1.0)


def _given_inputs(
    plan: Plan, machine: Flat, features: Array, batch: Batch, key: Array, sweeps: Array
) -> tuple[Phase, Batch]:
    """The phase in which only the observed inputs are clamped."""
    inputs = machine.divided(plan.objective.input_parts)[0].visible
    is_output = jnp.arange(machine.visible.sites) >= inputs.sites
    free = is_output[None] if batch.unobserved is None else is_output | batch.unobserved
    if batch.guesses is not None:
        features = machine.visible.features(batch.guesses.astype(features.dtype))
    complete = min(plan.complete_parts, plan.objective.input_parts)
    phase = _redrawn(complete, machine, features, free, key, sweeps)
    if batch.guesses is not None:
        guesses = machine.visible.states(phase.features).astype(batch.guesses.dtype)
        batch = batch._replace(guesses=guesses)
    return phase, batch


def _redrawn(
    complete_parts: int, machine: Flat, features: Array, free: Array, key: Array, sweeps: Array
) -> Phase:
    """The rows after some sweeps over their `free` sites, none of which is in a complete part."""
    head, tail = machine.divided(complete_parts)
    kept, others = jnp.split(features, [head.visible.size], axis=1)
    offsets = head.inputs(kept) if complete_parts else None
    clamp = jnp.where(free[:, head.visible.sites + tail.visible.site_of_feature], jnp.nan, others)
    start_key, key = jax.random.split(key)
    start = start_chains(tail, others, start_key, offsets).hidden
    chains = advance(tail, start, key, jnp.maximum(sweeps, _FEWEST_CLAMPED_SWEEPS), clamp, offsets)
    return Phase(jnp.concatenate([kept, chains.visible], axis=1), chains.inputs, 1.0)
