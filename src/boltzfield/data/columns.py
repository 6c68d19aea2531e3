"""What each column of a table is: two-valued, categorical, real, non-negative, or no data."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boltzfield import checks
from boltzfield.data import frames
from boltzfield.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

KINDS = TWO_VALUED, CATEGORICAL, REAL, NON_NEGATIVE, DROPPED = (
    "two-valued",
    "categorical",
    "real",
    "non-negative",
    "drop",
)
_UNIT_NAMES = {"binary": TWO_VALUED, "potts": CATEGORICAL, "gaussian": REAL, "relu": NON_NEGATIVE}
MOST_CATEGORIES, MOST_COLUMNS = 1000, 100_000
_MOST_NUMERIC_CATEGORIES = 10
# Whole numbers in this many columns, most of them quantities, are grey levels or counts throughout.
_WIDE = 32
# A Gaussian whose mean is this many deviations above 0 stays positive by itself.
_FAR_FROM_ZERO = 5
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid)|^(index|key|no|nr|row|serial)\.?)$|[a-z]I[dD]$")


class Column(NamedTuple):
    name: str
    kind: str
    categories: tuple[Any, ...] | None = None
    reason: str | None = None  # for dropping it unasked

    def __str__(self) -> str:
        if self.kind == DROPPED:
            return "left out" + (f", as {self.reason}" if self.reason else "")
        return f"{self.kind} ({frames.listed(self.categories)})" if self.categories else self.kind


def chosen_kinds(types: Mapping[str, str] | None, names: Sequence[str]) -> dict[str, str]:
    """The user's choices, by the table's own spelling of its names."""
    if not isinstance(types := {} if types is None else types, Mapping):
        raise InputError('types must map names to types, as in {"year": "real"}')
    places = frames.positions("the table", names, list(types))
    return {
        names[place]: checks.one_of(
            f"the type of {names[place]}", _UNIT_NAMES.get(kind, kind), KINDS
        )
        for place, kind in zip(places, map(str.lower, map(str, types.values())), strict=True)
    }


def inferred(
    name: str, frame: "pd.DataFrame", chosen: Mapping[str, str], outputs: bool = False
) -> list[Column]:
    """Outputs were asked for by name, so none of them is taken for an identifier."""
    if frame.shape[1] > MOST_COLUMNS:
        raise InputError(f"a table may have {MOST_COLUMNS:,} columns; give more as an array")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"several columns are named {twice!r}; give each its own name")
    lone_output = outputs and frame.shape[1] == 1
    columns = [
        _column(name, cells, chosen.get(title), outputs, lone_output)
        for title, cells in frame.items()
    ]
    whole = [
        place
        for place, (column, dtype) in enumerate(zip(columns, frame.dtypes, strict=True))
        if dtype.kind in "iuf" and column.name not in chosen and column.kind != DROPPED
    ]
    if len(whole) >= _WIDE and 2 * sum(bool(columns[p].categories) for p in whole) < len(whole):
        numbers = frames.frame_numbers(name, frame.iloc[:, whole])
        if not (np.floor(numbers) < numbers).any():
            for place in whole:
                columns[place] = Column(
                    columns[place].name, REAL if (numbers < 0).any() else NON_NEGATIVE
                )
    return columns


def _column(name: str, cells: "pd.Series", kind: str | None, output: bool, lone: bool) -> Column:
    title = str(cells.name)
    if kind in (DROPPED, REAL, NON_NEGATIVE):
        return Column(title, kind)
    places, values = frames.distinct(cells)
    if not values:
        return Column(title, DROPPED, reason="it is empty")
    counts, numeric = np.bincount(places[places >= 0]), cells.dtype.kind in "iuf"
    if not numeric:
        numbers = np.array([_is_number(value) for value in values])
        declared = kind is not None or cells.dtype == "category"
        mostly = 2 * counts[numbers].sum() > counts.sum()
        numeric = bool(numbers.all() or (mostly and not declared))
        if not numeric:
            if not (output or declared) and _identifies(title, values, counts.sum()):
                return Column(title, DROPPED, reason="it looks like an identifier or free text")
            return _discrete(title, _spellings(title, values, counts, declared), kind)
        kind = CATEGORICAL if cells.dtype == "category" and not kind else kind
        places, values = frames.distinct(type(cells)(_only_numbers(name, cells)))
        counts = np.bincount(places[places >= 0])

    found = np.array(values, float)
    if np.isinf(found).any():
        where = frames.cell(name, cells, places == np.isinf(found).argmax())
        raise InputError(f"{where} holds an infinity; correct it, or write NA")
    whole = not (found % 1).any()
    if whole and not (kind or output) and _numbers_rows(title, found, counts):
        return Column(title, DROPPED, reason="it looks like an identifier")
    if kind or set(values) <= {0, 1} or _few_values(found, counts, whole, lone):
        bits = set(values) <= {0, 1} and kind != CATEGORICAL
        return _discrete(title, [0, 1] if bits else [*map(int if whole else float, values)], kind)
    mean = np.average(found, weights=counts)
    deviation = np.sqrt(np.average((found - mean) ** 2, weights=counts))
    near_zero = found.min() >= 0 and mean < _FAR_FROM_ZERO * deviation
    return Column(title, NON_NEGATIVE if near_zero else REAL)


def _is_number(value: Any) -> bool:
    return frames.plain(value) not in frames.TRUTHS and frames.as_number(value) is not None


def _only_numbers(name: str, cells: "pd.Series") -> np.ndarray:
    try:
        return frames.column_numbers(name, cells)
    except InputError as error:
        raise InputError(f"{error}, or give it the type categorical") from None


def _few_values(values: np.ndarray, counts: np.ndarray, whole: bool, lone_output: bool) -> bool:
    """A value that was seen only once suggests that others are still to come."""
    if len(values) == 2:
        return whole or counts.min() > 1
    if lone_output and whole:
        codes = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
        return len(values) <= _MOST_NUMERIC_CATEGORIES or (codes and counts.min() > 1)
    return whole and 2 < len(values) <= _MOST_NUMERIC_CATEGORIES and counts.min() > 1


def _identifies(title: str, values: list[Any], cells: int) -> bool:
    count = len(values) if len(values) > MOST_CATEGORIES else len(set(map(frames.plain, values)))
    named = count > 2 and bool(_IDENTIFIER.search(title))
    return named or count > max(cells / 2, 10) or 4 < count == cells


def _numbers_rows(title: str, values: np.ndarray, counts: np.ndarray) -> bool:
    """Whole numbers that are named like an identifier, or never repeat and rise or fill a range."""
    if len(values) > 2 and _IDENTIFIER.search(title):
        return True
    running = (np.diff(values) > 0).all() or np.ptp(values) < 2 * len(values)
    return bool(10 <= len(values) == counts.sum() and running)


def _spellings(title: str, values: list[Any], counts: np.ndarray, declared: bool) -> list[Any]:
    """The commonest spelling of each category."""
    groups: dict[str, Counter] = {}
    for value, count in zip(values, counts.tolist(), strict=True):
        own = value if isinstance(value, str | bool) else frames.plain(value)
        groups.setdefault(frames.plain(value), Counter())[own] += count
    categories: list[Any] = []
    for word, group in groups.items():
        # Among single letters and genotypes, case may well carry meaning.
        in_doubt = len(word) < 3 and word != "no" and len({x.strip("'\".") for x in group}) > 1
        if in_doubt and not declared:
            raise InputError(
                f"column {title} holds {' and '.join(map(repr, group))}, which differ only in "
                "letter case; spell them alike, or give it the type categorical to keep them apart"
            )
        categories += group if in_doubt else [max(sorted(group, key=str), key=group.__getitem__)]
    return categories


def _discrete(title: str, values: list[Any], kind: str | None) -> Column:
    if len(values) > MOST_CATEGORIES:
        raise InputError(
            f"column {title} has {len(values):,} categories, and the limit is "
            f"{MOST_CATEGORIES:,}; drop it, or merge its rare values"
        )
    if kind == TWO_VALUED and len(values) != 2:
        raise InputError(f"column {title} has {len(values)} values, not two; choose another type")
    worded = any(isinstance(value, str) for value in values)
    categories = sorted(values, key=lambda x: (frames.plain(x), str(x)) if worded else x)
    return Column(
        title, kind or (TWO_VALUED if len(values) == 2 else CATEGORICAL), tuple(categories)
    )
