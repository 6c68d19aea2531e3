"""The stable branches as rising pieces of the curve λ(s), over arrays of effective parameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boltzfield.kernels import load_curve
from boltzfield.kernels.batches import in_batches
from boltzfield.kernels.field_averages import Averages
from boltzfield.theory.parameters import Effective


class Piece(NamedTuple):
    """A point of a branch: the spread s of the local field, and its mean M. NaN where none is."""

    s: np.ndarray
    M: np.ndarray

    def where(self, wanted: np.ndarray, other: "Piece") -> "Piece":
        return Piece(np.where(wanted, self.s, other.s), np.where(wanted, self.M, other.M))


class Curves:
    """One curve a point, for the states whose m has the sign of n, or opposes it.

    Such a curve rises from the origin. It may then fold: reach a peak, fall and, if it goes on,
    rise again from a valley. With n = 0 the second rise is the glass, which has M = 0.
    """

    def __init__(self, point: Effective, opposed: bool = False) -> None:
        self._point = point
        self._n = np.abs(point.n) * (-1 if opposed else 1)
        self._sign = np.where(point.n < 0, -1, 1) * (-1 if opposed else 1)
        # Without a field there is order only below T = 1, and its mirror image is not listed.
        ordered = (self._n != 0) | ((point.T < 1) & (not opposed))
        self._start = np.where(ordered & (self._n > -1), 1 + self._n, np.nan)
        self._peak, self._dip = self._run(load_curve.peak_rows, 2, self._start)
        self.folded = ~np.isnan(self._peak)

    def first_rise(self, load: np.ndarray) -> Piece:
        unbounded = np.where(self._n > 0, self._bound(load), np.nan)
        return self._root(self._start, load, 0, np.where(self.folded, self._peak, unbounded))

    def second_rise(self, load: np.ndarray, wanted: np.ndarray | bool = True) -> Piece:
        glassy = self._n == 0
        low = np.where(glassy, 0, self._valley(wanted))
        # Without load, M = 0 solves the equations at s = 0 but is stable only from T = 1 up.
        wanted = wanted & ~(glassy & (load == 0) & (self._point.T < 1))
        start = np.where(wanted, np.where(glassy, 0, self._start), np.nan)
        return self._root(start, load, low, self._bound(load))

    def reached(self, load: np.ndarray) -> tuple[Piece, np.ndarray]:
        """The first rise where it has this load, else the second; and where it is the first."""
        first = self.first_rise(load)
        on_first = ~np.isnan(first.s)
        return first.where(on_first, self.second_rise(load, ~on_first)), on_first

    def peak(self) -> Piece:
        return self._at(self._start, self._peak)

    def valley(self) -> Piece:
        return self._at(self._start, self._valley())

    def _valley(self, wanted: np.ndarray | bool = True) -> np.ndarray:
        start = np.where(wanted & (self._n > 0), self._start, np.nan)
        return self._run(load_curve.valley_rows, 1, start, self._dip)[0]

    def _bound(self, load: np.ndarray) -> np.ndarray:
        """Above any s = sχ + √(λ(q + C)), because sχ ≤ √(2/π) and q ≤ 1."""
        return 1 + 1.01 * np.sqrt(load * (1 + self._point.C))

    def _root(self, start: np.ndarray, load: np.ndarray, low: ArrayLike, high: ArrayLike) -> Piece:
        # From the glass temperature up, all that is left of the glass is the paramagnet.
        calm = (start == 0) & (self._point.C == 0) & (1 + np.sqrt(load) <= self._point.T)
        (s,) = self._run(load_curve.root_rows, 1, start, np.where(calm, 0, load), low, high)
        return self._at(start, s)

    def _at(self, start: np.ndarray, s: np.ndarray) -> Piece:
        (M,) = self._run(load_curve.point_rows, 1, start, s)
        return Piece(np.where(np.isnan(M), np.nan, s), self._sign * M)

    def _run(self, kernel: Callable, width: int, *more: ArrayLike) -> np.ndarray:
        return _by_rows(kernel, width, 1e-5, self._point.T, self._n, self._point.C, *more)


def field_averages(M: np.ndarray, s: ArrayLike, T: ArrayLike) -> Averages:
    """`Averages` as arrays, for M of either sign."""
    found = _by_rows(load_curve.average_rows, len(Averages._fields), 1e-6, np.abs(M), s, T)
    at, sign = Averages(*found), np.where(M < 0, -1, 1)
    return at._replace(m=sign * at.m, m_slope=sign * at.m_slope)


def _by_rows(kernel: Callable, width: int, seconds: float, *columns: ArrayLike) -> np.ndarray:
    """The `width` columns of a kernel's results, with NaN wherever an argument is NaN."""
    rows = np.empty((np.size(columns[0]), len(columns)))
    for j, column in enumerate(columns):
        rows[:, j] = column
    results = np.full((width, len(rows)), np.nan)
    posed = ~np.isnan(rows).any(axis=1)
    if posed.any():
        rows, out = rows[posed], np.empty((np.count_nonzero(posed), width))
        in_batches(lambda batch: kernel(rows[batch], out[batch]), len(rows), seconds)
        results[:, posed] = out.T
    return results
