"""`sample`: the states of many independent chains."""

import functools
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax import Array

from boltzfield import boundary, checks
from boltzfield.errors import InputError
from boltzfield.layers import Layer, Potts
from boltzfield.models import Model, rows
from boltzfield.models.flat import Flat
from boltzfield.progress import progress
from boltzfield.sampling.gibbs import Chains, advance, clamp_features, clamped
from boltzfield.sampling.prepared import Prepared, prepare

DEFAULT_SWEEPS = 1000

# Chains run a group and a stretch at a time, which bounds memory and lets Ctrl-C through.
_GROUP_FEATURES = 2**22
_STRETCH_WORK = 2**35


@dataclass(frozen=True)
class Samples:
    """The last state of each chain. With three layers, `visible` is inputs and then outputs."""

    visible: np.ndarray
    hidden: np.ndarray


def sample(
    rbm: Model,
    n: int,
    sweeps: int | None = None,
    start: Any = None,
    clamp: Any = None,
    seed: Any = None,
    *,
    dtype: Any = "float32",
) -> Samples:
    """Run `n` chains of block Gibbs sampling, and return where they end.

    Args:
        sweeps: How often each layer is drawn.
        start: Visible values to start from: one row, or `n`. By default, independent units.
        clamp: Visible values to hold fixed: one row, or `n`, with NaN where a unit is free.
        dtype: "float32" or "float64".
    """
    shape, n = rows.visible_shape(rbm), checks.whole_number("n", n)
    sweeps = checks.whole_number("sweeps", DEFAULT_SWEEPS if sweeps is None else sweeps, 0)
    dtype, key, free = boundary.working_dtype(dtype), boundary.random_key(seed), rbm.free()
    sites = free.visible.sites + free.hidden.sites
    checks.fits_in_memory(f"{n:,} samples", 16 * n * sites, "ask for fewer")
    start, clamp = _chain_rows("start", start, shape, n), _chain_rows("clamp", clamp, shape, n)

    prepared, frame = prepare(free)
    given = [
        None if values is None else frame.states(rows.visible_states(name, values, rbm))
        for name, values in (("start", start), ("clamp", clamp))
    ]
    with boundary.precision(dtype):
        visible, hidden = _run(prepared.astype(dtype), n, sweeps, given, key)

    visible = rows.visible_values(frame.values(visible), rbm, start if clamp is None else clamp)
    if clamp is not None:
        visible = np.where(np.isnan(clamp), visible, clamp.astype(_exact_dtype(visible, clamp)))
    return Samples(as_states(free.visible, visible), as_states(free.hidden, hidden))


def as_states(layer: Layer, flat: np.ndarray) -> np.ndarray:
    states = flat.reshape(len(flat), *layer.state_shape)
    return states.astype(np.int32) if isinstance(layer, Potts) else states


def _exact_dtype(drawn: np.ndarray, clamp: np.ndarray) -> np.dtype:
    """The draws' own type, unless that would round a clamped value."""
    fits = drawn.dtype.kind == "f" and np.array_equal(clamp.astype(drawn.dtype), clamp, True)
    return drawn.dtype if fits else np.dtype(np.float64)


def _chain_rows(name: str, values: Any, shape: tuple[int, ...], n: int) -> np.ndarray | None:
    if values is None:
        return None
    array, _ = rows.as_rows(name, checks.numbers(name, values), shape)
    if len(array) not in (1, n):
        raise InputError(f"{name} has {len(array)} rows; give one, or one for each of {n} chains")
    return array


def _run(
    prepared: Prepared, n: int, sweeps: int, given: list[np.ndarray | None], key: Array
) -> tuple[np.ndarray, np.ndarray]:
    prepared = jax.device_put(prepared)
    machine, dtype = prepared.machine, prepared.base.dtype
    groups = -(-n * (machine.visible.size + machine.hidden.size) // _GROUP_FEATURES)
    size = -(-n // groups)
    stretch = max(_STRETCH_WORK // (size * sweep_cost(machine)), 1)
    visible, hidden = (np.empty((n, layer.sites), dtype) for layer in machine[:2])
    with progress("Sampling", n * sweeps) as report:
        for group in boundary.slices(n, size):
            # The last group is filled up to the size of the others, to share their compiled code.
            members = np.arange(group.start, group.start + size)
            start, clamp = (
                None if x is None else x.take(members[: len(x)], 0, mode="clip").astype(dtype)
                for x in given
            )
            chains, clamp, key = _begin(prepared, size, start, clamp, key)
            count = group.stop - group.start
            for part in boundary.slices(sweeps, stretch):
                chains, key = _continue(machine, chains.hidden, clamp, key, part.stop - part.start)
                key.block_until_ready()
                report(count * (part.stop - part.start))
            visible[group], hidden[group] = (np.asarray(x)[:count] for x in _end(machine, chains))
    return visible, hidden


def sweep_cost(machine: Flat) -> int:
    """Roughly the work of one chain's sweep, in multiplications. A draw counts as a hundred."""
    return machine.weights.size + 100 * (machine.visible.size + machine.hidden.size + 100)


@functools.partial(jax.jit, static_argnums=1)
def _begin(
    prepared: Prepared, count: int, start: Array | None, clamp: Array | None, key: Array
) -> tuple[Chains, Array | None, Array]:
    key, own_key = jax.random.split(key)
    start, clamp = (x if x is None else clamp_features(prepared.machine, x) for x in (start, clamp))
    pinned = clamp if start is None else clamped(start, clamp)
    return prepared.fresh_chains(count, own_key, pinned), clamp, key


@jax.jit
def _continue(
    machine: Flat, hidden: Array, clamp: Array | None, key: Array, sweeps: int
) -> tuple[Chains, Array]:
    key, own_key = jax.random.split(key)
    return advance(machine, hidden, own_key, sweeps, clamp), key


@jax.jit
def _end(machine: Flat, chains: Chains) -> tuple[Array, Array]:
    return machine.visible.states(chains.visible), machine.hidden.states(chains.hidden)
