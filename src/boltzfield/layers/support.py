"""The values that a unit can take."""

import math
from typing import NamedTuple

import numpy as np


class Support(NamedTuple):
    """From `low` to `high`, in steps of `step`, or continuously where that is 0."""

    low: float
    high: float
    step: int = 0

    @property
    def size(self) -> float:
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf

    def excludes(self, values: np.ndarray) -> np.ndarray:
        """Where values lie outside. NaN does not: it is no value."""
        if self.size == 2:
            outside = (values != self.low) & (values != self.high)
            return outside & ~np.isnan(values) if outside.any() else outside
        outside = (values < self.low) | (values > self.high)
        if values.dtype.kind == "f":
            outside |= np.isinf(values)
            if self.step:
                outside |= np.floor(values) < values
        return outside

    def __str__(self) -> str:
        if self.size == 2:
            return f"{self.low} or {self.high}"
        if self.step:
            return f"whole numbers from {self.low} to {self.high}"
        if math.isfinite(self.high):
            return f"numbers from {self.low} to {self.high}"
        return f"finite numbers from {self.low} up" if math.isfinite(self.low) else "finite numbers"


REAL_LINE = Support(-math.inf, math.inf)
