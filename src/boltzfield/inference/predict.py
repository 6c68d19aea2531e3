"""`predict`: the outputs of a three-layer machine, given its inputs."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from boltzfield import devices
from boltzfield.data.encoding import Encoding
from boltzfield.errors import InputError
from boltzfield.inference.conditional import Conditional, conditional
from boltzfield.layers import Layer, Potts
from boltzfield.models import ThreeLayerRBM, rows
from boltzfield.sampling.prepared import Prepared
from boltzfield.sampling.sample import as_states
from boltzfield.stream import pieces

if TYPE_CHECKING:
    import pandas as pd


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
    _output: tuple[Layer, Encoding] = field(repr=False)

    def to_frame(self) -> "pd.DataFrame":
        """Each output's `prediction`, then its probabilities or, if it is real, its error."""
        import pandas as pd

        layer, encoding = self._output
        values = np.reshape(self.values, (-1, layer.sites))
        chances = np.nan if self.probabilities is None else self.probabilities
        details = iter(np.where(np.isnan(chances), self.error, chances).reshape(len(values), -1).T)
        names = encoding.names or range(1, layer.sites + 1)
        suffixes = [f"_{name}" if layer.sites > 1 else "" for name in names]
        table = {f"prediction{suffix}": own for suffix, own in zip(suffixes, values.T, strict=True)}
        parts = (part for part in layer.parts for _ in range(part.sites))
        for site, (part, suffix) in enumerate(zip(parts, suffixes, strict=True)):
            labels = encoding.categories[site] if encoding.categories else None
            if isinstance(part, Potts):
                endings = [f"_{label}" for label in labels or range(part.categories)]
            else:
                endings = [f"_{labels[1]}" if labels else ""]
            title = "probability" if part.discrete else "error"
            table |= {f"{title}{suffix}{ending}": next(details) for ending in endings}
        return pd.DataFrame(table).infer_objects()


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
    prepared, first_output, rng = (
        Prepared.of(machine),
        len(machine.input.parts),
        devices.generator(seed),
    )
    laws = []
    for piece, _ in pieces(x):
        states = rows.layer_states("x", piece, machine.input, machine.encoding)
        states = prepared.frame.states(rows.padded(states, machine))
        laws.append(conditional(prepared, states, first_output, rng, method, sweeps))
    law = Conditional.joined(laws)

    values = encoding.decode(law.best())
    classes = np.array(encoding.classes) if encoding.classes else None
    if encoding.categories:
        columns = encoding.cells(values)
        values = np.column_stack(columns) if classes is None else columns[0].astype(classes.dtype)
    else:
        values = as_states(output, values)
    probabilities, error = (array.reshape(-1, *output.shape) for array in _probabilities(law))
    arrays = values, probabilities if any(part.discrete for part in output.parts) else None, error
    if len(values) == 1 and rows.is_one_row(np.shape(x), machine.input.state_shape):
        arrays = jax.tree.map(lambda array: array[0], arrays)
    return Prediction(*arrays, "exact" if law.exact else "sampling", classes, (output, encoding))


def _probabilities(law: Conditional) -> tuple[np.ndarray, np.ndarray]:
    low = law.layer.per_feature(lambda part: part.support.low if part.discrete else np.nan)
    return (law.means - low) / (1 - low), law.errors / np.nan_to_num(1 - low, nan=1)
