"""The layers of the machine to train, from the user's choices and the look of the data."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boltzfield import checks
from boltzfield.boundary import slices
from boltzfield.data.encoding import MOST_CLASSES, Encoding, Threshold, column_names
from boltzfield.errors import InputError
from boltzfield.layers import UNIT_TYPES, Binary, Gaussian, Layer, Potts, Spin, Units
from boltzfield.models import Model, ThreeLayerRBM
from boltzfield.models.rows import as_array, check_paired, checked_model, layer_states

# For hidden and latent Potts units that are asked for by name alone.
DEFAULT_CATEGORIES = 4

LayerChoice = str | type[Units] | Layer | None


class Side(NamedTuple):
    """A visible layer with its encoding, and its checked (rows, sites) of states."""

    layer: Layer
    encoding: Encoding
    states: np.ndarray


def unobserved_layer(name: str, size: int | Layer, choice: LayerChoice) -> Layer:
    """A hidden or latent layer, given whole or by its size and type."""
    for given in (size, choice):
        if isinstance(given, Layer):
            return given
    kind, size = _unit_type(f"the type of {name}", choice), checks.whole_number(name, size)
    checks.fits_in_memory(f"{size:,} {name} units", 1000 * size, "use fewer")
    return kind.neutral((size, DEFAULT_CATEGORIES) if issubclass(kind, Potts) else (size,))


def input_side(x: Any, choice: LayerChoice, binarize: bool | float) -> Side:
    array = _narrowed(_with_rows("x", checks.numbers("x", x)))
    if array.ndim == 1:
        raise InputError(f"x has the shape {array.shape}, but needs (rows, columns); reshape it")
    rows, names = array.reshape(len(array), -1), column_names(x)
    if binarize is None or isinstance(binarize, bool | np.bool_):
        threshold = Threshold.fitted(rows) if binarize else None
    else:
        threshold = Threshold.fitted(rows, binarize)
    return _side("x", array, Encoding(names=names, threshold=threshold), "visible_type", choice)


def output_side(y: Any, choice: LayerChoice) -> Side:
    array = _with_rows("y", y)
    lone_column = array.size == len(array)
    if lone_column and (_are_labels(array) if choice is None else _names_potts(choice)):
        encoding = replace(Encoding.of_labels(array.ravel()), names=column_names(y))
        kind = _unit_type("output_type", choice or Potts)
        return known_side("y", array, kind.neutral((len(encoding.classes or ()),)), encoding)
    array = checks.numbers("y", array)
    return _side("y", array, Encoding(names=column_names(y)), "output_type", choice)


def new_sides(
    x: Any, y: Any, visible_type: LayerChoice, output_type: LayerChoice, latent: Any, binarize: Any
) -> list[Side]:
    """The inputs, and the outputs if there are any. Latent ones are by default like the inputs."""
    inputs = input_side(x, visible_type, binarize)
    if latent is None:
        return [inputs] if y is None else [inputs, output_side(y, output_type)]
    if y is not None:
        raise InputError("outputs are either given as y or latent; leave out one of the two")
    kind = output_type or type(inputs.layer.parts[0])
    return [
        inputs,
        latent_side(unobserved_layer("latent_outputs", latent, kind), len(inputs.states)),
    ]


def latent_side(layer: Layer, rows: int) -> Side:
    return Side(layer, Encoding(), np.full((rows, layer.sites), np.nan, np.float32))


def known_side(name: str, values: Any, layer: Layer, encoding: Encoding) -> Side:
    return Side(layer, encoding, layer_states(name, values, layer, encoding))


def sides_of(model: Model, x: Any, y: Any) -> list[Side]:
    """The data for further training of `model`."""
    model = checked_model(model, "init")
    if not isinstance(model, ThreeLayerRBM):
        if y is not None:
            raise InputError("init has no output layer for y; leave out one of the two")
        return [known_side("x", x, model.visible, model.encoding)]
    inputs = known_side("x", x, model.input, model.encoding)
    if y is None:
        latent = latent_side(model.output, len(inputs.states))
        return [inputs, latent._replace(encoding=model.output_encoding)]
    return [inputs, known_side("y", y, model.output, model.output_encoding)]


def _side(name: str, array: np.ndarray, encoding: Encoding, setting: str, choice: Any) -> Side:
    if isinstance(choice, Layer):
        return known_side(name, array, choice, encoding)
    states, shape = encoding.encode(name, array.reshape(len(array), -1)), array.shape[1:]
    kind = _inferred_type(states) if choice is None else _unit_type(setting, choice)
    if issubclass(kind, Potts):
        # The check below names any value that this cannot cover.
        largest = np.nan_to_num(np.fmax.reduce(states, None))
        shape += (int(np.clip(largest, 1, MOST_CLASSES - 1)) + 1,)
    layer = kind.neutral(shape)
    if choice is not None or kind is Gaussian:
        layer.check(name, states)
    return Side(layer, encoding, states)


def _narrowed(array: np.ndarray) -> np.ndarray:
    """Small whole numbers as bytes, which makes every later pass over them several times faster."""
    if array.itemsize == 1:
        return array
    narrow = np.empty(array.shape, np.int8)
    for rows in slices(len(array), max(2**16 // array[0].size, 1)):
        with np.errstate(invalid="ignore"):
            narrow[rows] = array[rows]
        if (narrow[rows] != array[rows]).any():
            return array
    return narrow


def _inferred_type(states: np.ndarray) -> type[Units]:
    for kind in (Binary, Spin):
        support = kind.neutral(()).support
        chunks = slices(len(states), max(2**18 // states.shape[1], 1))
        if not any(support.excludes(states[rows]).any() for rows in chunks):
            return kind
    return Gaussian


def _unit_type(setting: str, choice: Any) -> type[Units]:
    name = choice.__name__ if isinstance(choice, type) else choice
    return UNIT_TYPES[
        checks.one_of(setting, name.lower() if isinstance(name, str) else name, UNIT_TYPES)
    ]


def _names_potts(choice: LayerChoice) -> bool:
    return not isinstance(choice, Layer) and issubclass(_unit_type("output_type", choice), Potts)


def _are_labels(column: np.ndarray) -> bool:
    """Text and whole numbers are class labels; other numbers are a quantity."""
    if column.dtype == object and not any(isinstance(value, str) for value in column.flat):
        column = checks.numbers("y", column)
    return column.dtype.kind != "f" or not (np.floor(column) < column).any()


def _with_rows(name: str, values: Any) -> np.ndarray:
    array = as_array(name, values)
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{name} has no columns; give rows of at least one value")
    return array


def weighted_rows(x: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, np.ndarray | None]:
    """The rows that count, so that no other shapes the layers, and weights that average 1."""
    if sample_weight is None:
        return x, y, None
    weights = checks.finite_numbers("sample_weight", sample_weight).astype(np.float64)
    rows = _with_rows("x", x)
    if weights.shape != (len(rows),):
        raise InputError(
            f"sample_weight has the shape {weights.shape}; give one for each of {len(rows)} rows"
        )
    if weights.min() < 0 or not weights.any():
        raise InputError("sample weights must be 0 or more, and not all 0")
    if not (kept := weights > 0).all():
        if y is not None:
            check_paired(rows, _with_rows("y", y))
            y = y[kept] if column_names(y) else as_array("y", y)[kept]
        x = x[kept] if column_names(x) else rows[kept]
    weights = weights[kept] / weights.max()
    return x, y, weights / weights.mean()
