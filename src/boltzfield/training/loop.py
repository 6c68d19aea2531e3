"""The loop over updates."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from boltzfield.errors import InputError
from boltzfield.progress import progress
from boltzfield.training.dataset import Batch, RowOrder
from boltzfield.training.update import Plan, State, run_updates

# Updates run in compiled stretches, between which the state is looked at.
_STRETCH_UPDATES = 100
_STRETCH_ELEMENTS = 2**23
_RETRIES, _RETRY_FACTOR = 8, 0.25

History = dict[str, np.ndarray]


class Course(NamedTuple):
    updates: int
    batch_size: int
    sweeps: int
    rate: Callable[[np.ndarray], np.ndarray]  # of the updates' numbers


def run(
    plan: Plan, state: State, data: Batch, order: RowOrder, course: Course
) -> tuple[State, History]:
    """Train. A stretch that overflows is taken back, and all later rates are lowered."""
    length = int(
        np.clip(
            _STRETCH_ELEMENTS // (course.batch_size * data.states.shape[1]), 1, _STRETCH_UPDATES
        )
    )
    done, retries, records = 0, 0, []
    with progress("Training", course.updates) as report:
        while done < course.updates:
            count = min(length, course.updates - done)
            rows = np.resize(order.take(count * course.batch_size), (length, course.batch_size))
            rates = course.rate(np.minimum(done + np.arange(length), course.updates - 1))
            rates = (rates * _RETRY_FACTOR**retries).astype(state.machine.weights.dtype)
            batches = jax.tree.map(lambda array, rows=rows: array[rows], data)
            moved, batches = run_updates(plan, state, batches, rates, count, course.sweeps)
            if not _is_sound(moved):
                retries += 1
                if retries > _RETRIES:
                    raise InputError(
                        f"training overflowed after {done} updates, at every learning rate down to "
                        f"{rates.max():.1e}; lower the rate, or look for extreme values in the data"
                    )
                continue
            if data.unobserved is not None:
                data.states[rows[:count]] = np.asarray(batches.states)[:count]
            if data.guesses is not None:
                data.guesses[rows[:count]] = np.asarray(batches.guesses)[:count]
            state, done = moved, done + count
            records.append({"update": done, "learning_rate": rates[count - 1]})
            report(count)
    return state, {name: np.array([record[name] for record in records]) for name in records[0]}


def _is_sound(state: State) -> bool:
    return all(np.isfinite(np.asarray(x)).all() for x in jax.tree.leaves(state._replace(key=None)))
