"""The loop over updates: run a stretch, look at the machine, and go on, go back or stop."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np

from boltzfield.boundary import random_key
from boltzfield.errors import InputError
from boltzfield.models.flat import Flat
from boltzfield.models.history import History
from boltzfield.progress import progress
from boltzfield.sampling.gibbs import sweep_cost
from boltzfield.storage.checkpoint import Checkpoints
from boltzfield.training.feed import Feed
from boltzfield.training.pace import FIRST_INTERVAL, Pace
from boltzfield.training.planning import BRIEF_UPDATES, Course
from boltzfield.training.update import State, run_updates, walkers_at
from boltzfield.training.watch import FinalCheck, Reading

# Updates run in compiled stretches of bounded size.
_STRETCH_UPDATES, _STRETCH_ELEMENTS = 100, 2**23
_PATIENCE = 3
_MOST_SETBACKS, _MOST_SWEEP_FACTOR = 12, 4
_LOOKS_TO_GO_BACK_TO = 4
_MOST_RUNGS = 10
# Shares of the gain. They crowd towards the end, where rare modes form.
_MILESTONES = 1 - np.linspace(1, 0, _MOST_RUNGS + 1)[1:-1] ** 2


class Look(NamedTuple):
    """A sound machine on the way. The last few keep all that it takes to go on from them."""

    update: int
    learning_rate: float
    sweeps: int
    reading: Reading
    state: State | None
    failures: int = 0  # of the updates after it


class Outcome(NamedTuple):
    machine: Flat
    snapshots: list[Flat]  # some machines before it
    history: History
    events: tuple[str, ...]
    complaint: str | None


class Loop:
    def __init__(self, course: Course, feed: Feed, watch: FinalCheck, state: State) -> None:
        self.course, self.feed, self.watch, self.state = course, feed, watch, state
        self.plan, self.watched = course.plan, course.watched
        self.pace = Pace(course, course.updates, course.updates / (1.5 if course.lingers else 2))
        self.looks: list[Look] = []
        self.events: list[str] = []
        self.ahead = self.unrefreshed = 0  # updates since the last look, and since the last draws

    @property
    def done(self) -> int:
        return self.looks[-1].update

    @property
    def sweeps(self) -> int:
        factor = min(2 ** (self.pace.setbacks // 2), _MOST_SWEEP_FACTOR) if self.watched else 1
        return self.course.sweeps * factor

    @property
    def best(self) -> int:
        """The place of the best look. Noisy scores of the training rows cannot beat the last."""
        merits = [look.reading.merit for look in self.looks]
        precise = self.plan.tracks and self.watch.scorer.scores_every_row
        judged = precise or not math.isnan(self.looks[0].reading.held_out)
        return int(np.argmax(merits)) if self.watched and judged else len(merits) - 1

    def first_reading(self) -> Reading:
        if not self.looks:
            first = self.watch.read(jax.device_get(self.state.machine), None, 0)
            self.looks.append(Look(0, math.nan, self.sweeps, first, self.state))
        return self.looks[0].reading

    def run(self, checkpoints: Checkpoints) -> Outcome:
        if (position := checkpoints.position) and position["stage"] == self.course.name:
            self._restore(position)
        self.first_reading()
        with checkpoints, progress("Training", self.course.updates) as report:
            shown = 0
            while self.done < self.pace.horizon and self.pace.setbacks <= _MOST_SETBACKS:
                checkpoints.offer(self._position())
                report(self.done + self.ahead - shown)
                shown = self.done + self.ahead
                left = self.pace.interval(self.done) - self.ahead
                self._stretch(left) if left else self._look()
            checkpoints.offer(self._position())
        return self._outcome()

    def _stretch(self, most: int) -> None:
        if not self.ahead:
            self._refresh(self.looks[-1].reading.reservoir)
        elif self.unrefreshed + 1 >= self.watch.refresh_interval:
            self._refresh(self.watch.draws(self.state.machine))
        size = self.course.batch_size
        longest = min(max(self.watch.refresh_interval, FIRST_INTERVAL), _STRETCH_UPDATES)
        longest = BRIEF_UPDATES if self.course.brief else longest
        room = int(np.clip(_STRETCH_ELEMENTS // (size * self.feed.sites), 1, longest))
        count, dtype = min(room, most), self.state.machine.weights.dtype
        rates = self.pace.rates(self.done + self.ahead + np.arange(room).clip(max=count - 1))
        batches, key = self.feed.take(count, size, room), random_key(self.watch.rng)
        self.state, chains, finite = run_updates(
            self.plan,
            self.course.penalty,
            self.state,
            batches,
            key,
            rates.astype(dtype),
            count,
            self.sweeps,
        )
        if not finite:
            self._go_back("the parameters overflowed")
            return
        self.feed.keep(chains)
        self.ahead, self.unrefreshed = self.ahead + count, self.unrefreshed + count

    def _refresh(self, reservoir: np.ndarray | None) -> None:
        """Draw weighted chains anew from equilibrium samples."""
        self.unrefreshed, rng, old = 0, self.watch.rng, self.state.chains.visible
        if self.plan.method == "weighted" and reservoir is not None:
            rows = np.resize(rng.permutation(len(reservoir)), len(old))
            visible = reservoir[np.sort(rows)].astype(old.dtype)
            self.state = self.state._replace(
                chains=walkers_at(self.state.machine, visible, random_key(rng))
            )

    def _look(self) -> None:
        machine, update = jax.device_get(self.state.machine), self.done + self.ahead
        work = self.ahead * self.sweeps * len(self.state.chains.hidden) * sweep_cost(machine)
        reading = self.watch.read(machine, self.looks[-1].reading, work)
        if reading.trouble:
            self._go_back(reading.trouble)
            return
        rate = float(self.pace.rates(np.array([update - 1]))[0])
        self.looks.append(Look(update, rate, self.sweeps, reading, self.state))
        self.ahead = 0
        if len(self.looks) > _LOOKS_TO_GO_BACK_TO:
            old = self.looks[place := -1 - _LOOKS_TO_GO_BACK_TO]
            self.looks[place] = old._replace(
                state=None, reading=old.reading._replace(reservoir=None)
            )
        if self.course.updates / 5 <= update < self.pace.horizon and self._stalled():
            if self.pace.wound_down_at is None:
                self._note("the likelihood stalled, so training winds down")
                self.pace.wind_down(update)
            else:
                self._note("stopped, as the likelihood no longer rose")
                self.pace.horizon = update

    def _stalled(self) -> bool:
        """Only held-out rows can tell. Where chains lag, they say nothing but of overfitting."""
        best = self.looks[self.best]
        since = max(best.update, self.pace.wound_down_at or 0)
        later = [look.reading for look in self.looks if look.update > since]
        stale = sum(
            self.plan.tracks or x.log_likelihood > best.reading.log_likelihood for x in later
        )
        return stale >= _PATIENCE and not math.isnan(best.reading.held_out)

    def _go_back(self, trouble: str) -> None:
        self._note(trouble)
        self.pace.setbacks += 1
        # Where a gentler pace fails too, the harm was done before the last look.
        if self.looks[-1].failures and len(self.looks) > 1 and self.looks[-2].state:
            self.looks.pop()
        else:
            self.looks[-1] = self.looks[-1]._replace(failures=1)
        self.state, self.ahead = self.looks[-1].state or self.state, 0
        self.events[-1] += (
            f"; went back to update {self.course.start + self.done}, "
            f"with half the rate and {self.sweeps} sweeps"
        )

    def _note(self, event: str) -> None:
        self.events.append(f"update {self.course.start + self.done + self.ahead}: {event}")

    def _outcome(self) -> Outcome:
        if len(self.looks) == 1:
            raise InputError(
                f"training failed at every learning rate tried ({self.events[-1]}); "
                "lower the rate, or look for extreme values in the data"
            )
        best = self.looks[self.best].reading.machine
        complaint = self.watch.complaint(best) if self.course.checked else None
        if self.pace.setbacks > _MOST_SETBACKS:
            complaint = f"training gave up ({self.events[-1]}); this is its best model"
        if not self.best and not self.course.start:
            self._note("no machine beat the first, which is returned")
        records = [self._record(look) for look in self.looks[1:]]
        history = History({name: np.array([row[name] for row in records]) for name in records[0]})
        return Outcome(best, self._milestones(), history, tuple(self.events), complaint)

    def _milestones(self) -> list[Flat]:
        """The machines before the best at which another share of the whole gain was first reached.

        Modes form while the gain is fast. Later their shares only swing to and fro.
        """
        readings = [look.reading for look in self.looks[: self.best + 1]]
        fits = np.array([reading.best_fit - reading.first_fit for reading in readings])
        if not fits[-1] > 0:
            return []
        reached = np.searchsorted(fits, _MILESTONES * fits[-1])
        return [readings[place].machine for place in sorted(set(reached) - {self.best})]

    def _record(self, look: Look) -> dict[str, float]:
        record = {
            "update": self.course.start + look.update,
            "learning_rate": look.learning_rate,
            "sweeps": look.sweeps,
        }
        if not self.watched:
            return record
        reading, known = look.reading, self.plan.conditional_share < 1
        shift = self.watch.scorer.frame.inverse().log_z_shift(reading.machine.visible)
        return record | {
            "log_likelihood": reading.log_likelihood,
            "held_out": reading.held_out,
            "log_z": reading.log_z - shift if known else math.nan,
            "log_z_error": reading.log_z_error if known else math.nan,
        }

    def _position(self) -> dict[str, Any]:
        return {
            "stage": self.course.name,
            "pace": {name: value for name, value in vars(self.pace).items() if name != "course"},
            "state": self.state,
            "looks": [look._asdict() | {"reading": look.reading._asdict()} for look in self.looks],
            "events": list(self.events),
            "ahead": self.ahead,
            "unrefreshed": self.unrefreshed,
            "feed": self.feed.position(),
            "generator": self.watch.rng.bit_generator.state,
        }

    def _restore(self, position: dict[str, Any]) -> None:
        def rebuilt(like: Any, leaves: Any) -> Any:
            return leaves and jax.tree.unflatten(jax.tree.structure(like), map(np.asarray, leaves))

        for look in position["looks"]:
            machine = rebuilt(self.state.machine, look["reading"]["machine"])
            reading = Reading(**look["reading"] | {"machine": machine})
            state = rebuilt(self.state, look["state"])
            self.looks.append(Look(**look | {"reading": reading, "state": state}))
        self.pace, self.state = (
            Pace(self.course, **position["pace"]),
            rebuilt(self.state, position["state"]),
        )
        self.events, self.ahead, self.unrefreshed = (
            position[x] for x in ("events", "ahead", "unrefreshed")
        )
        self.feed.restore(position["feed"])
        self.watch.rng.bit_generator.state = position["generator"]


def thinned(ladder: list[Flat]) -> list[Flat]:
    """Some of the machines, evenly spread from the first on, to keep a model's file small."""
    count = min(len(ladder), _MOST_RUNGS)
    return [ladder[place * len(ladder) // count] for place in range(count)]
