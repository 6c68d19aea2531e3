"""The loop over updates: run a stretch, look at the machine, and go on, go back or stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from boltzfield.boundary import random_key
from boltzfield.errors import InputError
from boltzfield.models.flat import Flat
from boltzfield.models.history import History
from boltzfield.progress import progress
from boltzfield.sampling.gibbs import sweep_cost
from boltzfield.training.dataset import Batch, RowOrder
from boltzfield.training.planning import Course
from boltzfield.training.update import Plan, State, run_updates, walkers_at
from boltzfield.training.watch import FinalCheck, Reading, Watch

# Updates run in compiled stretches of bounded size.
_STRETCH_UPDATES, _STRETCH_ELEMENTS = 50, 2**23
# Looks come often at first, while modes form, and then at this many even intervals.
_FIRST_INTERVAL, _LOOKS = 25, 20
_PATIENCE = 3
_MOST_SETBACKS, _MOST_SWEEP_FACTOR = 12, 8
_MOST_RUNGS = 10


class Outcome(NamedTuple):
    machine: Flat
    snapshots: list[Flat]  # the machines before it
    history: History
    events: tuple[str, ...]
    complaint: str | None


@dataclass
class Pace:
    """The rate is level, and then falls in a straight line to 0 at the `horizon`."""

    course: Course
    horizon: int
    cooling: float  # how many updates the fall takes
    setbacks: int = 0

    def rates(self, numbers: np.ndarray) -> np.ndarray:
        top, schedule = self.course.top_rate / 2**self.setbacks, self.course.schedule
        return top * (
            schedule(numbers)
            if schedule
            else np.minimum((self.horizon - numbers) / self.cooling, 1)
        )

    def interval(self, done: int, closely: bool) -> int:
        usual = max(self.course.updates // (_LOOKS if closely else _LOOKS // 2), 100)
        usual = max(min(done // 2, usual), _FIRST_INTERVAL) if closely else usual
        left = self.horizon - done
        return left if left < 1.5 * usual else usual

    def wind_down(self, done: int) -> None:
        """Bring the horizon closer, from the rate of the moment."""
        level = min((self.horizon - done) / self.cooling, 1)
        self.horizon = min(self.horizon, done + done // 2)
        self.cooling = (self.horizon - done) / level


class Loop:
    def __init__(
        self, plan: Plan, data: Batch, order: RowOrder, course: Course, watch: FinalCheck
    ) -> None:
        self.plan, self.data, self.order, self.course, self.watch = plan, data, order, course, watch
        self.pace = Pace(course, course.updates, course.updates / 2)
        self.watched = isinstance(watch, Watch)
        self.events: list[str] = []
        self.records: list[dict[str, float]] = []

    @property
    def sweeps(self) -> int:
        factor = min(2**self.pace.setbacks, _MOST_SWEEP_FACTOR) if self.watched else 1
        return self.course.sweeps * factor

    def run(self, state: State) -> Outcome:
        best = last = self.watch.read(jax.device_get(state.machine), None, 0)
        snapshots, best_place, done, stale, wound_down = [last.machine], 0, 0, 0, False
        with progress("Training", self.course.updates) as report:
            while done < self.pace.horizon and self.pace.setbacks <= _MOST_SETBACKS:
                count = self.pace.interval(done, closely=self.watch.tracks)
                moved = self._updates(self._refreshed(state, last.reservoir), done, count, report)
                work = count * self.sweeps * len(state.chains.hidden) * sweep_cost(last.machine)
                reading = moved and self.watch.read(jax.device_get(moved.machine), last, work)
                if not (moved and reading) or reading.trouble:
                    report(-count)
                    self._go_back(done, reading.trouble if reading else "the parameters overflowed")
                    continue
                state, last, done = moved, reading, done + count
                self._record(done, reading)
                snapshots.append(reading.machine)
                # Where chains lag, a poor score says nothing until it shows overfitting.
                stale += self.watch.tracks or reading.log_likelihood > best.log_likelihood
                if not reading.merit <= best.merit:
                    best, best_place, stale = reading, len(snapshots) - 1, 0
                if (
                    stale >= _PATIENCE
                    and 5 * done >= self.course.updates
                    and done < self.pace.horizon
                ):
                    if wound_down:
                        self.events.append(
                            f"update {done}: stopped, as the likelihood no longer rose"
                        )
                        break
                    self.events.append(
                        f"update {done}: the likelihood stalled, so training winds down"
                    )
                    self.pace.wind_down(done)
                    stale, wound_down = 0, True
        if not self.records:
            raise InputError(
                f"training failed at every learning rate tried ({self.events[-1]}); "
                "lower the rate, or look for extreme values in the data"
            )
        if best_place == 0:
            self.events.append(f"update {done}: no machine beat the first, which is returned")
        history = History(
            {name: np.array([record[name] for record in self.records]) for name in self.records[0]}
        )
        return Outcome(
            best.machine,
            snapshots[:best_place],
            history,
            tuple(self.events),
            self._complaint(best, done),
        )

    def _updates(
        self, state: State, done: int, count: int, report: Callable[[float], None]
    ) -> State | None:
        """The state `count` updates on, or None if it overflowed."""
        data, size, unrefreshed = self.data, self.course.batch_size, 0
        length = int(
            np.clip(_STRETCH_ELEMENTS // (size * data.states.shape[1]), 1, _STRETCH_UPDATES)
        )
        for first in range(done, done + count, length):
            own = min(length, done + count - first)
            rows = np.resize(self.order.take(own * size), (length, size))
            rates = self.pace.rates(np.minimum(first + np.arange(length), first + own - 1))
            batches = jax.tree.map(lambda array, rows=rows: array[rows], data)
            rates = rates.astype(state.machine.weights.dtype)
            state, chains = run_updates(self.plan, state, batches, rates, own, self.sweeps)
            report(own)
            if not all(np.isfinite(x).all() for x in jax.device_get(jax.tree.leaves(state[:3]))):
                return None
            for kept, moved in zip(data, chains, strict=True):
                if kept is not None and moved is not None:
                    kept[rows[:own]] = np.asarray(moved)[:own]
            unrefreshed += own
            if unrefreshed >= self.watch.refresh_interval and first + own < done + count:
                state, unrefreshed = self._refreshed(state, self.watch.draws(state.machine)), 0
        return state

    def _refreshed(self, state: State, reservoir: np.ndarray | None) -> State:
        """With new randomness, and with weighted chains drawn anew from the reservoir."""
        rng, old = self.watch.rng, state.chains.visible
        state = state._replace(key=random_key(rng))
        if self.plan.method != "weighted" or reservoir is None:
            return state
        rows = np.resize(rng.permutation(len(reservoir)), len(old))
        visible = reservoir[np.sort(rows)].astype(old.dtype)
        return state._replace(chains=walkers_at(state.machine, visible, random_key(rng)))

    def _go_back(self, done: int, trouble: str | None) -> None:
        self.pace.setbacks += 1
        self.events.append(
            f"update {done}: {trouble}; went back, with half the rate and {self.sweeps} sweeps"
        )

    def _record(self, done: int, reading: Reading) -> None:
        rate = self.pace.rates(np.array([done - 1]))[0]
        record = {"update": done, "learning_rate": rate, "sweeps": self.sweeps}
        if self.watched:
            shift = self.watch.scorer.frame.inverse().log_z_shift(reading.machine.visible)
            known = self.plan.conditional_share < 1
            record |= {
                "log_likelihood": reading.log_likelihood,
                "held_out": reading.held_out,
                "log_z": reading.log_z - shift if known else math.nan,
                "log_z_error": reading.log_z_error if known else math.nan,
            }
        self.records.append(record)

    def _complaint(self, best: Reading, done: int) -> str | None:
        if self.pace.setbacks > _MOST_SETBACKS:
            return (
                f"training gave up after {done} updates ({self.events[-1]}); this is its best model"
            )
        return None if self.watched else self.watch.complaint(best.machine)


def thinned(ladder: list[Flat]) -> list[Flat]:
    """Some of the machines, evenly spread from the first on, to keep a model's file small."""
    count = min(len(ladder), _MOST_RUNGS)
    return [ladder[place * len(ladder) // count] for place in range(count)]
