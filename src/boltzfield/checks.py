"""Checks of settings. An error names the setting, what is allowed and what arrived."""

import functools
import math
from collections.abc import Collection, Sized
from numbers import Integral, Real
from typing import Any

import numpy as np
import psutil

from boltzfield.errors import InputError


def whole_number(name: str, value: Any, minimum: int = 1, maximum: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, but got {value!r}")
    _within(name, int(value), minimum, maximum)
    return int(value)


def real_number(
    name: str, value: Any, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, but got {value!r}")
    _within(name, float(value), minimum, maximum)
    return float(value)


def positive_number(name: str, value: Any) -> float:
    if real_number(name, value) <= 0:
        raise InputError(f"{name} must be above 0, but got {value}")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, but got {value!r}")
    return value


def numbers(name: str, values: Any) -> np.ndarray:
    """`values` as an array of real numbers, in their own type."""
    if hasattr(values, "toarray"):
        size = math.prod(values.shape) * values.dtype.itemsize
        fits_in_memory(f"{name}, made dense,", size, "give fewer rows at a time")
        values = values.toarray()
    try:
        array = np.asarray(values)
        if array.dtype == object:
            import pandas as pd

            array = np.where(pd.isna(array), np.nan, array).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers ({error})") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, but its type is {array.dtype}")
    return array


def finite_numbers(name: str, values: Any) -> np.ndarray:
    array = numbers(name, values)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but holds NaN or an infinity")
    return array


def paired(inputs: Sized, outputs: Sized) -> None:
    if len(inputs) != len(outputs):
        raise InputError(f"x has {len(inputs)} rows and y has {len(outputs)}; give one y per row")


def fits_in_memory(what: str, size: float, remedy: str) -> None:
    """Refuse work that needs `size` bytes, when the machine has fewer."""
    if size > (total := _total_memory()):
        raise InputError(
            f"{what} would take {size / 1e9:,.0f} GB, "
            f"but this machine has {total / 1e9:,.0f} GB; {remedy}"
        )


def generator(seed: Any) -> np.random.Generator:
    """The source of all randomness of one call. `None` draws fresh entropy."""
    if seed is not None and not isinstance(seed, np.random.Generator | np.random.SeedSequence):
        # Users make their data with default_rng(seed) too, and draws must not repeat that stream.
        seed = [whole_number("seed", seed, minimum=0), 0xB0172]
    return np.random.default_rng(seed)


@functools.cache
def _total_memory() -> int:
    return psutil.virtual_memory().total


def _within(name: str, value: float, minimum: float, maximum: float) -> None:
    if value < minimum:
        raise InputError(f"{name} must be at least {minimum}, but got {value}")
    if value > maximum:
        raise InputError(f"{name} must be at most {maximum}, but got {value}")
