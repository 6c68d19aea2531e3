"""Running compiled functions over any number of rows, with few sizes ever compiled."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import Tree, Values, common_dtype, compiled, precision, traced
from boltzfield.errors import InputError
from boltzfield.stream import slices

# In numbers: what stays in the cache, and what is worth a call of its own.
_LARGEST_CHUNK, _SMALLEST_SHARE = 2**20, 2**18
# Fewer rows than this share one compiled size, unless they hold more numbers than this.
_FEW_ROWS, _FEW_NUMBERS = 16, 2**15
_TOLERATED_PADDING = 0.15

_compiled = functools.cache(compiled)


def evaluate(
    function: Callable[..., Array],
    model: Tree,
    *arguments: tuple[Values, int],
    key: Array | None = None,
) -> Values:
    """function(model, *arrays[, key]) over the arrays' batch axes, in the model's precision.

    Each argument is an array and the number of its last axes that make one row.
    """
    if traced(model, arguments, key):
        model = jax.tree.map(jnp.asarray, model)
        arrays = [jnp.asarray(array, model.dtype) for array, _ in arguments]
        return function(model, *arrays, *([] if key is None else [key]))

    splits = [(array, array.shape[array.ndim - axes :], axes) for array, axes in arguments]
    try:
        lead = np.broadcast_shapes(*(array.shape[: array.ndim - n] for array, _, n in splits))
    except ValueError:
        shapes = " and ".join(str(array.shape) for array, _ in arguments)
        raise InputError(f"the arrays must have as many rows as each other: {shapes}") from None
    rows = [np.broadcast_to(a, lead + row).reshape(-1, *row) for a, row, _ in splits]
    width = max(max(leaf.shape, default=1) for leaf in jax.tree.leaves(model))
    width = max(width, *(math.prod(row) for _, row, _ in splits))
    # A caller's jit may enclose this call, with nothing but constants in it.
    with precision(model.dtype), jax.core.eval_context():
        result = map_rows(_compiled(function), model, *rows, width=width, key=key)
    return result.reshape(lead + result.shape[1:])[()]


def map_rows(
    function: Callable[..., Any],
    model: Any,
    *rows: Any,
    width: int,
    key: Array | None = None,
    report: Callable[[float], None] = lambda rows: None,
) -> Any:
    """function(model, *rows[, key]), a chunk at a time. One row needs about `width` numbers."""
    dtype, count = common_dtype(model), len(rows[0])
    size = _chunk_rows(count, width)
    model = jax.device_put(model) if count > size else model
    results = None
    for index, part in enumerate(slices(count, size) if count else [slice(0, 0)]):
        chunks = [_padded(array[part], size, dtype) for array in rows]
        keys = [] if key is None else [jax.random.fold_in(key, index) if index else key]
        pieces, structure = jax.tree.flatten(function(model, *chunks, *keys))
        results = results or [np.empty((count, *p.shape[1:]), p.dtype) for p in pieces]
        for result, piece in zip(results, pieces, strict=True):
            result[part] = np.asarray(piece)[: part.stop - part.start]
        report(part.stop - part.start)
    return jax.tree.unflatten(structure, results or [])


def pair_width(others: int, units: int) -> int:
    """The width of a row that meets `others` in `cgf_of_sums`, which seldom stores every term."""
    return math.ceil(others * units / 4)


def _chunk_rows(count: int, width: int) -> int:
    """A power of two, since each size is compiled for."""
    wanted = max(count, min(_FEW_NUMBERS // width, _FEW_ROWS), 1)
    size = 1 << (min(wanted, max(_LARGEST_CHUNK // width, 1)) - 1).bit_length()
    while -count % size > _TOLERATED_PADDING * count > 0 and size * width >= 2 * _SMALLEST_SHARE:
        size //= 2
    return size


def _padded(rows: np.ndarray, size: int, dtype: Any) -> np.ndarray:
    if len(rows) == size:
        return np.ascontiguousarray(rows, dtype)
    chunk = np.zeros((size, *rows.shape[1:]), dtype)
    chunk[: len(rows)] = rows
    return chunk
