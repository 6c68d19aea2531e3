"""The kernels as JAX operations, usable under `jit` and inside its loops on a CPU."""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import joblib
import numpy as np
from jax import Array

from boltzfield.kernels import threads
from boltzfield.kernels.vectors import TILE

_TARGET = "boltzfield_kernels"
_GROUP_ROWS = 64  # enough to pay for loading a tile, and few enough to stay in the cache
_THREAD_WORK = 1_000_000  # dense multiplications, below which waking a thread costs more

jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(threads.handler.ctypes), platform="cpu")


class Side(NamedTuple):
    """One layer of a sweep: `sweep.Side`, before padding and without its state."""

    blocks: np.ndarray
    biases: Array
    weights: Array
    clamp: Array | None


def sparse_product(left: Array, right: Array) -> Array:
    """left @ right, in a time proportional to the non-zero entries of `left`."""
    width = right.shape[1]
    (out,) = _call(threads.PRODUCT, left.size * width, [width], left, _tiled(right))
    return out


def sweep(visible: Side, hidden: Side, start: Array, key: Array, sweeps: Any) -> list[Array]:
    """The visible states, hidden states and hidden logits after at least one sweep."""
    hidden_units, visible_units = visible.weights.shape
    arguments = [jax.random.key_data(key).reshape(1, 2), jnp.int32(sweeps).reshape(1, 1)]
    for blocks, biases, weights, clamp in (visible, hidden):
        clamp = biases[:0] if clamp is None else clamp
        arguments += [blocks.astype(np.int32), _padded(biases), _tiled(weights), _padded(clamp)]
    # Draws cost about as much as 64 multiplications each, and small machines little else.
    cost = (visible_units + TILE) * (hidden_units + TILE)
    work = jnp.float32(sweeps) * float(2 * len(start) * cost)
    widths = [visible_units, hidden_units, hidden_units]
    return _call(threads.SWEEP, work, widths, start, *arguments)


def _call(kernel: int, work: Any, widths: list[int], left: Array, *others: Any) -> list[Array]:
    rows = len(left)
    workers = jnp.clip(jnp.float32(work) // _THREAD_WORK, 1, min(_cores(), rows)).astype(jnp.int32)
    groups = workers * -(-rows // (workers * _GROUP_ROWS))
    plan = jnp.stack([jnp.int32(kernel), groups, workers])[None]
    shapes = [jax.ShapeDtypeStruct((rows, _whole_tiles(width)), np.float32) for width in widths]
    results = jax.ffi.ffi_call(_TARGET, shapes)(plan, _padded(left), *others)
    return [result[:, :width] for result, width in zip(results, widths, strict=True)]


@functools.cache
def _cores() -> int:
    return joblib.cpu_count()


def _whole_tiles(width: int) -> int:
    return TILE * math.ceil(width / TILE)


def _padded(matrix: Array) -> Array:
    width = matrix.shape[1]
    return jnp.pad(matrix.astype(np.float32), ((0, 0), (0, _whole_tiles(width) - width)))


def _tiled(matrix: Array) -> Array:
    return _padded(matrix).reshape(len(matrix), -1, TILE).swapaxes(0, 1)
