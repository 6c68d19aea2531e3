"""Users' arrays, data frames and sequences as checked states, with NaN where unobserved."""

from typing import Any

import numpy as np

from boltzfield import boundary, checks
from boltzfield.data import alphabets, frames
from boltzfield.data.alignment import Alignment
from boltzfield.data.encoding import Encoding
from boltzfield.errors import InputError
from boltzfield.layers import Layer
from boltzfield.models.rbm import RBM
from boltzfield.models.three_layer import Model, ThreeLayerRBM


def checked_model(model: Any, name: str = "the model") -> Model:
    if not isinstance(model, Model):
        raise InputError(f"{name} must be an RBM or a ThreeLayerRBM, not {type(model).__name__}")
    return model


def sides(model: Model) -> list[tuple[Layer, Encoding]]:
    """The visible layer, or the inputs and the outputs, each with its encoding."""
    if isinstance(checked_model(model), ThreeLayerRBM):
        return [(model.input, model.encoding), (model.output, model.output_encoding)]  # type: ignore[union-attr]
    return [(model.free().visible, model.encoding)]


def as_array(name: str, values: Any) -> np.ndarray:
    """Numbers or labels, with at least one row."""
    try:
        array = checks.numbers(name, values) if hasattr(values, "toarray") else np.asarray(values)
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{name} has rows of different lengths; fill gaps with NaN") from None
    if array.shape[:1] == (0,):
        raise InputError(f"{name} has no rows; give at least one")
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "replace").astype(object)
    # Among text, NumPy would turn a missing label into the word "nan".
    return np.asarray(values, object) if array.dtype.kind == "U" else array


def is_one_row(shape: tuple[int, ...], row: tuple[int, ...]) -> bool:
    """Whether an array of this shape is a single row without a batch axis."""
    return shape in (row, (int(np.prod(row)),)) and shape[1:] != row


def alphabet_of(model: Any) -> str:
    if not (isinstance(model, RBM) and model.encoding.alphabet):
        raise InputError("this model knows no alphabet; train one on an alignment")
    return model.encoding.alphabet


def are_sequences(values: Any, encoding: Encoding) -> bool:
    first = values[0] if isinstance(values, list | tuple) and values else values
    return isinstance(values, Alignment) or (bool(encoding.alphabet) and isinstance(first, str))


def layer_rows(name: str, values: Any, layer: Layer, encoding: Encoding) -> np.ndarray:
    """(rows, sites) of numbers, for the user's values of one layer."""
    if are_sequences(values, encoding):
        rows = encoding.sequence_rows(values)
        if rows.shape[1] != layer.sites:
            raise InputError(
                f"{name} has {rows.shape[1]} match columns, but the model has {layer.sites}; "
                "align the sequences to the model's family"
            )
        return rows
    if encoding.names and (found := _names_in(values, encoding.names, {layer.sites})):
        values = values.iloc[
            :, frames.positions(frames.source(name, values), found, encoding.names)
        ]
    cells = _cells(name, values, layer.state_shape)
    return encoding.rows(name, cells) if frames.is_frame(cells) else checks.numbers(name, cells)


def layer_states(name: str, values: Any, layer: Layer, encoding: Encoding) -> np.ndarray:
    return encoded(name, layer_rows(name, values, layer, encoding), layer, encoding)


def encoded(name: str, rows: np.ndarray, layer: Layer, encoding: Encoding) -> np.ndarray:
    states = encoding.encode(name, rows)
    layer.check(name, states, encoding.site_names)
    return states


def visible_names(model: Model) -> tuple[str, ...] | None:
    """The names of the inputs and then the outputs, if the inputs have any."""
    inputs = model.encoding.names
    if not isinstance(model, ThreeLayerRBM) or not inputs:
        return inputs
    numbered = (f"output_{site + 1}" for site in range(model.output.sites))
    outputs = model.output_encoding.names or numbered
    return inputs + tuple(f"{name}_out" if name in inputs else name for name in outputs)


def visible_columns(name: str, values: Any, model: Model) -> list[int] | None:
    """Where a data frame has the inputs, and the outputs if it has any; None if by position."""
    inputs, every = model.encoding.names, visible_names(model)
    if not (inputs and every and (found := _names_in(values, every, {len(inputs), len(every)}))):
        return None
    has_outputs = max(frames.matches(every[len(inputs) :], found), default=-1) >= 0
    return frames.positions(frames.source(name, values), found, every if has_outputs else inputs)


