"""Ways to reach equilibrium, each with its own evidence, and the choice among them."""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import batching
from boltzfield.boundary import compiled, dot, random_key
from boltzfield.errors import InputError
from boltzfield.models.flat import Flat
from boltzfield.progress import progress
from boltzfield.sampling import annealing, exact, mixing, scouts, tempering
from boltzfield.sampling.gibbs import sweep_cost
from boltzfield.sampling.path import Path, Stage
from boltzfield.sampling.prepared import Prepared

METHODS = ("auto", "exact", "gibbs", "annealing", "tempering")

# What a method may spend on reaching equilibrium, in the units of `sweep_cost`: tens of seconds.
_WORK = 2**42
_PILOT_CHAINS, _COPIES = 128, 4
_LONGEST_GIBBS, _LONGEST_TEMPERING = 4096, 4096
_ANNEALED_COPIES, _DRIFT_CHAINS = 32, 2048
_POPULATION_FEATURES = 2**24


class Route(NamedTuple):
    """Visible states to start from, if any, and the Gibbs sweeps that are then left to make."""

    method: str
    start: np.ndarray | None
    sweeps: int
    mixed: bool | None = None
    r_hat: float | None = None
    autocorrelation_time: float | None = None


class Navigator:
    """Finds a route to `n` samples. `clamp` is None, one row of states, or `n`."""

    def __init__(
        self,
        prepared: Prepared,
        n: int,
        clamp: np.ndarray | None,
        dtype: Any,
        rng: np.random.Generator,
    ) -> None:
        self.prepared, self.n, self.dtype, self.rng = prepared, n, dtype, rng
        self.machine, self.cost = prepared.machine.astype(dtype), sweep_cost(prepared.machine)
        alike = clamp is not None and np.array_equal(clamp[1:], clamp[:-1], equal_nan=True)
        self.clamp = None if clamp is None else clamp[: 1 if alike else n].astype(dtype)
        self.one_law = self.clamp is None or len(self.clamp) == 1

    def route(self, method: str) -> Route:
        if method != "auto":
            return getattr(self, f"_by_{method}")()
        if self.clamp is None and exact.affordable(self.machine, exact.AFFORDABLE_TERMS / 8):
            return self._by_exact()
        if (route := self._by_gibbs()).mixed:
            return route
        if (route := self._by_annealing()).mixed or not self.one_law:
            return route
        last = self._by_tempering(only_if_mixed=True)
        return last if last.mixed else route

    def _by_exact(self) -> Route:
        if self.clamp is not None or not exact.possible(self.machine):
            raise InputError(
                'exact sampling needs a small discrete layer and no clamp; use method="auto"'
            )
        features = exact.ExactLaw(self.prepared.machine).draw(self.n, self.rng)
        return Route("exact", self._states(features), 0, mixed=True)

    def _by_gibbs(self) -> Route:
        """As many sweeps as chains from starts far apart need to agree."""
        laws = 1 if self.one_law else _PILOT_CHAINS // _COPIES
        stage = Stage(self.machine)
        if self.clamp is not None:
            stage = _end(self._path(self.rng.choice(self.clamp, laws), _PILOT_CHAINS // laws))
        visible = _wild_starts(self.machine, _PILOT_CHAINS, random_key(self.rng))
        probes = self._probes

        def record(stride: int) -> Array:
            nonlocal visible
            visible, records = _gibbs_records(stage, visible, probes, random_key(self.rng), stride)
            return records

        longest = min(_WORK / 16 / (_PILOT_CHAINS * self.cost), _LONGEST_GIBBS)
        found = mixing.watch(record, laws, longest)
        return Route("gibbs", None, found.window, found.mixed, *found[:2])

    def _by_tempering(self, only_if_mixed: bool = False) -> Route:
        if not self.one_law:
            raise InputError('tempering takes one clamp for all chains; use method="annealing"')
        rng, free = self.rng, self.clamp is None
        path = self.prepared.best_path(self.dtype, rng, None) if free else self._path(self.clamp, 1)
        path = jax.device_put(path)
        places = tempering.places_for(path, _PILOT_CHAINS, rng)
        rounds = _WORK / (_PILOT_CHAINS * len(places) * tempering.ROUND_COST * self.cost)
        draws = math.ceil(self.n / _PILOT_CHAINS)
        # A state needs a few rounds for each rung to come up the ladder.
        if only_if_mixed and rounds < len(places) * (8 + draws):
            return Route("tempering", None, 0, mixed=False)
        ladders = tempering.started(path, places, _PILOT_CHAINS, rng)
        probes = self._probes

        def top_after(count: int) -> np.ndarray:
            nonlocal ladders
            ladders = tempering.exchange(path, ladders, random_key(rng), count)
            report(count)
            return np.asarray(ladders.visible)[-1]

        def renewed() -> bool:
            return bool(np.asarray(ladders.renewed)[-1].mean() > 0.95)

        longest = min(rounds / 2, _LONGEST_TEMPERING)
        with progress("Tempering", None) as report:
            while not renewed() and ladders.rounds < longest:
                top_after(len(places))
            found = mixing.watch(
                lambda stride: [top_after(stride) @ probes for _ in range(mixing.RECORDS)],
                1,
                longest,
            )
            mixed = found.mixed and renewed()
            if mixed and free:
                tops = [top_after(math.ceil(found.autocorrelation_time)) for _ in range(8)]
                mixed = self._annealing_agrees(np.concatenate(tops), probes)
            if only_if_mixed and not mixed:
                return Route("tempering", None, 0, mixed=False)
            gap = math.ceil(min(2 * found.autocorrelation_time, longest))
            features = np.concatenate([top_after(gap) for _ in range(draws)])
        return Route("tempering", self._states(features[: self.n]), 0, mixed, *found[:2])

    def _by_annealing(self) -> Route:
        """Anneal more chains than are needed, and pick among them by their weights."""
        most = max(
            _POPULATION_FEATURES // (self.machine.visible.size + self.machine.hidden.size), 256
        )
        copies = int(np.clip(2 * self.n, 256, most)) if self.one_law else _ANNEALED_COPIES
        picks = copies // 2 if self.one_law else 1
        laws = 1 if self.one_law else min(self.n, max(most // copies // 8, 1))
        groups, schedule, states, sizes = math.ceil(self.n / (laws * picks)), None, [], []
        for group in range(groups):
            rows = np.arange(laws) + group * laws
            clamp = None if self.clamp is None else self.clamp.take(rows, 0, mode="clip")
            path = jax.device_put(self._path(clamp, copies))
            start = annealing.first_draws(path, laws * copies, random_key(self.rng))
            if schedule is None:
                population = annealing.follow_closely(
                    path, start, self.rng, variance=0.5, work=_WORK / groups, laws=laws
                )
            else:
                population = annealing.follow(path, start, schedule, self.rng, laws)
            schedule = population.schedule
            states.append(self._states(population.resampled(self.rng, picks)))
            sizes.append(population.effective_size / copies)
        start = np.concatenate(states)
        start = self.rng.permutation(start) if self.one_law else start
        mixed = bool(np.mean(sizes) > 0.25) and not self._missed_a_mode(path, population)
        mixed = mixed and not (self.one_law and self._drifts(population))
        # Copies of one chain part again over the last sweeps.
        sweeps = int(np.clip(_WORK / 16 / (self.n * self.cost), 10, 1000))
        return Route("annealing", start[: self.n], sweeps, mixed)

    def _annealing_agrees(self, samples: np.ndarray, probes: np.ndarray) -> bool:
        """Ladders that have all lost the same mode agree with each other, but not with this."""
        start = annealing.first_draws(self._free_path, 4 * _PILOT_CHAINS, random_key(self.rng))
        other = annealing.follow_closely(
            self._free_path, start, self.rng, variance=0.5, work=_WORK / 8
        )
        own, theirs = samples @ probes, other.resampled(self.rng) @ probes
        spread = np.maximum(own.std(0), theirs.std(0)) + 1e-5 * (1 + abs(own).mean(0))
        error = spread * math.sqrt(2 / len(own) + 1 / other.effective_size)
        return bool((abs(own.mean(0) - theirs.mean(0)) < 4 * error).all())

    def _drifts(self, population: annealing.Population) -> bool:
        """Plain sweeps leave true samples as they are, but fill up a mode that has too few."""
        count = min(len(population.log_weights), _DRIFT_CHAINS)
        start, probes = population.resampled(self.rng, count), self._probes
        sweeps = np.clip(_WORK / 8 / (count * self.cost), 1, 2 * len(start[0]))
        stage = Stage(self.machine) if self.clamp is None else _end(self._path(self.clamp, 1))
        stride, key = math.ceil(sweeps / mixing.RECORDS), random_key(self.rng)
        end = np.asarray(_gibbs_records(stage, start, probes, key, stride)[0])
        moves = (end - start) @ probes
        error = moves.std(0) * math.sqrt(1 / count + 1 / population.effective_size)
        return bool((abs(moves.mean(0)) > 4 * error).any())

    @functools.cached_property
    def _probes(self) -> np.ndarray:
        return mixing.probes(self.machine.weights, self.rng)

    def _missed_a_mode(self, path: Path, population: annealing.Population) -> bool:
        if self.clamp is not None:
            return False
        log_z = annealing.first_log_z(path) + population.log_ratio
        return bool(self._modes.floor > log_z + 3 * population.error + 0.1)

    @functools.cached_property
    def _modes(self) -> scouts.MeanField:
        base = self.prepared.base.astype(self.dtype)
        known = scouts.settled_starts(self.machine, base, _PILOT_CHAINS, random_key(self.rng))
        return scouts.mean_field(self.machine, known, random_key(self.rng))

    @functools.cached_property
    def _free_path(self) -> Path:
        return self.prepared.best_path(self.dtype, self.rng, self._modes)

    def _path(self, clamp: np.ndarray | None, copies: int) -> Path:
        if clamp is None:
            return self._free_path
        return _clamping(self.machine, self.prepared.base.astype(self.dtype), clamp, copies)

    def _states(self, features: np.ndarray) -> np.ndarray:
        return batching.map_rows(_states, self.machine, features, width=features.shape[1])


_wild_starts = compiled(scouts.wild_starts, static_argnums=1)
_clamping = compiled(Path.clamping, static_argnums=3)
_end = compiled(functools.partial(Path.at, t=1))


@compiled
def _states(machine: Flat, features: Array) -> Array:
    return machine.visible.states(features)


@compiled
def _gibbs_records(
    stage: Stage, visible: Array, probes: Array, key: Array, stride: int
) -> tuple[Array, Array]:
    def record(visible: Array, key: Array) -> tuple[Array, Array]:
        chains = stage.swept(visible, key, stride)
        energies = stage.free_energy(chains.visible, chains.inputs)
        return chains.visible, jnp.column_stack([dot(chains.visible, probes), energies])

    return jax.lax.scan(record, visible, jax.random.split(key, mixing.RECORDS))
