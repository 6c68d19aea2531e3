"""`sample`: states drawn from a model, with any part clamped."""

import functools
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import boundary, checks, devices
from boltzfield.boundary import compiled
from boltzfield.data.alignment import Alignment
from boltzfield.errors import InputError, ReliabilityWarning
from boltzfield.layers import Joined, Layer, Potts
from boltzfield.models import Model, rows
from boltzfield.models.flat import Flat
from boltzfield.progress import progress
from boltzfield.sampling.equilibrium import METHODS, Navigator, Route
from boltzfield.sampling.gibbs import clamp_features, clamped, sweep_cost
from boltzfield.sampling.path import Stage
from boltzfield.sampling.prepared import Prepared
from boltzfield.stream import slices

if TYPE_CHECKING:
    import pandas as pd

# Chains run a group and a stretch at a time, which bounds memory and lets Ctrl-C through.
_GROUP_FEATURES = 2**22
_STRETCH_WORK = 2**37


@dataclass(frozen=True)
class Samples:
    """States of the layers. With three layers, `visible` is the inputs and then the outputs.

    Attributes:
        method: "exact", "gibbs", "tempering" or "annealing".
        sweeps: The plain Gibbs sweeps with which each chain ended.
        mixed: Whether the evidence says that these are equilibrium samples. None if `sweeps` was
            given, since nothing is checked then.
        r_hat, autocorrelation_time: That evidence, for Gibbs sampling and tempering.
    """

    visible: np.ndarray
    hidden: np.ndarray
    method: str
    sweeps: int
    mixed: bool | None
    r_hat: float | None
    autocorrelation_time: float | None
    _model: Model = field(repr=False)

    def to_frame(self) -> "pd.DataFrame":
        """The visible values, with the names and the spellings of the model's data."""
        import pandas as pd

        columns = rows.as_cells(self.visible.reshape(len(self.visible), -1), self._model)
        names = rows.visible_names(self._model) or range(len(columns))
        return pd.DataFrame(dict(zip(names, columns, strict=True))).infer_objects()

    def to_alignment(self) -> Alignment:
        names = tuple(f"sample_{row + 1}" for row in range(len(self.visible)))
        return rows.as_alignment(self.visible, self._model, names)


def sample(
    rbm: Model,
    n: int,
    sweeps: int | None = None,
    start: Any = None,
    clamp: Any = None,
    seed: Any = None,
    *,
    method: str = "auto",
    temperature: float = 1.0,
    power: int = 1,
    dtype: Any = "float32",
) -> Samples:
    """Draw `n` samples, and warn if they cannot be shown to be in equilibrium.

    Args:
        sweeps: Run `n` chains for just this many sweeps of block Gibbs sampling.
        start: Visible values for Gibbs chains to start from: one row, or `n`.
        clamp: Visible values to hold fixed: one row, or `n`, with NaN where a unit is free.
        method: "auto" takes the first of "exact", "gibbs", "annealing" and "tempering" that it
            can afford and that mixes.
        temperature: Sample exp(−E(v, h)/T).
        power: Sample the visible units from p(v)^power, as sequence design does.
        dtype: "float32" or "float64".
    """
    rbm, n = rows.checked_model(rbm), checks.whole_number("n", n)
    checks.one_of("method", method, METHODS)
    if sweeps is not None or start is not None:
        checks.one_of("with sweeps or start, method", method, ("auto", "gibbs"))
        method = "gibbs"
    dtype, rng, free = boundary.working_dtype(dtype), devices.generator(seed), rbm.free()
    sites = free.visible.sites + free.hidden.sites
    checks.fits_in_memory(f"{n:,} samples", 16 * n * sites, "ask for fewer")
    start, clamp = _chain_rows("start", start, rbm, n), _chain_rows("clamp", clamp, rbm, n)
    prepared = Prepared.of(free).sharpened(temperature, power)
    first, held = (
        None if values is None else prepared.frame.states(rows.visible_states(name, values, rbm))
        for name, values in (("start", start), ("clamp", clamp))
    )

    with boundary.precision(dtype):
        if sweeps is None:
            route = Navigator(prepared, n, held, dtype, rng).route(method)
        else:
            route = Route("gibbs", None, checks.whole_number("sweeps", sweeps, minimum=0))
        first = first if route.start is None else route.start
        visible, hidden = _run(
            prepared, dtype, n, route.sweeps, [first, held], boundary.random_key(rng)
        )
    if route.mixed is False:
        warnings.warn(
            f"the chains have not mixed ({route.method}), so the samples may give the model's "
            "modes the wrong shares",
            ReliabilityWarning,
            stacklevel=2,
        )

    visible = rows.visible_values(
        prepared.frame.values(visible), rbm, start if clamp is None else clamp
    )
    if clamp is not None:
        visible = np.where(np.isnan(clamp), visible, clamp.astype(_exact_dtype(visible, clamp)))
    if power > 1:
        copies = prepared.machine.hidden.split(hidden, "state_shape")
        hidden = np.hstack([states[:, 0].reshape(n, -1) for _, states in copies])
    layers = as_states(free.visible, visible), as_states(free.hidden, hidden)
    evidence = route.r_hat, route.autocorrelation_time
    return Samples(*layers, route.method, route.sweeps, route.mixed, *evidence, _model=rbm)


