"""The cells of data frames: finding columns by name, and reading them as numbers or categories."""

import re
import unicodedata
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from boltzfield.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.I)
TRUTHS = {"false": 0.0, "true": 1.0}


def is_frame(values: Any) -> bool:
    """Whether this is a pandas table or column. Arrays need not wait for pandas to load."""
    return hasattr(values, "iloc")


def column_names(values: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are all text."""
    names = tuple(getattr(values, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def numbered_names(count: int) -> tuple[str, ...]:
    """What the columns of a table without a header go by."""
    return tuple(f"column_{place + 1}" for place in range(count))


def named(frame: "pd.DataFrame") -> "pd.DataFrame":
    return frame if column_names(frame) else frame.set_axis(numbered_names(frame.shape[1]), axis=1)


def positions(source: str, found: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted column is."""
    places = matches(wanted, found)
    if -1 in places:
        raise InputError(
            f"{source} has no column {wanted[places.index(-1)]!r}, only {listed(found)}; "
            "add it or correct the name"
        )
    return places


def matches(values: Sequence[Any], known: Sequence[Any]) -> list[int]:
    """Each value's place in `known`, or −1. Spelling counts only where it tells two apart."""
    exact = {value: place for place, value in enumerate(known)}
    loose: dict[str, int] = {}
    if not exact.keys() >= set(values):
        for value, place in exact.items():
            loose[plain(value)] = -1 if plain(value) in loose else place
    return [exact[value] if value in exact else loose.get(plain(value), -1) for value in values]


def plain(value: Any) -> str:
    """A value without what people vary by accident: case, spaces, quotes and a full stop."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return str(float(value)).removesuffix(".0")
    words = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    return words.strip("'\"").removesuffix(".") or words


def listed(values: Sequence[Any], most: int = 8) -> str:
    return ", ".join(map(str, values[:most])) + (", ..." if len(values) > most else "")


def distinct(column: "pd.Series") -> tuple[np.ndarray, list[Any]]:
    """Each cell's place among the column's values, or −1 if it is missing; and those values."""
    places, found = column.factorize()
    values = [value.strip() if isinstance(value, str) else value for value in found.tolist()]
    kept = np.array([not (isinstance(value, str) and value in ("", "?")) for value in values] + [0])
    renumbered = np.where(kept, kept.cumsum() - 1, -1)
    return renumbered[places], [value for value, keep in zip(values, kept, strict=False) if keep]


def as_number(value: Any) -> float | None:
    if isinstance(value, str):
        return float(value) if NUMBER.fullmatch(value) else TRUTHS.get(value.lower())
    return float(value) if hasattr(value, "__float__") else None


def column_numbers(name: str, column: "pd.Series") -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    places, values = distinct(column)
    numbers = [as_number(value) for value in values]
    if None in numbers:
        stray = numbers.index(None)
        raise InputError(
            f"{cell(name, column, places == stray)} holds {values[stray]!r}, which is not a plain "
            "number; correct it, write NA, or leave the column out"
        )
    return np.array([*numbers, np.nan])[places]


def frame_numbers(name: str, frame: "pd.DataFrame") -> np.ndarray:
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes):
        return frame.to_numpy()
    return np.column_stack([column_numbers(name, column) for _, column in frame.items()])


def column_codes(name: str, column: "pd.Series", categories: Sequence[Any]) -> np.ndarray:
    """Each cell's place among the categories, or NaN if it is missing."""
    places, values = distinct(column)
    if -1 in (codes := matches(values, categories)):
        unseen = codes.index(-1)
        raise InputError(
            f"{cell(name, column, places == unseen)} holds the label {values[unseen]!r}, which the "
            f"model was not trained on; use one of {listed(categories, 20)}, or mark it as missing"
        )
    return np.array([*codes, np.nan], np.float32)[places]


def source(name: str, table: Any) -> str:
    """The file that a table came from, or else `name`. Such a table has its lines as its index."""
    title = str(table.index.name)
    return title.removesuffix(": line") if title.endswith(": line") else name


def cell(name: str, column: "pd.Series", marked: np.ndarray) -> str:
    """Where the first marked cell is."""
    row, index = int(marked.argmax()), column.index
    from_file = source("", column)
    where = f"{from_file}: line {index[row]}" if from_file else f"{name}: row {row + 1}"
    title = column.name + 1 if isinstance(column.name, int) else column.name
    return where if title is None else f"{where}, column {title}"


def with_gaps_filled(column: "pd.Series", gaps: np.ndarray, values: np.ndarray) -> "pd.Series":
    """The column keeps its type, unless that cannot hold the new values."""
    import pandas as pd

    if pd.api.types.infer_dtype(column) == "boolean":
        values = np.array([bool(as_number(value)) for value in values])
    filled = column.astype(object).mask(gaps, pd.Series(values, column.index, object))
    if isinstance(column.dtype, pd.CategoricalDtype):
        fits = filled.isin(column.cat.categories).all()
    else:
        kind = filled.infer_objects().dtype.kind
        fits = kind == column.dtype.kind or column.dtype.kind == "O"
        fits |= kind == "f" and column.dtype.kind in "iu" and not (filled % 1).any()
    return filled.astype(column.dtype) if fits else filled.infer_objects()
