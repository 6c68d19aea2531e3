"""Users' arrays as checked rows of a layer's states, with NaN where a unit is unobserved."""

from typing import Any

import numpy as np

from boltzfield import boundary, checks
from boltzfield.data.encoding import Encoding, column_names, positions
from boltzfield.errors import InputError
from boltzfield.layers import Layer
from boltzfield.models.three_layer import Model, ThreeLayerRBM


def as_rows(name: str, values: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, bool]:
    """`values` as (rows, sites), and whether it was one row without a batch axis."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths; fill gaps with NaN") from None
    sites = int(np.prod(shape))
    if array.shape[:1] == (0,):
        raise InputError(f"{name} has no rows; give at least one")
    # Rows may be flat, or images for a flat layer, but never another arrangement of a grid.
    batched = array.shape[1:] in (shape, (sites,)) or (
        len(shape) <= 1 and array.ndim > 1 and array[0].size == sites
    )
    if batched:
        return array.reshape(len(array), sites), False
    if array.shape in (shape, (sites,)):
        return array.reshape(1, sites), True
    if array.ndim == 1 and sites == 1:
        return array[:, None], False
    raise boundary.shape_error(name, array.shape, shape)


def encoded(name: str, rows: np.ndarray, layer: Layer, encoding: Encoding) -> np.ndarray:
    states = encoding.encode(name, rows)
    layer.check(name, states)
    return states


def checked_model(model: Any, name: str = "the model") -> Model:
    if not isinstance(model, Model):
        raise InputError(f"{name} must be an RBM or a ThreeLayerRBM, not {type(model).__name__}")
    return model


def visible_shape(model: Model) -> tuple[int, ...]:
    """The shape of one row over all visible units: for three layers, inputs and then outputs."""
    model = checked_model(model)
    if isinstance(model, ThreeLayerRBM):
        return (model.input.sites + model.output.sites,)
    return model.visible.state_shape


def visible_names(model: Model) -> tuple[str, ...] | None:
    if not isinstance(model, ThreeLayerRBM) or not model.encoding.names:
        return model.encoding.names
    return model.encoding.names + output_names(model)


def output_names(machine: ThreeLayerRBM) -> tuple[str, ...]:
    numbered = tuple(f"output_{site + 1}" for site in range(machine.output.sites))
    return machine.output_encoding.names or numbered


def visible_columns(name: str, found: tuple[str, ...] | None, model: Model) -> list[int] | None:
    """Where a table with these names has the inputs, and the outputs if it has any."""
    if not (found and model.encoding.names):
        return None
    wanted = visible_names(model) or ()
    has_outputs = not set(wanted[len(model.encoding.names) :]).isdisjoint(found)
    return positions(name, found, wanted if has_outputs else model.encoding.names)


def visible_states(name: str, rows: np.ndarray, model: Model) -> np.ndarray:
    """Checked states for rows of the user's values over all visible units."""
    if not isinstance(model, ThreeLayerRBM):
        return encoded(name, rows, model.visible, model.encoding)
    inputs, outputs = np.split(checks.numbers(name, rows), [model.input.sites], axis=1)
    return np.hstack(
        [
            encoded(name, inputs, model.input, model.encoding),
            encoded(f"the output part of {name}", outputs, model.output, _numeric(model)),
        ]
    )


def joint_states(model: Model, x: Any, y: Any) -> np.ndarray:
    """Checked states of all visible units. Without `y`, `x` may hold the outputs too."""
    shape = visible_shape(model)
    if not isinstance(model, ThreeLayerRBM):
        if y is not None:
            raise InputError("this model has no output layer for y; leave it out")
        return layer_states("x", x, model.visible, model.encoding)
    if y is None and np.shape(x)[-1:] == shape and not column_names(x):
        return visible_states("x", as_rows("x", x, shape)[0], model)
    inputs = layer_states("x", x, model.input, model.encoding)
    if y is None:
        return np.hstack([inputs, np.full((len(inputs), model.output.sites), np.nan, np.float32)])
    outputs = layer_states("y", y, model.output, model.output_encoding)
    check_paired(inputs, outputs)
    return np.hstack([inputs, outputs])


def layer_states(name: str, values: Any, layer: Layer, encoding: Encoding) -> np.ndarray:
    rows, _ = as_rows(name, encoding.in_order(name, values), layer.state_shape)
    return encoded(name, rows, layer, encoding)


def check_paired(inputs: np.ndarray, outputs: np.ndarray) -> None:
    if len(inputs) != len(outputs):
        raise InputError(f"x has {len(inputs)} rows and y has {len(outputs)}; give one y per row")


def visible_values(states: np.ndarray, model: Model, like: np.ndarray | None = None) -> np.ndarray:
    """The inverse of `visible_states`, on the scale of the user's rows `like`."""
    if not isinstance(model, ThreeLayerRBM):
        return model.encoding.decode(states, like)
    inputs, outputs = np.split(states, [model.input.sites], axis=1)
    like = None if like is None else like[:, : model.input.sites]
    return np.hstack([model.encoding.decode(inputs, like), _numeric(model).decode(outputs)])


def _numeric(model: ThreeLayerRBM) -> Encoding:
    """In a row of numbers, a text label stands as its position among the classes."""
    classes = model.output_encoding.classes
    return Encoding() if classes and isinstance(classes[0], str) else model.output_encoding
