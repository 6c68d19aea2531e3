"""Parallel tempering over rungs of a path.

Even and odd pairs of rungs swap in turn, and rungs are placed to reject equally often (Syed,
Bouchard-Côté, Deligiannidis and Doucet, JRSS B 84:321). On a model's ladder, this is tempering
along the training trajectory (Béreux, Decelle, Furtlehner, Rosset and Seoane, arXiv:2405.15376).
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import compiled, random_key
from boltzfield.sampling import annealing
from boltzfield.sampling.annealing import Schedule
from boltzfield.sampling.path import Path

SWEEPS_PER_ROUND = 2
# A round also weighs two states on each rung.
ROUND_COST = SWEEPS_PER_ROUND + 4
_ADAPTATIONS, _ADAPTATION_ROUNDS = 2, 16


class Ladders(NamedTuple):
    """Independent ladders side by side. Arrays have the rungs on their first axis."""

    places: Array  # each rung's t
    visible: Array
    renewed: Array  # whether a state has been to the first rung, where it is drawn afresh
    rejections: Array  # summed over rounds, between each rung and the next
    rounds: Array


@compiled
def exchange(path: Path, ladders: Ladders, key: Array, rounds: Any) -> Ladders:
    rungs = jnp.arange(len(ladders.places))

    def one_round(_: Array, ladders: Ladders) -> Ladders:
        swap_key, sweep_key, fresh_key = jax.random.split(
            jax.random.fold_in(key, ladders.rounds), 3
        )
        partner = jnp.clip(rungs + 1 - 2 * ((rungs + ladders.rounds) % 2), 0, len(rungs) - 1)

        def cost_of_swap(rung: Array) -> Array:
            stage, visible = path.at(ladders.places[rung]), ladders.visible
            return stage.free_energy(visible[partner[rung]]) - stage.free_energy(visible[rung])

        costs = jax.lax.map(cost_of_swap, rungs)
        chance = jnp.exp(-jnp.maximum(costs + costs[partner], 0))
        swaps = jax.random.uniform(swap_key, chance.shape)[jnp.minimum(rungs, partner)] < chance

        def swapped_and_swept(rung: Array) -> Array:
            own, other = ladders.visible[rung], ladders.visible[partner[rung]]
            visible = jnp.where(swaps[rung, :, None], other, own)
            stage, own_key = path.at(ladders.places[rung]), jax.random.fold_in(sweep_key, rung)
            return stage.swept(visible, own_key, SWEEPS_PER_ROUND).visible

        return Ladders(
            ladders.places,
            jax.lax.map(swapped_and_swept, rungs)
            .at[0]
            .set(path.first_draws(swaps.shape[1], fresh_key)),
            jnp.where(swaps, ladders.renewed[partner], ladders.renewed).at[0].set(True),
            ladders.rejections + ((partner > rungs) * (1 - chance.mean(1)))[:-1],
            ladders.rounds + 1,
        )

    return jax.lax.fori_loop(0, rounds, one_round, ladders)


def places_for(path: Path, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rungs about one standard deviation of the free energy apart, so half of the swaps succeed."""
    edges = np.linspace(0, 1, 65)
    for _ in range(2):
        start = annealing.first_draws(path, count, random_key(rng))
        lengths = annealing.follow(path, start, Schedule(edges, 1), rng).spreads
        edges = annealing.evened(edges, lengths, len(lengths))
    rungs = max(math.ceil(lengths.sum()), 2)
    return np.interp(np.linspace(0, 1, rungs + 1), np.linspace(0, 1, len(edges)), edges)


def started(path: Path, places: np.ndarray, count: int, rng: np.random.Generator) -> Ladders:
    """Ladders filled by annealing, so that they start near equilibrium, and then adapted."""
    states = [annealing.first_draws(path, count, random_key(rng))]
    for rung in range(1, len(places)):
        leg = Schedule(places[rung - 1 : rung + 1], _ADAPTATION_ROUNDS)
        states.append(annealing.follow(path, states[-1], leg, rng).resampled(rng))

    def at(places: np.ndarray, visible: Array) -> Ladders:
        renewed, own = np.zeros((len(places), count), bool), places.astype(visible.dtype)
        return jax.device_put(Ladders(own, visible, renewed, 0 * own[1:], np.int32(0)))  # type: ignore[arg-type]

    ladders = at(places, jnp.stack([rng.permutation(np.asarray(rows)) for rows in states]))
    for _ in range(_ADAPTATIONS):
        ladders = exchange(path, ladders, random_key(rng), _ADAPTATION_ROUNDS)
        places = annealing.evened(places, np.asarray(ladders.rejections), len(places) - 1)
        ladders = at(places, ladders.visible)
    return ladders
