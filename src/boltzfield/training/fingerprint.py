"""All that a training's result depends on, in a form that a checkpoint can be held against."""

import dataclasses
import zlib
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from boltzfield.models.rbm import describe
from boltzfield.stream import chunks
from boltzfield.training.planning import Course
from boltzfield.training.problem import Problem
from boltzfield.training.settings import Settings


def fingerprint(problem: Problem, course: Course, settings: Settings, **others: Any) -> dict:
    """The most specific facts come first, since a change in one also moves those after it."""
    facts = {name: repr(value) for name, value in others.items()}
    facts["the number of rows"] = str(len(problem.weights))
    facts["the visible layer"] = describe(problem.given.visible)
    facts["the hidden layer"] = describe(problem.hidden)
    facts["the encoding of the data"] = _digest(
        repr(side.encoding).encode() for side in problem.sides
    )
    facts["the data"] = _digest(x for side in problem.sides for _, x in chunks(side.states))
    facts["sample_weight"] = _digest(x for _, x in chunks(problem.weights))
    facts["the starting model"] = _digest(jax.tree.leaves(problem.given))
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        named = getattr(value, "func", value)  # what a functools.partial wraps
        facts[field.name] = getattr(named, "__name__", str(value)) + str(
            getattr(value, "keywords", "")
        )
    facts |= {name: str(getattr(course, name)) for name in ("batch_size", "sweeps", "updates")}
    numbers = np.linspace(0, course.updates - 1, 1000).astype(int)
    facts["learning_rate"] = (
        _digest([course.schedule(numbers)]) if course.schedule else str(course.top_rate)
    )
    return facts


def _digest(pieces: Iterable[Any]) -> str:
    total = 0
    for piece in pieces:
        total = zlib.crc32(np.asarray(piece).tobytes(), total)
    return f"#{total:08x}"
