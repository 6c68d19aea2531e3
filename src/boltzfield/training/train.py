"""`train`: from a user's arrays to a plain model in the user's units."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from boltzfield import boundary, checks
from boltzfield.errors import ReliabilityWarning
from boltzfield.layers import Layer
from boltzfield.models import Model
from boltzfield.models.flat import Flat
from boltzfield.models.history import History
from boltzfield.models.independent import uncoupled
from boltzfield.training import layout, planning, start
from boltzfield.training.dataset import RowOrder, compact_rows
from boltzfield.training.layout import LayerChoice
from boltzfield.training.loop import Loop, thinned
from boltzfield.training.problem import Problem
from boltzfield.training.scores import Scorer
from boltzfield.training.settings import Settings
from boltzfield.training.watch import FinalCheck, Watch


@dataclass(frozen=True)
class Run:
    """The outcome of `train`.

    Attributes:
        history: Equally long arrays by name, with an entry for each look at the machine.
        reliable: False if the model is known to have fallen out of equilibrium.
        events: What the training did about what it saw, in words.
    """

    model: Any
    history: History
    reliable: bool
    events: tuple[str, ...]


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
    batch_size: int | None = None,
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
        method: "auto" watches the likelihood, keeps its chains in equilibrium, stops when held-out
            rows gain no more, and returns the best model. "pcd" keeps plain chains between updates
            and "cd" starts them from each batch; both do just as they are told.
        updates: How many at most.
        sweeps: Gibbs sweeps per update: the k of PCD-k and CD-k.
        learning_rate: The top of the default schedule, or an Optax schedule.
    """
    settings = Settings() if settings is None else settings
    method = checks.one_of("method", method, ("auto", "pcd", "cd"))
    dtype, rng = boundary.working_dtype(settings.dtype), checks.generator(seed)
    x, y, weights = layout.weighted_rows(x, y, sample_weight)
    if init is None:
        hidden = layout.unobserved_layer("hidden", hidden, hidden_type)
        sides = layout.new_sides(x, y, visible_type, output_type, latent_outputs, binarize)
    else:
        sides, hidden = layout.sides_of(init, x, y), init.hidden
    problem = Problem.posed(sides, hidden, weights, settings.fixed, init)
    data = compact_rows(
        [side.states for side in problem.sides], problem.base, problem.frame, dtype, rng
    )
    plan = planning.plan(problem, data, settings, method, supervised=y is not None)
    if method != "cd" and plan.conditional_share and not plan.objective.enumerated_share:
        data = data._replace(guesses=data.states.copy())
    course = planning.course(problem, plan, method, updates, batch_size, sweeps, learning_rate)
    held_out = planning.held_out_rows(
        problem.weights, data, settings.held_out if method == "auto" else 0, rng
    )
    order = RowOrder(np.where(held_out, 0, problem.weights), rng)

    with boundary.precision(dtype):
        first = jax.tree.map(lambda x: x.astype(dtype), (problem.first, problem.moments))
        chains = settings.chains or planning.chains(problem, plan, course)
        state = start.first_state(
            plan, init is None, *first, data.states[order.take(chains)], boundary.random_key(rng)
        )
        ladder = [problem.frame.machine(Flat.of(rung)) for rung in (init.ladder if init else ())]
        ladder = ladder or [uncoupled(jax.device_get(state.machine), problem.base)]
        scorer = Scorer(problem, plan, data, held_out, ladder[0], rng)
        kind = Watch if method == "auto" else FinalCheck
        watch = kind(scorer, problem.first, plan, ladder, settings.exact, rng)
        outcome = Loop(plan, data, order, course, watch).run(state)
    if outcome.complaint:
        warnings.warn(outcome.complaint, ReliabilityWarning, stacklevel=2)
    # Only machines whose chains were kept in equilibrium make a ladder worth climbing.
    ladder = ladder + outcome.snapshots if plan.method in ("exact", "weighted") else ladder[:1]
    model = problem.model(outcome.machine, thinned(ladder))
    model = model.unchecked(history=outcome.history)
    return Run(model, outcome.history, not outcome.complaint, outcome.events)
