"""`train`: from a user's arrays to a plain model in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from boltzfield import boundary, checks
from boltzfield.errors import InputError
from boltzfield.layers import Joined, Layer
from boltzfield.models import RBM, Model, ThreeLayerRBM
from boltzfield.models.flat import Flat
from boltzfield.models.gauge import Frame
from boltzfield.training import layout, loop, start
from boltzfield.training.coordinates import Moments
from boltzfield.training.dataset import Batch, RowOrder, compact_rows, feature_moments
from boltzfield.training.fixed import Fixed
from boltzfield.training.layout import LayerChoice, Side
from boltzfield.training.objective import Objective, Penalty
from boltzfield.training.settings import Settings
from boltzfield.training.update import Plan, adam

_MOST_ENUMERATED_OUTPUTS = 64


@dataclass(frozen=True)
class Run:
    """A trained `model`, and a `history` of equally long arrays by name."""

    model: Any
    history: loop.History


def train(
    x: Any,
    y: Any = None,
    hidden: int | Layer = 100,
    hidden_type: LayerChoice = "binary",
    visible_type: LayerChoice = None,
    seed: Any = None,
    *,
    output_type: LayerChoice = None,
    latent_outputs: int | None = None,
    binarize: bool | float = False,
    sample_weight: Any = None,
    init: Model | None = None,
    method: str = "auto",
    updates: int | None = None,
    batch_size: int = 100,
    sweeps: int | None = None,
    learning_rate: float | Callable[[Any], Any] | None = None,
    settings: Settings | None = None,
) -> Run:
    """Learn an `RBM` of `x` by maximum likelihood, or a `ThreeLayerRBM` from `x` to `y`.

    Wherever a type is asked for, a layer serves too. It gives the shape, the number of categories,
    and the values of any parameters that are held fixed. The paper's machine, for example, is
    `train(x, hidden=Gaussian(np.zeros(P), beta), settings=Settings(fixed=["theta", "gamma"]))`.

    Args:
        x: Rows of any shape, with NaN where a value is missing.
        y: A column of class labels (text or whole numbers), or rows of outputs.
        hidden: The number of hidden units.
        hidden_type: A unit type's name, such as "binary", "gaussian" or "drelu".
        visible_type: By default Binary for 0/1 data, Spin for ±1, and otherwise Gaussian.
        output_type: Likewise, or Potts for class labels.
        latent_outputs: Without `y`, the size of an output layer that is never observed.
        binarize: A threshold above which `x` is on, or True for the middle of its range.
        sample_weight: Each row's weight.
        init: A model to go on from. It sets the layers and the encoding.
        method: "pcd" keeps chains between updates, and "cd" starts them from each batch.
        sweeps: Gibbs sweeps per update: the k of PCD-k and CD-k.
        learning_rate: The top of the default schedule, or an Optax schedule.
    """
    settings = Settings() if settings is None else settings
    method = checks.one_of("method", method, ("auto", "pcd", "cd"))
    dtype, rng = boundary.working_dtype(settings.dtype), checks.generator(seed)
    if init is not None:
        sides, hidden = layout.sides_of(init, x, y), init.hidden
    else:
        hidden = layout.unobserved_layer("hidden", hidden, hidden_type)
        sides = [layout.input_side(x, visible_type, binarize)]
        if y is not None and latent_outputs is not None:
            raise InputError("outputs are either given as y or latent; leave out one of the two")
        if y is not None:
            sides.append(layout.output_side(y, output_type))
        elif latent_outputs is not None:
            latent = layout.unobserved_layer(
                "latent_outputs", latent_outputs, output_type or type(sides[0].layer.parts[0])
            )
            sides.append(layout.latent_side(latent, len(sides[0].states)))
    sides, weights = _weighted(sides, sample_weight)
    names = ["visible"] if len(sides) == 1 else ["input", "output"]
    layers = [side.layer for side in sides]
    fixed = Fixed.named(settings.fixed, dict(zip(names, layers, strict=True)), hidden)
    if init is None and any(fixed.weights):
        raise InputError("fixed weights need values; give a model as init")

    visible = Joined(*layers)
    checks.fits_in_memory(
        "these weights", 64 * visible.size * hidden.size, "use fewer hidden units"
    )
    given = (
        Flat(visible, Joined(hidden), np.zeros((visible.size, hidden.size)))
        if init is None
        else Flat.of(init.free())
    ).astype(np.float64)
    raw, counts = zip(
        *(feature_moments(Joined(s.layer), s.states, weights) for s in sides), strict=True
    )
    moments = start.smoothed(visible, Moments(*np.hstack(raw)), np.hstack(counts))
    frame = Frame.fitted(visible, moments.mean * (not fixed.any_field), np.sqrt(moments.var))
    sites = visible.site_of_feature
    moments = Moments(
        (moments.mean - frame.origin[sites]) / frame.unit[sites],
        moments.var / frame.unit[sites] ** 2,
    )
    base = start.matched(visible, moments)
    machine = frame.machine(given)
    if init is None:
        own = start.matched(
            visible, start.with_fixed_variance(machine.visible, moments, fixed.visible)
        )
        machine = machine._replace(visible=start.with_fixed(own, machine.visible, fixed.visible))

    data = compact_rows([side.states for side in sides], base, frame, dtype, rng)
    plan = _plan(settings, method, fixed, sides, data, supervised=y is not None)
    if plan.persistent and plan.conditional_share and not plan.objective.enumerated_share:
        data = data._replace(guesses=data.states.copy())
    course = _course(len(weights), machine, updates, batch_size, sweeps, learning_rate)
    order = RowOrder(weights, rng)
    with boundary.precision(dtype):
        rows = data.states[order.take(settings.chains or course.batch_size)]
        moments = jax.tree.map(lambda x: x.astype(dtype), moments)
        state = start.first_state(
            plan, init is None, machine.astype(dtype), moments, rows, boundary.random_key(rng)
        )
        state, history = loop.run(plan, state, data, order, course)

    back = frame.inverse()
    trained = back.machine(state.machine.astype(dtype if visible.discrete else np.float64))
    return Run(_model(_restored(trained, given, fixed), back.layer(base), sides, hidden), history)


def _weighted(sides: list[Side], sample_weight: Any) -> tuple[list[Side], np.ndarray]:
    """The rows that count, and their weights, which average 1."""
    rows = len(sides[0].states)
    if len(sides[-1].states) != rows:
        raise InputError(f"x has {rows} rows and y has {len(sides[-1].states)}; give one y per row")
    if sample_weight is None:
        return sides, np.ones(rows)
    weights = checks.finite_numbers("sample_weight", sample_weight).astype(np.float64)
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight has the shape {weights.shape}; give one for each of {rows} rows"
        )
    if weights.min() < 0 or not weights.any():
        raise InputError("sample weights must be 0 or more, and not all 0")
    kept = weights > 0
    if not kept.all():
        sides = [side._replace(states=side.states[kept]) for side in sides]
    weights = weights[kept] / weights.max()
    return sides, weights / weights.mean()


def _plan(
    settings: Settings, method: str, fixed: Fixed, sides: list[Side], data: Batch, supervised: bool
) -> Plan:
    inputs, visible = sides[0].layer, Joined(*(side.layer for side in sides))
    complete = len(visible.parts)
    if data.unobserved is not None:
        complete = [gaps.any() for _, gaps in visible.split(data.unobserved, "state_shape")].index(
            True
        )
    share = settings.conditional_share if supervised else 0.0
    enumerable = sides[-1].layer.state_count <= _MOST_ENUMERATED_OUTPUTS and complete >= len(
        inputs.parts
    )
    penalty = Penalty(settings.l1, settings.l2, settings.squared_l1)
    objective = Objective(penalty, len(inputs.parts), share if enumerable else 0.0)
    return Plan(objective, share, method != "cd", complete, fixed, settings.optimizer or adam)


def _course(
    rows: int, machine: Flat, updates: Any, batch_size: int, sweeps: Any, rate: Any
) -> loop.Course:
    batch_size = checks.whole_number("batch_size", batch_size)
    if updates is None:
        updates = int(np.clip(50 * rows / batch_size, 3000, 30000))
    updates = checks.whole_number("updates", updates)
    sweeps = checks.whole_number("sweeps", 3 if sweeps is None else sweeps)
    if rate is None:
        rate = 0.1 / (machine.visible.sites**0.5 + machine.hidden.sites**0.5)
    if callable(rate):
        return loop.Course(updates, batch_size, sweeps, lambda n: np.asarray(jax.vmap(rate)(n)))
    top = checks.positive_number("learning_rate", rate)
    return loop.Course(
        updates, batch_size, sweeps, lambda n: top * np.minimum(2 * (1 - n / updates), 1)
    )


def _restored(trained: Flat, given: Flat, fixed: Fixed) -> Flat:
    """Fixed parameters exactly as they were given, without the rounding of the frame."""
    held = np.repeat(fixed.weights, [part.size for part in given.visible.parts])[:, None]
    exact = trained.weights.dtype == np.float64 or not any(map(any, fixed))
    return Flat(
        start.with_fixed(trained.visible, given.visible, fixed.visible),
        start.with_fixed(trained.hidden, given.hidden, fixed.hidden),
        np.where(held, given.weights, trained.weights),
    ).astype(trained.weights.dtype if exact else np.float64)


def _model(machine: Flat, base: Joined, sides: list[Side], hidden: Layer) -> Model:
    def shaped(layer: Joined, like: Layer) -> Layer:
        return layer if isinstance(like, Joined) else layer.parts[0]

    hidden = shaped(machine.hidden, hidden)
    layers, weights = [], []
    for own, side in zip(machine.divided(len(sides[0].layer.parts)), sides, strict=False):
        layers.append(layer := shaped(own.visible, side.layer))
        flat = isinstance(layer, Joined) or isinstance(hidden, Joined)
        weights.append(own.weights if flat else own.weights.reshape(layer.shape + hidden.shape))
    if len(sides) == 1:
        return RBM(layers[0], hidden, weights[0], encoding=sides[0].encoding, base=base)
    return ThreeLayerRBM(
        layers[0], hidden, layers[1], weights[0], weights[1],
        encoding=sides[0].encoding, output_encoding=sides[1].encoding, base=base,
    )  # fmt: skip
