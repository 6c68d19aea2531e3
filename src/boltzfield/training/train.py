"""`train`: from a user's arrays to a plain model in the user's units."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from boltzfield import boundary, checks, devices, stream
from boltzfield.data.alignment import Alignment
from boltzfield.errors import ReliabilityWarning
from boltzfield.files import PathLike
from boltzfield.layers import Layer
from boltzfield.models import Model
from boltzfield.models.flat import Flat
from boltzfield.models.history import History
from boltzfield.storage.checkpoint import Checkpoints
from boltzfield.training import families, layout, planning
from boltzfield.training.fingerprint import fingerprint
from boltzfield.training.layout import LayerChoice
from boltzfield.training.loop import thinned
from boltzfield.training.problem import Problem
from boltzfield.training.settings import Settings
from boltzfield.training.stages import Stages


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
    hidden_type: LayerChoice = None,
    visible_type: LayerChoice = None,
    seed: Any = None,
    *,
    output_type: LayerChoice = None,
    types: Mapping[str, str] | None = None,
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
    checkpoint: PathLike | None = None,
    checkpoint_every: float = 60.0,
    resume: bool = False,
) -> Run:
    """Learn an `RBM` of `x` by maximum likelihood, or a `ThreeLayerRBM` from `x` to `y`.

    Wherever a type is asked for, a layer serves too. It gives the shape, the number of categories,
    and the values of any parameters that are held fixed. The paper's machine, for example, is
    `train(x, hidden=Gaussian(np.zeros(P), beta), settings=Settings(fixed=["theta", "gamma"]))`.

    Args:
        x: Rows of any shape, with NaN where a value is missing; a data frame; an `Alignment`; or
            a sparse matrix, memory map or HDF5 data set of any size.
        y: A column of class labels (text or whole numbers), or rows of outputs.
        hidden: The number of hidden units.
        hidden_type: A unit type's name, such as "gaussian" or "drelu". By default "binary",
            except for an alignment.
        visible_type: By default Binary for 0/1 data, Spin for ±1, and otherwise Gaussian. Each
            column of a data frame gets a type of its own.
        output_type: Likewise, or Potts for class labels.
        types: By a column's name, "two-valued", "categorical", "real", "non-negative" or "drop".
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
        checkpoint: A file for the training's state, written `checkpoint_every` so many seconds,
            on an interruption, and at the end.
        resume: Go on from that file, to the very model that an unbroken run would give.
    """
    settings = Settings() if settings is None else settings
    method = checks.one_of("method", method, ("auto", "pcd", "cd"))
    dtype, rng = boundary.working_dtype(settings.dtype), devices.generator(seed)
    every = checks.real_number("checkpoint_every", checkpoint_every, minimum=0)
    checkpoints = Checkpoints(checkpoint, every, resume)
    rng.bit_generator.state = checkpoints.remembered("generator", rng.bit_generator.state)
    wishes = planning.Wishes(updates, batch_size, sweeps, learning_rate)
    if isinstance(x, Alignment):
        hidden_type = hidden_type or families.HIDDEN_TYPE
        sample_weight = families.sequence_weights(x) if sample_weight is None else sample_weight
        settings, wishes = families.with_defaults(x, settings, wishes)
    x, y, weights = layout.weighted_rows(
        stream.opened("x", x), stream.opened("y", y), sample_weight
    )
    if init is None:
        hidden = layout.unobserved_layer("hidden", hidden, hidden_type or "binary")
        choices = layout.Choices(visible_type, output_type, latent_outputs, binarize, types)
        sides = layout.new_sides(x, y, choices)
    else:
        sides, hidden = layout.sides_of(init, x, y), init.hidden
    problem = Problem.posed(sides, hidden, weights, settings.fixed, init)
    plan = planning.plan(problem, settings, method, supervised=y is not None)
    course = planning.course(problem, plan, settings, method == "auto", wishes)
    roaming = None if init else planning.roaming(problem, course, settings, wishes)
    if checkpoints.kept:
        given_seed = int(seed) if isinstance(seed, Integral) else None
        checkpoints.check_same(
            fingerprint(
                problem,
                course,
                settings,
                seed=given_seed,
                method=method,
                stages=2 if roaming else 1,
            )
        )

    held_out = planning.held_out_rows(
        problem, plan, settings.held_out if course.watched else 0, rng
    )
    ladder = [problem.frame.machine(Flat.of(rung)) for rung in (init.ladder if init else ())]
    stages = Stages(problem, held_out, ladder, dtype, rng, checkpoints)
    with boundary.precision(dtype):
        outcome = stages.run(course, init is None, roaming)
    if outcome.complaint:
        warnings.warn(outcome.complaint, ReliabilityWarning, stacklevel=2)
    # Only machines whose chains were kept in equilibrium make a ladder worth climbing.
    ladder = stages.ladder + outcome.snapshots if plan.tracks else stages.ladder[:1]
    model = problem.model(outcome.machine, thinned(ladder))
    model = model.unchecked(history=outcome.history)
    return Run(model, outcome.history, not outcome.complaint, outcome.events)
