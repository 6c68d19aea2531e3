"""`train`: from a user's arrays to a plain model in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from boltzfield import boundary, checks
from boltzfield.layers import Layer
from boltzfield.models import Model
from boltzfield.training import layout, loop, start
from boltzfield.training.dataset import Batch, RowOrder, compact_rows
from boltzfield.training.layout import LayerChoice
from boltzfield.training.objective import Objective, Penalty
from boltzfield.training.problem import Problem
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
    if init is None:
        hidden = layout.unobserved_layer("hidden", hidden, hidden_type)
        sides = layout.new_sides(x, y, visible_type, output_type, latent_outputs, binarize)
    else:
        sides, hidden = layout.sides_of(init, x, y), init.hidden
    problem = Problem.posed(sides, hidden, sample_weight, settings.fixed, init)
    course = _course(problem, updates, batch_size, sweeps, learning_rate)
    blocks = [side.states for side in problem.sides]
    data = compact_rows(blocks, problem.base, problem.frame, dtype, rng)
    plan = _plan(problem, data, settings, method, supervised=y is not None)
    if plan.persistent and plan.conditional_share and not plan.objective.enumerated_share:
        data = data._replace(guesses=data.states.copy())

    order = RowOrder(problem.weights, rng)
    with boundary.precision(dtype):
        first = jax.tree.map(lambda x: x.astype(dtype), (problem.first, problem.moments))
        rows = data.states[order.take(settings.chains or course.batch_size)]
        state = start.first_state(plan, init is None, *first, rows, boundary.random_key(rng))
        state, history = loop.run(plan, state, data, order, course)
    return Run(problem.model(state.machine), history)


def _plan(problem: Problem, data: Batch, settings: Settings, method: str, supervised: bool) -> Plan:
    inputs, outputs = problem.sides[0].layer, problem.sides[-1].layer
    complete = len(problem.base.parts)
    if data.unobserved is not None:
        parts = problem.base.split(data.unobserved, "state_shape")
        complete = [gaps.any() for _, gaps in parts].index(True)
    share = settings.conditional_share(inputs.sites, outputs.sites) if supervised else 0.0
    enumerable = outputs.state_count <= _MOST_ENUMERATED_OUTPUTS and complete >= len(inputs.parts)
    penalty = Penalty(settings.l1, settings.l2, settings.squared_l1)
    objective = Objective(penalty, len(inputs.parts), share if enumerable else 0.0)
    return Plan(
        objective, share, method != "cd", complete, problem.fixed, settings.optimizer or adam
    )


def _course(problem: Problem, updates: Any, batch_size: int, sweeps: Any, rate: Any) -> loop.Course:
    rows, machine = len(problem.weights), problem.first
    batch_size = checks.whole_number("batch_size", batch_size)
    if updates is None:
        updates = int(np.clip(50 * rows / batch_size, 3000, 30000))
    updates = checks.whole_number("updates", updates)
    sweeps = checks.whole_number("sweeps", 3 if sweeps is None else sweeps)
    if rate is None:
        rate = 0.2 / (machine.visible.sites**0.5 + machine.hidden.sites**0.5)
    if callable(rate):
        return loop.Course(updates, batch_size, sweeps, lambda n: np.asarray(jax.vmap(rate)(n)))
    top = checks.positive_number("learning_rate", rate)
    return loop.Course(
        updates, batch_size, sweeps, lambda n: top * np.minimum(2 * (1 - n / updates), 1)
    )
