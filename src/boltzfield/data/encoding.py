"""How a user's values become the states of a layer, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltzfield import checks
from boltzfield.errors import InputError

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Threshold:
    """Values above `level` are on. `low` and `high` stand for off and on in the user's scale."""

    level: float
    low: float
    high: float
    # Whether a row of nothing but 0 and 1 is binary already. Not if the data had such raw rows.
    takes_bits: bool

    @classmethod
    def fitted(cls, rows: np.ndarray, level: float | None = None) -> Self:
        """By default the level is the middle of the data's range."""
        low, high = float(np.fmin.reduce(rows, None)), float(np.fmax.reduce(rows, None))
        if not np.isfinite([low, high]).all():
            raise InputError("the data must be finite to be binarized; remove its infinities")
        level = (low + high) / 2 if level is None else checks.real_number("threshold", level)
        if not low <= level < high:
            raise InputError(
                f"the threshold {level:g} does not split the data, which runs from {low:g} to "
                f"{high:g}; choose one in between"
            )
        bits = rows[_only_bits(rows)]
        misread = (level >= 1 and (bits == 1).any()) or (level < 0 and len(bits))
        return cls(level, low, high, takes_bits=not misread)

    def levels(self, rows: np.ndarray) -> np.ndarray:
        """Each row's threshold, as a column."""
        return np.where(self.takes_bits & _only_bits(rows), 0.5, self.level)[:, None]

    def encode(self, rows: np.ndarray) -> np.ndarray:
        bits = (rows > self.levels(rows)).view(np.uint8)
        if rows.dtype.kind == "f" and not np.isfinite(rows).all():
            return np.where(np.isfinite(rows), bits, rows)
        return bits

    def decode(self, bits: np.ndarray, like: np.ndarray | None) -> np.ndarray:
        """Bits where the row of `like` was bits, and otherwise values on the user's scale."""
        raw: Any = not self.takes_bits
        if like is not None:
            raw = self.levels(like) == self.level
            # A row that shows nothing but zeros goes with the others.
            raw |= raw.any() & ~(like == 1).any(axis=1, keepdims=True)
        return np.where(raw, self.low + bits * (self.high - self.low), bits)


def _only_bits(rows: np.ndarray) -> np.ndarray:
    only = ~(np.fmax.reduce(rows, axis=1) > 1)
    candidates = rows[only]
    only[only] = ~((candidates < 0) | ((candidates > 0) & (candidates < 1))).any(axis=1)
    return only


@dataclass(frozen=True)
class Encoding:
    """What a model remembers of the data of one layer. The default changes nothing."""

    names: tuple[str, ...] | None = None
    classes: tuple[Any, ...] | None = None  # the labels of a single Potts site, by code
    threshold: Threshold | None = None

    @classmethod
    def of_labels(cls, labels: np.ndarray) -> Self:
        import pandas as pd

        try:
            classes = sorted(pd.Series(labels).dropna().unique().tolist())
        except TypeError:
            raise InputError("the labels mix text and numbers; use one or the other") from None
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise InputError(
                f"the labels name {len(classes)} classes, but must name from 2 to {MOST_CLASSES}; "
                "for a quantity, choose the output type gaussian"
            )
        if not all(isinstance(label, str | int | float) for label in classes):
            raise InputError(f"labels must be text or numbers, not {type(classes[0]).__name__}")
        if all(isinstance(label, float) for label in classes):
            checks.finite_numbers("y", classes)
            classes = [int(label) if label.is_integer() else label for label in classes]
        return cls(classes=tuple(classes))

    @property
    def has_text(self) -> bool:
        return any(isinstance(label, str) for label in self.classes or ())

    def in_order(self, name: str, values: Any) -> Any:
        """The model's columns of a data frame, found by name; any other values as they are."""
        if self.names and (found := column_names(values)):
            return values.iloc[:, positions(name, found, self.names)]
        return values

    def encode(self, name: str, rows: np.ndarray) -> np.ndarray:
        """States for (rows, sites) of the user's values. NaN stays NaN."""
        if self.classes is not None:
            return self._codes(name, rows[:, 0])[:, None]
        rows = checks.numbers(name, rows)
        return self.threshold.encode(rows) if self.threshold else rows

    def decode(self, states: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
        """The user's values for (rows, sites) of states, on the scale of the rows `like`."""
        if self.classes is not None:
            return np.array(self.classes)[states.astype(np.intp)]
        return self.threshold.decode(states, like) if self.threshold else states

    def _codes(self, name: str, labels: np.ndarray) -> np.ndarray:
        import pandas as pd

        codes = pd.Index(self.classes, dtype=object).get_indexer(labels.astype(object))
        if (unknown := (codes < 0) & ~pd.isna(labels)).any():
            row, known = int(unknown.argmax()), ", ".join(map(repr, (self.classes or ())[:20]))
            raise InputError(
                f"{name} holds the label {labels.tolist()[row]!r} in row {row + 1}, "
                f"which the model was not trained on; use one of {known}"
            )
        return np.where(codes < 0, np.nan, codes) if (codes < 0).any() else codes


def column_names(values: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are all text."""
    names = tuple(getattr(values, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def positions(source: str, found: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted column is. Letter case counts only where it tells two names apart."""
    exact = {name: place for place, name in enumerate(found)}
    loose = {name.casefold(): place for name, place in exact.items()}
    places = [exact.get(name, loose.get(name.casefold(), -1)) for name in wanted]
    if -1 in places:
        shown = ", ".join(found[:8]) + (", ..." if len(found) > 8 else "")
        raise InputError(
            f"{source} has no column {wanted[places.index(-1)]!r}, only {shown}; "
            "add it or correct the name"
        )
    return places
