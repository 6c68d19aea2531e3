"""The stages of a training: one, or a rough one and then a careful one.

Chains that are kept in equilibrium allow only small steps, because the shares of modes swing with
every one. Plain chains ignore those shares, so they can roam far at a high rate, and they find
better optima. A short, watched stage then sets the shares right.
"""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from boltzfield.boundary import random_key
from boltzfield.models.flat import Flat
from boltzfield.models.independent import uncoupled
from boltzfield.storage.checkpoint import Checkpoints
from boltzfield.training import start
from boltzfield.training.feed import Feed
from boltzfield.training.loop import Loop, Outcome
from boltzfield.training.planning import Course
from boltzfield.training.problem import Problem
from boltzfield.training.scores import Scorer
from boltzfield.training.update import State
from boltzfield.training.watch import FinalCheck, Watch


@dataclass
class Stages:
    problem: Problem
    held_out: np.ndarray
    ladder: list[Flat]  # of a model to go on from, or else empty
    dtype: Any
    rng: np.random.Generator
    checkpoints: Checkpoints

    def run(self, usual: Course, fresh: bool, roaming: tuple[Course, Course] | None) -> Outcome:
        problem, position = self.problem, self.checkpoints.position
        self.feed = Feed(problem, self.held_out, usual.plan.guesses, self.dtype, self.rng)
        state = self._state(usual, problem.first, fresh)
        first = jax.device_get(state.machine)
        self.ladder = self.ladder or [uncoupled(first, problem.base)]
        self.scorer = Scorer(problem, usual, self.held_out, self.ladder[0], self.rng)
        events: list[str] = []
        if roaming:
            rough, careful = roaming
            name = position["stage"] if position else rough.name
            if name == careful.name:
                return self._loop(careful, first, state).run(self.checkpoints)
            if name == rough.name:
                loop = self._loop(rough, problem.first, self._state(rough, first))
                machine = loop.run(self.checkpoints).machine
                loop = self._loop(careful, machine, self._state(careful, machine))
                if loop.watch.holds_the_data(loop.first_reading()):
                    return loop.run(self.checkpoints)
                events.append(f"update {careful.start}: plain chains lost the modes; started again")
        loop = self._loop(usual, problem.first, state)
        loop.events = events
        return loop.run(self.checkpoints)

    def _state(self, stage: Course, machine: Flat, fresh: bool = False) -> State:
        arrays = jax.tree.map(lambda x: x.astype(self.dtype), (machine, self.problem.moments))
        rows = self.feed.take(1, stage.chains, 1).states[0]
        return start.first_state(stage.plan, fresh, *arrays, rows, random_key(self.rng))

    def _loop(self, stage: Course, first: Flat, state: State) -> Loop:
        kind = Watch if stage.watched else FinalCheck
        watch = kind(self.scorer, first, stage.plan, self.ladder, self.rng)
        return Loop(stage, self.feed, watch, state)
