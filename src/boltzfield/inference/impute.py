"""`impute`: completing rows that have gaps."""

from typing import Any

import numpy as np

from boltzfield import checks
from boltzfield.data.encoding import column_names
from boltzfield.inference.conditional import conditional
from boltzfield.models import Model, ThreeLayerRBM, rows
from boltzfield.sampling.prepared import Prepared
from boltzfield.sampling.sample import sample


def impute(
    model: Model,
    x: Any,
    seed: Any = None,
    *,
    fill: str = "best",
    method: str = "auto",
    sweeps: int | None = None,
) -> np.ndarray:
    """A copy of `x` with each NaN filled in, and every other cell unchanged.

    For a three-layer machine, a row holds the inputs, or the inputs and then the outputs.

    Args:
        fill: "best" is the mean of a real unit and the mode of a discrete one. "mean" is the mean
            of Binary and Spin units too. "sample" is one joint draw for each row.
        method, sweeps: As for `predict`.
    """
    checks.one_of("fill", fill, ("best", "mean", "sample"))
    shape, found = rows.visible_shape(model), column_names(x)
    if (columns := rows.visible_columns("x", found, model)) is not None:
        result = checks.numbers("x", x).astype(np.float64)
        own = result[:, columns]
        result[:, columns] = impute(model, own, seed, fill=fill, method=method, sweeps=sweeps)
        return result

    x = checks.numbers("x", x)
    if isinstance(model, ThreeLayerRBM) and x.shape[-1:] != shape:
        shape = model.input.state_shape
    given, _ = rows.as_rows("x", x, shape)
    absent = np.prod(rows.visible_shape(model), dtype=int) - given.shape[1]
    whole = np.hstack([given, np.full((len(given), absent), np.nan, np.float32)])
    states = rows.visible_states("x", whole, model)

    result, gaps = whole[:, : given.shape[1]], np.isnan(given)
    if (open_rows := gaps.any(axis=1)).any():
        whole = whole[open_rows]
        if fill == "sample":
            filled = sample(model, len(whole), sweeps, clamp=whole, seed=seed).visible
        else:
            prepared = Prepared.of(model)
            law = conditional(
                prepared, prepared.frame.states(states[open_rows]), 0, seed, method, sweeps
            )
            filled = rows.visible_values(law.best(modes=fill == "best"), model, like=whole)
        result[gaps] = filled.reshape(len(whole), -1)[:, : given.shape[1]][gaps[open_rows]]
    return result.reshape(x.shape)
