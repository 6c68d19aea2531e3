"""`impute`: completing rows that have gaps."""

from dataclasses import replace
from typing import Any

import numpy as np

from boltzfield import checks
from boltzfield.data import frames
from boltzfield.data.alignment import Alignment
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
    temperature: float = 1.0,
    power: int = 1,
) -> Any:
    """A copy of `x` with each gap filled in, and every other cell unchanged.

    For a three-layer machine, a row holds the inputs, or the inputs and then the outputs. A data
    frame comes back as a data frame, and sequences as an `Alignment`.

    Args:
        fill: "best" is the mean of a real unit and the mode of a discrete one. "mean" is the mean
            of 0/1 and ±1 values too. "sample" is one joint draw for each row.
        method, sweeps: As for `predict`.
        temperature, power: As for `sample`.
    """
    checks.one_of("fill", fill, ("best", "mean", "sample"))
    given = rows.given_rows("x", x, model)
    states, gaps = rows.visible_states("x", given, model), np.isnan(given)
    result = given.astype(np.result_type(given, np.float32))
    if (open_rows := gaps.any(axis=1)).any():
        if fill == "sample":
            options: Any = {"seed": seed, "temperature": temperature, "power": power}
            filled = sample(
                model, open_rows.sum(), sweeps, None, given[open_rows], **options
            ).visible
        else:
            prepared = Prepared.of(model).sharpened(temperature, power)
            law = conditional(
                prepared, prepared.frame.states(states[open_rows]), 0, seed, method, sweeps
            )
            states = np.nan_to_num(states).astype(np.float64)
            states[open_rows] = law.best(modes=fill == "best")
            filled = rows.visible_values(states, model, like=given)[open_rows]
        result[gaps] = filled.reshape(len(filled), -1)[:, : given.shape[1]][gaps[open_rows]]

    if rows.are_sequences(x, model.encoding):
        known = Alignment.given(x)
        return replace(rows.as_alignment(result, model, known.names), numbers=known.numbers)
    if frames.is_frame(x) and x.ndim == 2:
        return _filled_frame(x, result, gaps, model)
    cells = rows.as_array("x", x)
    if any(isinstance(cell, str) for cell in (cells.flat if cells.dtype == object else ())):
        filled = np.array(rows.as_cells(result, model), object).T
        return np.where(gaps, filled, cells.reshape(gaps.shape)).reshape(cells.shape)
    return result.reshape(cells.shape)


def _filled_frame(frame: Any, result: np.ndarray, gaps: np.ndarray, model: Model) -> Any:
    frame, cells = frame.copy(), rows.as_cells(result, model)
    places = rows.visible_columns("x", frame, model) or range(len(cells))
    for place, own, values in zip(places, gaps.T, cells, strict=True):
        if own.any():
            frame.isetitem(place, frames.with_gaps_filled(frame.iloc[:, place], own, values))
    return frame
