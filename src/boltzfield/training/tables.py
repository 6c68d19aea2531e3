"""The layer and the encoding for a table whose columns have different types."""

import itertools
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from boltzfield.data import columns, frames
from boltzfield.data.columns import Column
from boltzfield.data.encoding import Encoding
from boltzfield.errors import InputError
from boltzfield.layers import Binary, Gaussian, Joined, Layer, Potts, ReLU, Units

_UNITS: dict[str, type[Units]] = {
    columns.TWO_VALUED: Binary,
    columns.CATEGORICAL: Potts,
    columns.REAL: Gaussian,
    columns.NON_NEGATIVE: ReLU,
}


def laid_out(
    name: str, frame: Any, chosen: Mapping[str, str], outputs: bool
) -> tuple[Layer, Encoding]:
    found = columns.inferred(name, frames.named(frame), chosen, outputs)
    for column in found:
        if column.reason:
            warnings.warn(
                f"the column {column.name} is {column}; to model it, give it a type", stacklevel=5
            )
    if not (kept := [column for column in found if column.kind != columns.DROPPED]):
        raise InputError(f"no column of {name} is left to model; give one of them a type")
    titles = tuple(column.name for column in kept)
    names = titles if frames.column_names(frame) or len(kept) < len(found) else None
    if outputs and len(kept) == 1 and (classes := kept[0].categories):
        return Potts.neutral((len(classes),)), Encoding(
            names, Encoding.of_labels(np.array(classes, object)).categories
        )

    # Code is compiled for each part, so inputs of one type sit together.
    order = list(range(len(kept)))
    order = order if outputs else sorted(order, key=lambda place: _part(kept[place]))
    parts = [
        _UNITS[kind].neutral((len(list(group)), size) if size else (len(list(group)),))
        for (kind, size), group in itertools.groupby(_part(kept[place]) for place in order)
    ]
    # Columns of 0 and 1 are states as they stand.
    categories = tuple(None if repr(c.categories) == "(0, 1)" else c.categories for c in kept)
    encoding = Encoding(
        names,
        categories if any(categories) else None,
        None if order == sorted(order) else tuple(order),
    )
    return Joined(*parts) if len(parts) > 1 else parts[0], encoding


def _part(column: Column) -> tuple[str, int]:
    return column.kind, len(column.categories or ()) if column.kind == columns.CATEGORICAL else 0
