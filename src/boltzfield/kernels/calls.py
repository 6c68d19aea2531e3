"""The kernels as JAX operations, usable under `jit` and inside its loops on a CPU."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.kernels import entries, threads
from boltzfield.kernels.batches import cores
from boltzfield.kernels.lanes import LANES

_TARGET = "boltzfield_kernels"
_GROUP_ROWS = 128  # enough to pay for a tile and its tables, and few enough to stay in the cache
_STRIP_COLUMNS, _WORDS_PER_ROW = 512, 1024
_THREAD_WORK = 1_000_000  # dense multiplications, below which waking a thread costs more
# For each word of bits, in units of one listed bit: the cost of using tables, and of making them.
_LOOK_UP_COST, _TABLE_COST = 4.5, 90

jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(threads.handler.ctypes), platform="cpu")


class Side(NamedTuple):
    """One layer of a sweep."""

    blocks: np.ndarray  # as `draws.draw_layer` takes them; with none, only the logits are found
    biases: Array  # one row, or one for each chain
    weights: Array  # visible by hidden, for both layers
    clamp: Array | None = None  # likewise, with a unit's value, or −1 where it is free


def bit_product(left: Array, right: Array, transposed: bool = False) -> Array:
    """left @ right, or left.T @ right, where `left` holds nothing but 0 and 1."""
    kernel = entries.TRANSPOSED_PRODUCT if transposed else entries.PRODUCT
    rows, width = left.shape[transposed], right.shape[1]
    # Few rows stay together, so that each thread reads only its own part of the matrix.
    strips = max(math.ceil(width / _STRIP_COLUMNS), 1 + (rows <= _GROUP_ROWS and width > 4 * LANES))
    arguments = left.astype(np.float32), *_factor(entries.TILES, right, rows)
    return _call(kernel, left.size * width, [(rows, width)], *arguments, strips=strips)[0]


def sweeper(visible: Side, hidden: Side, chains: int) -> Callable[..., list[Array]]:
    """A function of (hidden states, key, sweeps ≥ 1): the new states, and the hidden logits.

    It also takes new `biases` for the visible layer, whose states are rubbish unless `wanted`.
    """
    layers: list[Any] = []
    for side, kernel in ((visible, entries.TRANSPOSED_TILES), (hidden, entries.TILES)):
        clamp = side.biases[:0] if side.clamp is None else side.clamp
        # Two threads are supposed whatever their number, on which no result may depend.
        layers += _factor(kernel, side.weights, chains / 2)
        layers += [
            side.biases.astype(np.float32),
            side.blocks.astype(np.int32),
            clamp.astype(np.float32),
        ]
    visible_units, hidden_units = hidden.weights.shape
    # Small machines cost little but their draws and their padding.
    cost = 2.0 * chains * (visible_units + 2 * LANES) * (hidden_units + 2 * LANES)

    def sweep(
        start: Array, key: Array, sweeps: Any, biases: Array = layers[2], wanted: Any = True
    ) -> list[Array]:
        shapes = [(chains, visible_units), start.shape, (chains, hidden_units)]
        counters = jax.random.key_data(key).reshape(1, 2), jnp.array([[sweeps, wanted]], np.int32)
        arguments = start.astype(np.float32), *counters, *layers[:2], biases, *layers[3:]
        return _call(entries.SWEEP, sweeps * cost, shapes, *arguments)

    return sweep


def random_words(key: Array, number: Any, stream: int, count: int) -> Array:
    """Uint32 words from a key's two. Each `number` of each `stream` ≥ 1 has words of its own."""
    width = min(-(-count // 4) * 4, _WORDS_PER_ROW) or 4
    counters = jnp.stack([jnp.uint32(number), jnp.uint32(stream)])
    shapes = [(max(-(-count // width), 1), width)]
    (out,) = _call(entries.WORDS, 16 * count, shapes, key[None], counters[None], dtype=np.uint32)
    return out.ravel()[:count]


def _factor(kernel: int, matrix: Array, rows: float) -> list[Any]:
    """The tiles, and the most bits that are worth listing where so many rows share tables."""
    height, width = matrix.shape if kernel == entries.TILES else matrix.shape[::-1]
    words = math.ceil(height / LANES)
    shape = 2 * math.ceil(width / (2 * LANES)), words * LANES**2
    (tiles,) = _call(kernel, 16 * matrix.size, [shape], matrix.astype(np.float32))
    most_listed = words * (_LOOK_UP_COST + _TABLE_COST / min(rows, _GROUP_ROWS))
    return [tiles, np.full((1, 1), most_listed, np.int32)]


def _call(
    kernel: int,
    work: Any,
    shapes: Sequence[tuple[int, ...]],
    *arguments: Any,
    strips: int = 1,
    dtype: Any = np.float32,
) -> Any:
    """Run a kernel, with the rows of its results shared out among threads."""
    rows, xp = shapes[0][0], jnp if isinstance(work, Array) else np
    most = min(cores(), rows * strips)
    workers = xp.clip(xp.float32(work) // _THREAD_WORK, 1, most).astype(np.int32)
    per_strip = -(-workers // strips)
    groups = strips * per_strip * -(-rows // (per_strip * _GROUP_ROWS))
    plan = xp.stack([np.int32(kernel), groups, np.int32(strips), workers])[None]
    results = [jax.ShapeDtypeStruct(shape, dtype) for shape in shapes]
    return jax.ffi.ffi_call(_TARGET, results, vmap_method="sequential")(plan, *arguments)
