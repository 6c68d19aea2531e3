"""The layers of the machine to train, from the user's choices and the look of the data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boltzfield import checks, stream
from boltzfield.data import columns, frames
from boltzfield.data.alignment import Alignment
from boltzfield.data.encoding import Encoding, Threshold, extremes
from boltzfield.errors import InputError
from boltzfield.layers import UNIT_TYPES, Binary, Gaussian, Layer, Potts, Spin, Units
from boltzfield.models import Model, rows
from boltzfield.stream import Stream
from boltzfield.training import tables

# For hidden and latent Potts units that are asked for by name alone.
DEFAULT_CATEGORIES = 4

LayerChoice = str | type[Units] | Layer | None


class Side(NamedTuple):
    """A visible layer with its encoding, and its checked (rows, sites) of states."""

    layer: Layer
    encoding: Encoding
    states: Any  # an array or a stream


class Choices(NamedTuple):
    """What the user said of the visible layers."""

    visible_type: LayerChoice
    output_type: LayerChoice
    latent_outputs: Any
    binarize: Any
    types: Mapping[str, str] | None


def unobserved_layer(name: str, size: int | Layer, choice: LayerChoice) -> Layer:
    """A hidden or latent layer, given whole or by its size and type."""
    for given in (size, choice):
        if isinstance(given, Layer):
            return given
    kind, size = _unit_type(f"the type of {name}", choice), checks.whole_number(name, size)
    checks.fits_in_memory(f"{size:,} {name} units", 1000 * size, "use fewer")
    return kind.neutral((size, DEFAULT_CATEGORIES) if issubclass(kind, Potts) else (size,))


def new_sides(x: Any, y: Any, choices: Choices) -> list[Side]:
    """The inputs, and the outputs if there are any. Latent ones are by default like the inputs."""
    if frames.is_frame(y) and y.ndim == 1:
        y = y.to_frame()
    given = [frames.named(one) for one in (x, y) if frames.is_frame(one) and one.ndim == 2]
    if choices.types and not given:
        raise InputError("types are for the columns of a table; for an array, give visible_type")
    chosen = columns.chosen_kinds(choices.types, [name for table in given for name in table])
    inputs = input_side(x, choices.visible_type, choices.binarize, chosen)
    if choices.latent_outputs is None:
        return [inputs] if y is None else [inputs, output_side(y, choices.output_type, chosen)]
    if y is not None:
        raise InputError("outputs are either given as y or latent; leave out one of the two")
    kind = choices.output_type or type(inputs.layer.parts[0])
    latent = unobserved_layer("latent_outputs", choices.latent_outputs, kind)
    return [inputs, _latent_side(latent, Encoding(), len(inputs.states))]


def sides_of(model: Model, x: Any, y: Any) -> list[Side]:
    """The data for further training of `model`."""
    inputs, *outputs = rows.sides(rows.checked_model(model, "init"))
    first = _known_side("x", x, *inputs)
    if y is None:
        return [first, *(_latent_side(*side, len(first.states)) for side in outputs)]
    if not outputs:
        raise InputError("init has no output layer for y; leave out one of the two")
    return [first, _known_side("y", y, *outputs[0])]


def input_side(x: Any, choice: LayerChoice, binarize: Any, chosen: Mapping[str, str]) -> Side:
    binarize = False if binarize is None else binarize
    cuts = not isinstance(binarize, bool | np.bool_) or bool(binarize)
    if isinstance(x, Alignment):
        kind = _unit_type("visible_type", choice or Potts)
        if cuts or not issubclass(kind, Potts):
            raise InputError("sequences take Potts units; leave out visible_type and binarize")
        layer = kind.neutral((x.letters.shape[1], len(x.alphabet)))
        return _known_side("x", x, layer, Encoding(alphabet=x.alphabet))
    if by_column(x, choice, chosen) and not cuts:
        return _known_side("x", x, *tables.laid_out("x", x, chosen, outputs=False))
    values, shape, names = _numbers("x", x, chosen)
    if not shape:
        raise InputError(f"x has the shape ({len(values)},), but needs (rows, columns); reshape it")
    level = None if isinstance(binarize, bool | np.bool_) else binarize
    encoding = Encoding(names, threshold=Threshold.fitted(values, level) if cuts else None)
    return _side("x", values, shape, encoding, "visible_type", choice)


def output_side(y: Any, choice: LayerChoice, chosen: Mapping[str, str]) -> Side:
    if frames.is_frame(y) and choice is None and (y.shape[1] == 1 or by_column(y, None, chosen)):
        return _known_side("y", y, *tables.laid_out("y", y, chosen, outputs=True))
    array = np.empty((0, 0)) if isinstance(y, Stream) else _with_rows("y", y)
    if 0 < array.size == len(array) and (_names_potts(choice) if choice else _are_labels(array)):
        encoding = replace(Encoding.of_labels(array.ravel()), names=frames.column_names(y))
        layer = _unit_type("output_type", choice or Potts).neutral((len(encoding.classes or ()),))
        return _known_side("y", array, layer, encoding)
    values, shape, names = _numbers("y", y, chosen)
    return _side("y", values, shape, Encoding(names), "output_type", choice)


def by_column(values: Any, choice: LayerChoice, chosen: Mapping[str, str]) -> bool:
    """Whether each column gets its own type: in a table, unless it is all bits or all spins."""
    if not (frames.is_frame(values) and values.ndim == 2 and values.size and choice is None):
        return False
    if max(frames.matches(list(chosen), list(frames.named(values))), default=-1) >= 0:
        return True
    numeric = all(dtype.kind in "iuf" for dtype in values.dtypes)
    return not numeric or _inferred_type(frames.frame_numbers("", values)) is Gaussian


def weighted_rows(x: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, np.ndarray | None]:
    """The rows that count, so that no other shapes the layers, and weights that average 1."""
    if sample_weight is None:
        return x, y, None
    weights = checks.finite_numbers("sample_weight", sample_weight).astype(np.float64)
    x, y = _indexable("x", x), _indexable("y", y)
    if weights.shape != (len(x),):
        raise InputError(
            f"sample_weight has the shape {weights.shape}; give one for each of {len(x)} rows"
        )
    if weights.min() < 0 or not weights.any():
        raise InputError("sample weights must be 0 or more, and not all 0")
    checks.paired(x, x if y is None else y)
    if not (weights.all() or any(isinstance(one, Stream | Alignment) for one in (x, y))):
        kept = weights > 0
        x, y, weights = x[kept], None if y is None else y[kept], weights[kept]
    weights = weights / weights.max()
    return x, y, weights / weights.mean()


def _indexable(name: str, values: Any) -> Any:
    own = isinstance(values, Stream | Alignment | None) or frames.is_frame(values)
    return values if own else _with_rows(name, values)


def _numbers(name: str, values: Any, chosen: Mapping[str, str]) -> tuple[Any, tuple[int, ...], Any]:
    """Flat rows of one type, the shape of a row, and any names of the columns."""
    if isinstance(values, Stream):
        return values, values.source.shape[1:], None
    names = frames.column_names(values)
    if frames.is_frame(values) and values.ndim == 2 and values.size:
        own = {title: chosen[title] for title in frames.named(values) if title in chosen}
        if set(own.values()) - {columns.DROPPED}:
            raise InputError("one type for the whole layer rules out types for its columns; choose")
        if own:
            names = frames.column_names(values := frames.named(values).drop(columns=list(own)))
        values = frames.frame_numbers(name, values)
    array = _narrowed(_with_rows(name, checks.numbers(name, values)))
    return array.reshape(len(array), -1), array.shape[1:], names


def _latent_side(layer: Layer, encoding: Encoding, count: int) -> Side:
    return Side(layer, encoding, np.broadcast_to(np.float32("nan"), (count, layer.sites)))


def _known_side(name: str, values: Any, layer: Layer, encoding: Encoding) -> Side:
    if not isinstance(values, Stream):
        return Side(layer, encoding, rows.layer_states(name, values, layer, encoding))
    rows.layer_rows(name, values[:2].reshape(-1, *values.source.shape[1:]), layer, encoding)
    states = stream.mapped(lambda chunk: encoding.encode(name, chunk), values)
    layer.check(name, states)
    return Side(layer, encoding, states)


def _side(
    name: str, values: Any, shape: tuple[int, ...], encoding: Encoding, setting: str, choice: Any
) -> Side:
    if isinstance(choice, Layer):
        grids = values if isinstance(values, Stream) else values.reshape(-1, *shape)
        return _known_side(name, grids, choice, encoding)
    states = stream.mapped(lambda chunk: encoding.encode(name, chunk), values)
    kind = _inferred_type(states) if choice is None else _unit_type(setting, choice)
    if issubclass(kind, Potts):
        # The check below names any value that this cannot cover.
        largest = np.nan_to_num(extremes(states)[1])
        shape += (int(np.clip(largest, 1, columns.MOST_CATEGORIES - 1)) + 1,)
    layer = kind.neutral(shape)
    if choice is not None or kind is Gaussian:
        layer.check(name, states, encoding.site_names)
    return Side(layer, encoding, states)


def _narrowed(array: np.ndarray) -> np.ndarray:
    """Small whole numbers as bytes, which makes every later pass over them several times faster."""
    if array.itemsize == 1:
        return array
    narrow = np.empty(array.shape, np.int8)
    for some, chunk in stream.chunks(array):
        with np.errstate(invalid="ignore"):
            narrow[some] = chunk
        if (narrow[some] != chunk).any():
            return array
    return narrow


def _inferred_type(states: Any) -> type[Units]:
    for kind in (Binary, Spin):
        support = kind.neutral(()).support
        if not any(support.excludes(chunk).any() for _, chunk in stream.chunks(states)):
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
    array = rows.as_array(name, values)
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{name} has no columns; give rows of at least one value")
    return array
