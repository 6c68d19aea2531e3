"""`impute`: completing rows that have gaps."""

from typing import Any

import numpy as np

from boltzfield import checks
from boltzfield.data.encoding import column_names
from boltzfield.inference.conditional import conditional
from boltzfield.models import Model, rows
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

    For a three-layer machine, a row holds the inputs, or the inputs and then the outputs. A data
    frame comes back as an array with the same columns, of objects if it holds text.

    Args:
        fill: "best" is the mean of a real unit and the mode of a discrete one. "mean" is the mean
            of Binary and Spin units too. "sample" is one joint draw for each row.
        method, sweeps: As for `predict`.
    """
    checks.one_of("fill", fill, ("best", "mean", "sample"))
    given = rows.given_rows("x", x, model)
    states, gaps = rows.visible_states("x", given, model), np.isnan(given)
    result = given.astype(np.result_type(given, np.float32))
    if (open_rows := gaps.any(axis=1)).any():
        if fill == "sample":
            filled = sample(
                model, open_rows.sum(), sweeps, clamp=given[open_rows], seed=seed
            ).visible
        else:
            prepared = Prepared.of(model)
            own = prepared.frame.states(states[open_rows])
            states = states.astype(np.float64)
            states[open_rows] = conditional(prepared, own, 0, seed, method, sweeps).best(
                fill == "best"
            )
            filled = rows.visible_values(np.nan_to_num(states), model, like=given)[open_rows]
        result[gaps] = filled.reshape(len(filled), -1)[:, : given.shape[1]][gaps[open_rows]]

    cells = np.asarray(x, object if column_names(x) else None)
    if cells.dtype != object:
        return result.reshape(cells.shape)
    cells, columns = (
        cells.reshape(len(given), -1).copy(),
        rows.visible_columns("x", column_names(x), model),
    )
    own_columns = slice(None) if columns is None else columns
    cells[:, own_columns] = np.where(gaps, rows.with_labels(result, model), cells[:, own_columns])
    has_text = any(isinstance(cell, str) for cell in cells.flat)
    return (cells if has_text else checks.numbers("x", cells)).reshape(np.shape(x))
