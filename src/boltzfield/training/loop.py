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
_STRETCH_UPDATES, _STRETCH_ELEMENTS = 100, 2**23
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
        self.done, self.stale, self.wound_down = 0, 0, False
        self.readings: list[Reading] = []
        self.best = 0  # its place among the readings
        self.events: list[str] = []
        self.records: list[dict[str, float]] = []

    @property
    def sweeps(self) -> int:
        factor = min(2**self.pace.setbacks, _MOST_SWEEP_FACTOR) if self.watched else 1
        return self.course.sweeps * factor

    def run(self, state: State) -> Outcome:
        self.readings.append(self.watch.read(jax.device_get(state.machine), None, 0))
        with progress("Training", self.course.updates) as report:
            while self.done < self.pace.horizon and self.pace.setbacks <= _MOST_SETBACKS:
                count, last = self.pace.interval(self.done, self.watch.tracks), self.readings[-1]
                moved = self._updates(self._refreshed(state, last.reservoir), count, report)
                work = count * self.sweeps * len(state.chains.hidden) * sweep_cost(last.machine)
                reading = moved and self.watch.read(jax.device_get(moved.machine), last, work)
                if moved and reading and not reading.trouble:
                    state, self.done = moved, self.done + count
                    self._accept(reading)
                else:
                    report(-count)
                    self.pace.setbacks += 1
                    trouble = reading.trouble if reading else "the parameters overflowed"
                    self._note(f"{trouble}; went back, with half the rate and {self.sweeps} sweeps")
        return self._outcome()

    def _accept(self, reading: Reading) -> None:
        self._record(reading)
        best, self.readings[-1] = (
            self.readings[self.best],
            self.readings[-1]._replace(reservoir=None),
        )
        self.readings.append(reading)
        # Where chains lag, a poor score says nothing until it shows overfitting.
        self.stale += self.watch.tracks or reading.log_likelihood > best.log_likelihood
        if not reading.merit <= best.merit:
            self.best, self.stale = len(self.readings) - 1, 0
        if self.stale < _PATIENCE or not self.course.updates / 5 <= self.done < self.pace.horizon:
            return
        if self.wound_down:
            self._note("stopped, as the likelihood no longer rose")
            self.pace.horizon = self.done
        else:
            self._note("the likelihood stalled, so training winds down")
            self.pace.wind_down(self.done)
            self.stale, self.wound_down = 0, True

    def _outcome(self) -> Outcome:
        if not self.records:
            raise InputError(
                f"training failed at every learning rate tried ({self.events[-1]}); "
                "lower the rate, or look for extreme values in the data"
            )
        *earlier, best = (reading.machine for reading in self.readings[: self.best + 1])
        complaint = None if self.watched else self.watch.complaint(best)
        if self.pace.setbacks > _MOST_SETBACKS:
            complaint = f"training gave up ({self.events[-1]}); this is its best model"
        if not earlier:
            self._note("no machine beat the first, which is returned")
        columns = {name: np.array([row[name] for row in self.records]) for name in self.records[0]}
        return Outcome(best, earlier, History(columns), tuple(self.events), complaint)

    def _updates(self, state: State, count: int, report: Callable[[float], None]) -> State | None:
        """The state `count` updates on, or None if it overflowed."""
        data, size, done, unrefreshed = self.data, self.course.batch_size, self.done, 0
        longest = min(max(self.watch.refresh_interval, _FIRST_INTERVAL), _STRETCH_UPDATES)
        length = int(np.clip(_STRETCH_ELEMENTS // (size * data.states.shape[1]), 1, longest))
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
            if unrefreshed + 1 >= self.watch.refresh_interval and first + own < done + count:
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

    def _note(self, event: str) -> None:
        self.events.append(f"update {self.done}: {event}")

    def _record(self, reading: Reading) -> None:
        rate = self.pace.rates(np.array([self.done - 1]))[0]
        record = {"update": self.done, "learning_rate": rate, "sweeps": self.sweeps}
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


def thinned(ladder: list[Flat]) -> list[Flat]:
    """Some of the machines, evenly spread from the first on, to keep a model's file small."""
    count = min(len(ladder), _MOST_RUNGS)
    return [ladder[place * len(ladder) // count] for place in range(count)]
