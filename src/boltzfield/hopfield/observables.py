"""Order parameters of states. Patterns are (P, N); states are one row or a batch of rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boltzfield import checks
from boltzfield.errors import InputError


class InputOverlaps(NamedTuple):
    """What the theory needs to know of a clamped input."""

    n: Any  # its overlap with the marked pattern
    C: Any  # Σ (ξ·σ)² / (PN) over the other patterns


def magnetisations(patterns: ArrayLike, states: ArrayLike) -> np.ndarray:
    """Mattis magnetisations ξ·s/N: n from (xi, input), and m from (eta, output)."""
    table = pattern_table("patterns", patterns).astype(np.float64, copy=False)
    return rows_of("states", states, table.shape[1]) @ table.T / table.shape[1]


def input_overlaps(patterns: ArrayLike, inputs: ArrayLike, marked: ArrayLike = 0) -> InputOverlaps:
    """n and C of each input. `marked` is the index of its pattern, or an index for each input."""
    return split_overlaps(magnetisations(patterns, inputs), np.shape(patterns)[1], marked)


def split_overlaps(overlaps: np.ndarray, N: int, marked: ArrayLike = 0) -> InputOverlaps:
    """n and C, from the overlaps of inputs of N spins with every pattern."""
    is_marked = _mask_of(marked, overlaps.shape)
    n = np.sum(overlaps, axis=-1, where=is_marked)
    return InputOverlaps(n, N * np.mean(np.where(is_marked, 0, overlaps) ** 2, axis=-1))


def spin_overlap(first: ArrayLike, second: ArrayLike) -> Any:
    """q, the mean product of two replicas' spins."""
    return _products(first, second).mean(axis=-1)


def hidden_overlap(first: ArrayLike, second: ArrayLike, marked: int = 0) -> Any:
    """p, the mean product of two replicas' hidden units, less the marked one."""
    products = _products(first, second)
    if products.shape[-1] < 2:
        raise InputError("p leaves out the marked hidden unit, so it needs at least two units")
    return products.mean(axis=-1, where=~_mask_of(marked, products.shape))


def pattern_table(name: str, values: ArrayLike) -> np.ndarray:
    table = checks.finite_numbers(name, values)
    if table.ndim != 2 or table.size == 0:
        raise InputError(
            f"{name} must be a table with a flattened pattern a row, but has shape {table.shape}"
        )
    return table


def rows_of(name: str, values: ArrayLike, width: int, gaps: bool = False) -> np.ndarray:
    """One row or a batch of rows of `width` numbers, among them NaN if `gaps` are allowed."""
    rows = (checks.numbers if gaps else checks.finite_numbers)(name, values)
    if rows.ndim not in (1, 2) or rows.shape[-1] != width:
        raise InputError(f"{name} must have rows of {width} entries, but has shape {rows.shape}")
    return rows


def spin_rows(name: str, values: ArrayLike, width: int, gaps: bool = False) -> np.ndarray:
    """Like `rows_of`, for spins. They come back as int8, with 0 for NaN."""
    rows = rows_of(name, values, width, gaps)
    spins = (rows == 1).view(np.int8) - (rows == -1).view(np.int8)
    others = rows[spins == 0]
    if not np.isnan(others).all():
        raise InputError(
            f"{name} must hold spins, +1 or -1, but holds {others[~np.isnan(others)][0]}; "
            "use 2.0 * x - 1 for bits, or np.sign(x) for real numbers"
        )
    return spins


def _products(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    left, right = checks.finite_numbers("first", first), checks.finite_numbers("second", second)
    if left.shape != right.shape or left.ndim == 0:
        raise InputError(f"replicas must be rows of one shape, but got {left.shape}, {right.shape}")
    return np.multiply(left, right, dtype=np.float64)


def _mask_of(marked: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    index, count = np.asarray(marked), shape[-1]
    fits = index.dtype.kind in "iu" and index.shape in ((), shape[:-1])
    if not fits or np.any((index < 0) | (index >= count)):
        raise InputError(f"marked must be an index from 0 to {count - 1}, or one for each row")
    return np.broadcast_to(np.arange(count) == index[..., None], shape)
