"""Users' arrays and data frames as checked rows of states, with NaN where a unit is unobserved."""

from typing import Any

import numpy as np

from boltzfield import boundary, checks
from boltzfield.data.encoding import Encoding, column_names, positions
from boltzfield.errors import InputError
from boltzfield.layers import Layer
from boltzfield.models.three_layer import Model, ThreeLayerRBM


def checked_model(model: Any, name: str = "the model") -> Model:
    if not isinstance(model, Model):
        raise InputError(f"{name} must be an RBM or a ThreeLayerRBM, not {type(model).__name__}")
    return model


def as_array(name: str, values: Any) -> np.ndarray:
    """Numbers or labels, with at least one row."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths; fill gaps with NaN") from None
    if array.shape[:1] == (0,):
        raise InputError(f"{name} has no rows; give at least one")
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "replace")
    # Among text, NumPy would turn a missing label into the word "nan".
    return np.asarray(values, object) if array.dtype.kind == "U" else array


def as_rows(name: str, values: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, bool]:
    """`values` as (rows, sites), and whether it was one row without a batch axis."""
    array, sites = as_array(name, values), int(np.prod(shape))
    if array.ndim == 0 and sites == 1:
        return array.reshape(1, 1), True
    # Rows may be flat, or images for a flat layer, but never another arrangement of a grid.
    if array.shape[1:] in (shape, (sites,)) or (
        len(shape) <= 1 and array.ndim > 1 and array[0].size == sites
    ):
        return array.reshape(len(array), sites), False
    if array.shape in (shape, (sites,)):
        return array.reshape(1, sites), True
    if array.ndim == 1 and sites == 1:
        return array[:, None], False
    raise boundary.shape_error(name, array.shape, shape)


def layer_states(name: str, values: Any, layer: Layer, encoding: Encoding) -> np.ndarray:
    rows, _ = as_rows(name, encoding.in_order(name, values), layer.state_shape)
    states = encoding.encode(name, rows)
    layer.check(name, states)
    return states


def check_paired(inputs: np.ndarray, outputs: np.ndarray) -> None:
    if len(inputs) != len(outputs):
        raise InputError(f"x has {len(inputs)} rows and y has {len(outputs)}; give one y per row")


def visible_names(model: Model) -> tuple[str, ...] | None:
    """The names of the inputs and then the outputs, if the inputs have any."""
    inputs = model.encoding.names
    if not isinstance(model, ThreeLayerRBM) or not inputs:
        return inputs
    numbered = (f"output_{site + 1}" for site in range(model.output.sites))
    outputs = model.output_encoding.names or numbered
    return inputs + tuple(f"{name}_out" if name in inputs else name for name in outputs)


def visible_columns(name: str, found: tuple[str, ...] | None, model: Model) -> list[int] | None:
    """Where a table with these names has the inputs, and the outputs if it has any."""
    if not (found and model.encoding.names):
        return None
    wanted = visible_names(model) or ()
    outputs = {output.casefold() for output in wanted[len(model.encoding.names) :]}
    has_outputs = not outputs.isdisjoint(map(str.casefold, found))
    return positions(name, found, wanted if has_outputs else model.encoding.names)


def given_rows(name: str, values: Any, model: Model) -> np.ndarray:
    """The user's values as (rows, sites) of numbers: all visible units, or only the inputs.

    In a row of numbers, a text label stands as its position among the classes.
    """
    if (columns := visible_columns(name, column_names(values), checked_model(model))) is not None:
        values = values.iloc[:, columns]
    array = as_array(name, values)
    if not isinstance(model, ThreeLayerRBM):
        return checks.numbers(name, as_rows(name, array, model.visible.state_shape)[0])
    whole = (model.input.sites + model.output.sites,)
    rows = as_rows(name, array, whole if array.shape[-1:] == whole else model.input.state_shape)[0]
    if rows.dtype == object and rows.shape[1:] == whole and model.output_encoding.has_text:
        rows = np.hstack([rows[:, :-1], model.output_encoding.encode(name, rows[:, -1:])])
    return checks.numbers(name, rows)


def with_labels(rows: np.ndarray, model: Model) -> np.ndarray:
    """Rows as `given_rows` makes them, with any text labels back in place."""
    if not (isinstance(model, ThreeLayerRBM) and model.output_encoding.has_text):
        return rows
    if rows[0].size == model.input.sites:
        return rows
    return np.hstack([rows[:, :-1], model.output_encoding.decode(rows[:, -1:])], dtype=object)


def padded(rows: np.ndarray, model: Model) -> np.ndarray:
    """Rows over all visible units, with NaN for outputs that were not given."""
    if not isinstance(model, ThreeLayerRBM) or rows.shape[1] > model.input.sites:
        return rows
    return np.hstack([rows, np.full((len(rows), model.output.sites), np.nan, np.float32)])


def visible_states(name: str, rows: np.ndarray, model: Model) -> np.ndarray:
    """Checked states of all visible units, for what `given_rows` made."""
    rows = padded(rows, model)
    if not isinstance(model, ThreeLayerRBM):
        return layer_states(name, rows, model.visible, _numeric(model.encoding))
    x, y = np.split(rows, [model.input.sites], axis=1)
    outputs = layer_states(
        f"the output part of {name}", y, model.output, _numeric(model.output_encoding)
    )
    return np.hstack([layer_states(name, x, model.input, model.encoding), outputs])


def joint_states(model: Model, x: Any, y: Any) -> np.ndarray:
    """Checked states of all visible units. Without `y`, `x` may hold the outputs too."""
    if y is None:
        return visible_states("x", given_rows("x", x, model), model)
    if not isinstance(model, ThreeLayerRBM):
        raise InputError("this model has no output layer for y; leave it out")
    inputs = layer_states("x", x, model.input, model.encoding)
    outputs = layer_states("y", y, model.output, model.output_encoding)
    check_paired(inputs, outputs)
    return np.hstack([inputs, outputs])


def visible_values(states: np.ndarray, model: Model, like: np.ndarray | None = None) -> np.ndarray:
    """The inverse of `visible_states`, on the scale of the user's rows `like`."""
    if not isinstance(model, ThreeLayerRBM):
        return _numeric(model.encoding).decode(states, like)
    x, y = np.split(states, [model.input.sites], axis=1)
    like = None if like is None else like[:, : model.input.sites]
    return np.hstack([model.encoding.decode(x, like), _numeric(model.output_encoding).decode(y)])


def _numeric(encoding: Encoding) -> Encoding:
    return Encoding() if encoding.has_text else encoding
