"""How a user's values become the states of a layer, and back."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltzfield import checks
from boltzfield.data import alphabets, frames
from boltzfield.data.alignment import Alignment
from boltzfield.data.columns import MOST_CATEGORIES
from boltzfield.errors import InputError
from boltzfield.stream import chunks


@dataclass(frozen=True)
class Threshold:
    """Values above `level` are on. `low` and `high` stand for off and on in the user's scale."""

    level: float
    low: float
    high: float
    # Whether a row of nothing but 0 and 1 is binary already. Not if the data had such raw rows.
    takes_bits: bool

    @classmethod
    def fitted(cls, rows: Any, level: float | None = None) -> Self:
        """By default the level is the middle of the data's range."""
        low, high = extremes(rows)
        if not np.isfinite([low, high]).all():
            raise InputError("the data must be finite to be binarized; remove its infinities")
        level = (low + high) / 2 if level is None else checks.real_number("threshold", level)
        if not low <= level < high:
            raise InputError(
                f"the threshold {level:g} does not split the data, which runs from {low:g} to "
                f"{high:g}; choose one in between"
            )
        bits = (chunk[_only_bits(chunk)] for _, chunk in chunks(rows))
        misread = any((level >= 1 and (x == 1).any()) or (level < 0 and len(x)) for x in bits)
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


def extremes(rows: Any) -> tuple[float, float]:
    """The lowest and the highest value, NaN aside."""
    pairs = [(np.fmin.reduce(x, None), np.fmax.reduce(x, None)) for _, x in chunks(rows)]
    return float(np.fmin.reduce(pairs, None)), float(np.fmax.reduce(pairs, None))


def _only_bits(rows: np.ndarray) -> np.ndarray:
    only = ~(np.fmax.reduce(rows, axis=1) > 1)
    candidates = rows[only]
    only[only] = ~((candidates < 0) | ((candidates > 0) & (candidates < 1))).any(axis=1)
    return only


@dataclass(frozen=True)
class Encoding:
    """What a model remembers of the data of one layer. The default changes nothing.

    Users' *cells* become *rows* of numbers, in which text stands as its place among its column's
    categories. Rows become *states*, with a code for every category and the sites in the layer's
    order.
    """

    names: tuple[str, ...] | None = None
    # For each column, its values by code, or None if it is a quantity.
    categories: tuple[tuple[Any, ...] | None, ...] | None = None
    order: tuple[int, ...] | None = None  # the column of each site
    threshold: Threshold | None = None
    alphabet: str | None = None

    @classmethod
    def of_labels(cls, labels: np.ndarray) -> Self:
        import pandas as pd

        try:
            classes = sorted(pd.Series(labels).dropna().unique().tolist())
        except TypeError:
            raise InputError("the labels mix text and numbers; use one or the other") from None
        if not all(isinstance(label, str | int | float) for label in classes):
            raise InputError(f"labels must be text or numbers, not {type(classes[0]).__name__}")
        if all(isinstance(label, float) for label in classes):
            checks.finite_numbers("y", classes)
            classes = [int(label) if label.is_integer() else label for label in classes]
        if not 2 <= len(classes) <= MOST_CATEGORIES:
            raise InputError(
                f"the labels name {len(classes)} classes, but must name from 2 to "
                f"{MOST_CATEGORIES}; for a quantity, choose the output type gaussian"
            )
        return cls(categories=(tuple(classes),))

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of a layer that is one discrete column."""
        return self.categories[0] if self.categories and len(self.categories) == 1 else None

    @property
    def site_names(self) -> list[str] | None:
        if not (self.names or self.order):
            return None
        names = self.names or [str(place + 1) for place in range(len(self.order or ()))]
        return [names[place] for place in self.order or range(len(names))]

    def rows(self, name: str, frame: Any) -> np.ndarray:
        """Numbers for a data frame of this layer's columns."""
        if not self.categories:
            return frames.frame_numbers(name, frame)
        columns = []
        for (_, cells), own in zip(frame.items(), self.categories, strict=True):
            if own is None:
                columns.append(frames.column_numbers(name, cells))
            elif _are_words(own):
                columns.append(frames.column_codes(name, cells, own))
            else:
                numbers = type(cells)(
                    frames.column_numbers(name, cells), cells.index, name=cells.name
                )
                frames.column_codes(name, numbers, own)  # Names the line of any unseen value.
                columns.append(numbers.to_numpy())
        return np.column_stack(columns)

    def cells(self, rows: np.ndarray) -> list[np.ndarray]:
        """The columns of complete `rows`, with each category as the user spelt it."""
        columns = list(rows.T)
        for place, own in enumerate(self.categories or ()):
            if own and _are_words(own):
                columns[place] = np.array(own, object)[columns[place].round().astype(np.intp)]
            elif own:
                columns[place] = columns[place].astype(np.array(own).dtype)
        return columns

    def sequence_rows(self, sequences: Any) -> np.ndarray:
        if not self.alphabet:
            raise InputError(
                "this model was not trained on sequences; give it its own kind of data"
            )
        given = Alignment.given(sequences)
        return alphabets.encode(given.letters, self.alphabet, given.names)

    def encode(self, name: str, rows: np.ndarray) -> np.ndarray:
        """States for (rows, sites) of numbers. NaN stays NaN."""
        if renumbered := self._renumbered():
            import pandas as pd

            rows = rows.astype(np.float64)
            for place, own in renumbered:
                column = pd.Series(rows[:, place], name=self.names[place] if self.names else place)
                rows[:, place] = frames.column_codes(name, column, own)
        rows = rows[:, self.order] if self.order else rows
        return self.threshold.encode(rows) if self.threshold else rows

    def decode(self, states: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
        """The inverse of `encode`, on the scale of the rows `like`."""
        rows = states[:, np.argsort(self.order)] if self.order else states
        if renumbered := self._renumbered():
            rows = rows.astype(np.float64)
            for place, own in renumbered:
                rows[:, place] = np.array(own)[rows[:, place].round().astype(np.intp)]
        return self.threshold.decode(rows, like) if self.threshold else rows

    def _renumbered(self) -> list[tuple[int, tuple[Any, ...]]]:
        """The columns whose categories are numbers, with those."""
        pairs = enumerate(self.categories or ())
        return [(place, own) for place, own in pairs if own and not _are_words(own)]


def _are_words(categories: tuple[Any, ...]) -> bool:
    return any(isinstance(value, str | bool) for value in categories)