def as_states(layer: Layer, flat: np.ndarray) -> np.ndarray:
    states = flat.reshape(len(flat), *layer.state_shape)
    # Labels, which stand in for codes, need not be whole.
    return (
        states.astype(np.int32) if isinstance(layer, Potts) and not (states % 1).any() else states
    )


def _exact_dtype(drawn: np.ndarray, clamp: np.ndarray) -> np.dtype:
    """The draws' own type, unless that would round a clamped value."""
    fits = drawn.dtype.kind == "f" and np.array_equal(clamp.astype(drawn.dtype), clamp, True)
    return drawn.dtype if fits else np.dtype(np.float64)


def _chain_rows(name: str, values: Any, model: Model, n: int) -> np.ndarray | None:
    if values is None:
        return None
    array = rows.padded(rows.given_rows(name, values, model), model)
    if len(array) not in (1, n):
        raise InputError(f"{name} has {len(array)} rows; give one, or one for each of {n} chains")
    return array


def _run(
    prepared: Prepared, dtype: Any, n: int, sweeps: int, given: list[np.ndarray | None], key: Array
) -> tuple[np.ndarray, np.ndarray]:
    machine, base = prepared.machine.astype(dtype), prepared.base.astype(dtype)
    groups = -(-n * (machine.visible.size + machine.hidden.size) // _GROUP_FEATURES)
    size = -(-n // groups)
    stretch = max(_STRETCH_WORK // (size * sweep_cost(machine)), 1)
    machine = jax.device_put(machine) if groups > 1 or sweeps > stretch else machine
    visible, hidden = (np.empty((n, layer.sites), dtype) for layer in machine[:2])
    with progress("Sampling", n * sweeps) as report:
        for group in slices(n, size):
            # The last group is filled up to the size of the others, to share their compiled code.
            members = np.arange(group.start, group.start + size)
            start, clamp = (
                None if x is None else x.take(members[: len(x)], 0, mode="clip").astype(dtype)
                for x in given
            )
            count = group.stop - group.start
            for part in slices(sweeps, stretch) if sweeps else [slice(0, 0)]:
                filling = base if start is None or np.isnan(start).any() else None
                made = part.stop - part.start
                *ends, key = _stretch(machine, filling, size, start, clamp, key, made or None)
                start = np.asarray(ends[0], dtype)
                report(count * made)
            visible[group], hidden[group] = (np.asarray(states)[:count] for states in ends)
    return visible, hidden


@functools.partial(compiled, static_argnums=2)
def _stretch(
    machine: Flat, base: Joined | None, count: int, start: Any, clamp: Any, key: Array, sweeps: Any
) -> tuple[Array, Array, Array]:
    """Both layers' states after some `sweeps` or None, and the next key. `base` fills the start."""
    key, base_key, hidden_key, sweep_key = jax.random.split(key, 4)
    start, clamp = (x if x is None else clamp_features(machine, x) for x in (start, clamp))
    if base is not None:
        start = clamped(base.draw(base_key, jnp.zeros((count, base.size), base.dtype)), start)
    stage = Stage(machine, clamp)
    chains = stage.start(jnp.broadcast_to(start, (count, machine.visible.size)), hidden_key)
    chains = chains if sweeps is None else stage.advance(chains.hidden, sweep_key, sweeps)
    return machine.visible.states(chains.visible), machine.hidden.states(chains.hidden), key
