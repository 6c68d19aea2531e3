"""The kernels as JAX operations, usable under `jit` and inside its loops on a CPU."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import joblib
import numpy as np
from jax import Array

from boltzfield.kernels import threads
from boltzfield.kernels.vectors import TILE

_TARGET = "boltzfield_kernels"
_GROUP_ROWS = TILE  # enough to pay for loading a tile, and few enough to stay in the cache
_WORDS_PER_ROW = 1024
_THREAD_WORK = 1_000_000  # dense multiplications, below which waking a thread costs more

jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(threads.handler.ctypes), platform="cpu")


class Side(NamedTuple):
    """One layer of a sweep: `sweep.Side`, before padding and without its state."""

    blocks: np.ndarray
    biases: Array
    weights: Array  # visible by hidden, for both layers
    clamp: Array | None


def sparse_product(left: Array, right: Array, transposed: bool = False) -> Array:
    """left @ right, or left.T @ right, in a time proportional to the non-zero entries of `left`."""
    kernel = threads.TRANSPOSED_PRODUCT if transposed else threads.PRODUCT
    width, tiles = right.shape[1], _tiled(threads.TILES, right)
    shape = left.shape[transposed], _whole_tiles(width)
    (out,) = _call(kernel, left.size * width, [shape], left.astype(np.float32), tiles)
    return out[:, :width]


def sweeper(visible: Side, hidden: Side) -> Callable[[Array, Array, Any], list[Array]]:
    """A function of (hidden states, key, sweeps ≥ 1): the new states, and the hidden logits."""
    layers = []
    for side, kernel in ((visible, threads.TRANSPOSED_TILES), (hidden, threads.TILES)):
        clamp = side.biases[:0] if side.clamp is None else side.clamp
        tiles = _tiled(kernel, side.weights)
        layers += [side.blocks.astype(np.int32), _padded(side.biases), tiles, _padded(clamp)]
    visible_units, hidden_units = visible.weights.shape
    widths = visible_units, hidden_units, hidden_units

    def sweep(start: Array, key: Array, sweeps: Any) -> list[Array]:
        # Small machines cost little but their draws and their padding.
        cost = 2 * len(start) * (visible_units + TILE) * (hidden_units + TILE)
        shapes = [(len(start), _whole_tiles(width)) for width in widths]
        counters = jax.random.key_data(key).reshape(1, 2), jnp.int32(sweeps).reshape(1, 1)
        work = jnp.float32(sweeps) * float(cost)
        results = _call(threads.SWEEP, work, shapes, _padded(start), *counters, *layers)
        return [result[:, :width] for result, width in zip(results, widths, strict=True)]

    return sweep


def random_words(key: Array, number: Any, stream: int, count: int) -> Array:
    """Uint32 words from a key's two. Each `number` of each `stream` ≥ 1 has words of its own."""
    width = min(-(-count // 4) * 4, _WORDS_PER_ROW) or 4
    counters = jnp.stack([jnp.uint32(number), jnp.uint32(stream)])
    shapes = [(max(-(-count // width), 1), width)]
    (out,) = _call(threads.WORDS, 16 * count, shapes, key[None], counters[None], dtype=np.uint32)
    return out.ravel()[:count]


def _tiled(kernel: int, matrix: Array) -> Array:
    rows, columns = matrix.shape if kernel == threads.TILES else matrix.shape[::-1]
    shape = _whole_tiles(columns) // TILE, rows * TILE
    return _call(kernel, 16 * matrix.size, [shape], matrix.astype(np.float32))[0]


def _call(
    kernel: int, work: Any, shapes: list[tuple[int, int]], *arguments: Any, dtype: Any = np.float32
) -> Any:
    """Run a kernel, with the rows of its results shared out among threads."""
    rows, xp = shapes[0][0], jnp if isinstance(work, Array) else np
    workers = xp.clip(xp.float32(work) // _THREAD_WORK, 1, min(_cores(), rows)).astype(np.int32)
    groups = workers * -(-rows // (workers * _GROUP_ROWS))
    plan = xp.stack([np.int32(kernel), groups, workers])[None]
    results = [jax.ShapeDtypeStruct(shape, dtype) for shape in shapes]
    return jax.ffi.ffi_call(_TARGET, results, vmap_method="sequential")(plan, *arguments)


@functools.cache
def _cores() -> int:
    return joblib.cpu_count()


def _whole_tiles(width: int) -> int:
    return TILE * math.ceil(width / TILE)


def _padded(matrix: Array) -> Array:
    width = matrix.shape[1]
    return jnp.pad(matrix.astype(np.float32), ((0, 0), (0, _whole_tiles(width) - width)))
