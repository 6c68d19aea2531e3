"""The content of a data file."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from boltzfield import checks
from boltzfield.errors import InputError


class TextColumn(NamedTuple):
    cells: np.ndarray  # of objects, with NaN where one is missing
    complaint: str  # what to say if numbers were wanted


@dataclass(frozen=True)
class Table:
    """Rows of values. A column of text is an error only for whoever needs it as numbers."""

    cells: np.ndarray
    names: tuple[str, ...] | None = None
    text: Mapping[int, TextColumn] = field(default_factory=dict)
    source: str = "the data"

    def numbers(self, columns: Sequence[int] | None = None) -> np.ndarray:
        for place, column in self.text.items():
            if columns is None or place in columns:
                raise InputError(f"{self.source}: {column.complaint}")
        return checks.numbers(
            self.source, self.cells if columns is None else self.cells[:, columns]
        )

    def whole(self) -> np.ndarray:
        """A copy of every cell, numbers and text."""
        cells = self.cells.astype(object if self.text else np.float64)
        for place, column in self.text.items():
            cells[:, place] = column.cells
        return cells

    def outputs(self, columns: Sequence[int] | None = None) -> np.ndarray:
        """One column as labels, which may be text, or several as numbers."""
        if columns is None and self.cells.size == len(self.cells):
            columns = [0]
        if columns is None or len(columns) > 1:
            return self.numbers(columns)
        if columns[0] not in self.text:
            return self.cells.reshape(len(self.cells), -1)[:, columns[0]]
        labels = self.text[columns[0]].cells
        spellings: dict[str, str] = {}
        for label in dict.fromkeys(label for label in labels if isinstance(label, str)):
            plain = unicodedata.normalize("NFKC", label).rstrip(".").casefold()
            # Single letters are classes of their own in a set of handwritten characters.
            if len(plain) > 1 and (first := spellings.setdefault(plain, label)) != label:
                raise InputError(
                    f"{self.source}: the labels {first!r} and {label!r} differ only in letter "
                    "case, width or a full stop; spell them alike, or further apart"
                )
        return labels
