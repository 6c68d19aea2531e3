"""The content of a data file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from boltzfield import checks
from boltzfield.data import frames


@dataclass(frozen=True)
class Table:
    """`values` is an array, an `Alignment`, or for delimited text a data frame."""

    values: Any
    # The same data frame as text, with each cell as it was written.
    as_written: Callable[[], Any] | None = None

    @property
    def names(self) -> tuple[str, ...] | None:
        return frames.column_names(self.values)

    def numbers(self) -> np.ndarray:
        read = frames.frame_numbers if frames.is_frame(self.values) else checks.numbers
        return read("the data", self.values)

    def outputs(self) -> Any:
        """A file of labels, weights or rows. A lone column of numbers needs no name."""
        lone = frames.is_frame(self.values) and self.values.shape[1] == 1
        return (
            self.numbers()[:, 0]
            if lone and self.values.dtypes.iloc[0].kind in "iuf"
            else self.values
        )
