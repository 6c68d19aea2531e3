"""`predict`: the outputs of a three-layer machine, given its inputs."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from boltzfield import checks
from boltzfield.errors import InputError
from boltzfield.inference.conditional import Conditional, conditional
from boltzfield.models import ThreeLayerRBM, rows
from boltzfield.sampling.prepared import Prepared
from boltzfield.sampling.sample import as_states


@dataclass(frozen=True)
class Prediction:
    """What `predict` returns, with a row for each row of inputs.

    Attributes:
        values: Each discrete output's most probable state or label, and each real one's mean.
        probabilities: Of each category for Potts outputs, and of being 1 for Binary and Spin ones.
            It is NaN for a real output among discrete ones, and None if all are real.
        error: The standard error of each probability, or of a real output's mean; 0 if exact.
        method: "exact", or "sampling" if any row was sampled.
        classes: The labels to which the columns of `probabilities` belong, if there are labels.
    """

    values: np.ndarray
    probabilities: np.ndarray | None
    error: np.ndarray
    method: str
    classes: np.ndarray | None


def predict(
    machine: ThreeLayerRBM,
    x: Any,
    seed: Any = None,
    *,
    method: str = "auto",
    sweeps: int | None = None,
) -> Prediction:
    """The law of the outputs for each row of `x`, in which NaN marks an unobserved input.

    Args:
        method: "auto" sums exactly where it can, and samples otherwise; or "exact", "sampling".
        sweeps: The length of each chain, when sampling.
    """
    if not isinstance(machine, ThreeLayerRBM):
        raise InputError(
            "this model has no outputs to predict; train it with labels, or use impute"
        )
    output, encoding = machine.output, machine.output_encoding
    x, single = rows.as_rows("x", machine.encoding.in_order("x", x), machine.input.state_shape)
    states = rows.visible_states("x", checks.numbers("x", x), machine)
    prepared, first_output = Prepared.of(machine), len(machine.input.parts)
    law = conditional(prepared, prepared.frame.states(states), first_output, seed, method, sweeps)

    values = encoding.decode(as_states(output, law.best()))
    probabilities, error = (array.reshape(-1, *output.shape) for array in _probabilities(law))
    arrays = values, probabilities if any(part.discrete for part in output.parts) else None, error
    values, chances, error = jax.tree.map(lambda array: array[0], arrays) if single else arrays
    classes = None if encoding.classes is None else np.array(encoding.classes)
    return Prediction(values, chances, error, "exact" if law.exact else "sampling", classes)


def _probabilities(law: Conditional) -> tuple[np.ndarray, np.ndarray]:
    low = law.layer.per_feature(lambda part: part.support.low if part.discrete else np.nan)
    return (law.means - low) / (1 - low), law.errors / np.nan_to_num(1 - low, nan=1)
