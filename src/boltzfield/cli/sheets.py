"""Between the columns of a user's file and the units of a model."""

from pathlib import Path
from typing import Any

import numpy as np

import boltzfield as bf
from boltzfield.cli.setup import named
from boltzfield.data.readers import read
from boltzfield.data.table import Table
from boltzfield.models import Model
from boltzfield.models.rows import visible_columns


def input_sites(model: Model) -> int:
    return (model.input if isinstance(model, bf.ThreeLayerRBM) else model.visible).sites


def classes(model: Model) -> Any:
    return model.output_encoding.classes if isinstance(model, bf.ThreeLayerRBM) else None


def batch(values: Any, model: Model) -> Any:
    """A file may hold one row without a batch axis."""
    return values[None] if values.size == input_sites(model) and len(values) > 1 else values


def visible_rows(path: Path, model: Model) -> tuple[Table, Any]:
    """A file's table, and its cells as the library takes them, with any text accounted for."""
    table = read(path, model.free().visible.sites)
    columns = visible_columns(str(path), table.names, model)
    if columns is None and not table.text:
        return table, batch(table.numbers(), model)
    own = list(range(table.cells.shape[1])) if columns is None else columns
    if isinstance(model, bf.ThreeLayerRBM) and model.output_encoding.has_text:
        own = own[: model.input.sites]
    table.numbers(own)  # Names the line of any stray text.
    return table, named(table.whole(), table.names if columns else None)


def prediction_table(machine: bf.ThreeLayerRBM, result: Any) -> Any:
    """Each output's value, then each probability or, for a real output, its standard error."""
    output, rows = bf.Joined(machine.output), len(result.values)
    sites = machine.output_encoding.names or range(1, output.sites + 1)
    suffixes = [""] if output.sites == 1 else [f"_{site}" for site in sites]
    parts = [part for part in output.parts for _ in range(part.sites)]
    names = [f"prediction{suffix}" for suffix in suffixes]
    for part, suffix in zip(parts, suffixes, strict=True):
        if isinstance(part, bf.Potts):
            labels = machine.output_encoding.classes or range(part.categories)
            names += [f"probability{suffix}_{label}" for label in labels]
        else:
            names.append(f"{'probability' if part.discrete else 'error'}{suffix}")
    chances = np.nan if result.probabilities is None else result.probabilities
    details = np.where(np.isnan(chances), result.error, chances).reshape(rows, -1)
    return np.hstack([result.values.reshape(rows, -1).astype(object), details], dtype=object), names