def given_rows(name: str, values: Any, model: Model) -> np.ndarray:
    """The user's values as (rows, sites) of numbers: all visible units, or only the inputs."""
    (layer, encoding), *outputs = sides(model)
    if (columns := visible_columns(name, values, model)) is not None:
        values = values.iloc[:, columns].set_axis(
            (visible_names(model) or ())[: len(columns)], axis=1
        )
    whole = sum(own.sites for own, _ in sides(model))
    if outputs and not isinstance(values, Alignment):
        values = values if frames.is_frame(values) else as_array(name, values)
        if values.shape[-1:] == (whole,):
            cells = _cells(name, values, (whole,))
            if not frames.is_frame(cells):
                return checks.numbers(name, cells)
            x, y = cells.iloc[:, : layer.sites], cells.iloc[:, layer.sites :]
            return np.hstack([encoding.rows(name, x), outputs[0][1].rows(name, y)])
    return layer_rows(name, values, layer, encoding)


def padded(rows: np.ndarray, model: Model) -> np.ndarray:
    """Rows over all visible units, with NaN for outputs that were not given."""
    if not isinstance(model, ThreeLayerRBM) or rows.shape[1] > model.input.sites:
        return rows
    return np.hstack([rows, np.full((len(rows), model.output.sites), np.nan, np.float32)])


def visible_states(name: str, rows: np.ndarray, model: Model) -> np.ndarray:
    """Checked states of all visible units, for what `given_rows` made."""
    names = name, f"the output part of {name}"
    blocks = zip(names, _by_side(padded(rows, model), model), sides(model), strict=False)
    return _joined([encoded(own, block, *side) for own, block, side in blocks])


def joint_states(model: Model, x: Any, y: Any) -> np.ndarray:
    """Checked states of all visible units. Without `y`, `x` may hold the outputs too."""
    if y is None:
        return visible_states("x", given_rows("x", x, model), model)
    if not isinstance(model, ThreeLayerRBM):
        raise InputError("this model has no output layer for y; leave it out")
    inputs = layer_states("x", x, model.input, model.encoding)
    outputs = layer_states("y", y, model.output, model.output_encoding)
    checks.paired(inputs, outputs)
    return np.hstack([inputs, outputs])


def visible_values(states: np.ndarray, model: Model, like: np.ndarray | None = None) -> np.ndarray:
    """The inverse of `visible_states`, on the scale of the user's rows `like`."""
    like = None if like is None else _by_side(like, model)[0]
    pairs = zip(_by_side(states, model), sides(model), strict=True)
    return _joined([encoding.decode(block, like) for block, (_, encoding) in pairs])


def as_cells(rows: np.ndarray, model: Model) -> list[np.ndarray]:
    """The columns of complete rows, with each category as the user spelt it."""
    pairs = zip(_by_side(rows, model), sides(model), strict=True)
    return [column for block, (_, own) in pairs if block.size for column in own.cells(block)]


def as_alignment(rows: np.ndarray, model: Model, names: tuple[str, ...]) -> Alignment:
    if not (alphabet := model.encoding.alphabet):
        raise InputError("this model was not trained on sequences, so its rows are none")
    letters = alphabets.decode(_by_side(rows, model)[0], alphabet)
    return Alignment(names, letters, alphabet, np.arange(letters.shape[1]) + 1)


def _names_in(values: Any, wanted: tuple[str, ...], widths: set[int]) -> tuple[str, ...] | None:
    """A table without a header goes by its columns' numbers, if the training's table did."""
    if not (frames.is_frame(values) and values.ndim == 2):
        return None
    if names := frames.column_names(values):
        return names
    numbered = frames.numbered_names(values.shape[1])
    by_number = wanted[0].startswith("column_")
    return (
        numbered
        if by_number and (set(wanted) <= set(numbered) or len(numbered) not in widths)
        else None
    )


def _cells(name: str, values: Any, shape: tuple[int, ...]) -> Any:
    """`values` as (rows, sites): an array of numbers, or else a data frame."""
    sites = int(np.prod(shape))
    if frames.is_frame(values) and values.shape[1:] == (sites,) and len(values):
        return values
    array = as_array(name, values)
    # Rows may be flat, or images for a flat layer, but never another arrangement of a grid.
    flat = len(shape) <= 1 and array.ndim > 1 and array[0].size == sites
    lone = (array.ndim <= 1 and sites == 1) or array.shape in (shape, (sites,))
    if not (flat or lone or (array.ndim and array.shape[1:] in (shape, (sites,)))):
        raise boundary.shape_error(name, array.shape, shape)
    if array.dtype != object:
        return array.reshape(-1, sites)
    import pandas as pd

    return pd.DataFrame(array.reshape(-1, sites))


def _by_side(rows: np.ndarray, model: Model) -> list[np.ndarray]:
    three = isinstance(model, ThreeLayerRBM)
    return np.split(rows, [sides(model)[0][0].sites] if three else [], axis=1)


def _joined(blocks: list[np.ndarray]) -> np.ndarray:
    return np.hstack(blocks) if len(blocks) > 1 else blocks[0]
