"""Root finding along the curve λ(s) = s²(1 − χ)²/(q + C) of replica-symmetric solutions.

At a given spread s of the local field, its mean M solves M = n + m(M, s), and the load λ is then
explicit. Solutions at a load are roots of λ(s), and spinodals are its extrema. A search that
finds nothing gives NaN. The `*_rows` functions take one problem a row and fill `out`.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from boltzfield.kernels.field_averages import Averages, averages

_EPSILON = float(np.finfo(np.float64).eps)
# Beyond s = √(2/π) every M has χ < 1, so this spread lies past any fold.
_PAST_THE_FOLD = 2.0
# Heating only lowers the end point n*, which is 0.4026 at T = 0 and 0 at T = 1.
_NO_FOLD_FROM_N = 0.41


class Curve(NamedTuple):
    T: float
    n: float  # negative when m opposes the field
    C: float
    start: float  # at or above the outer root M; or 0, to follow the root M = 0 of n = 0


@njit(cache=True, error_model="numpy")
def _mean_field(curve: Curve, s: float) -> tuple[float, Averages]:
    """M and the averages there. m is concave, so Newton's method descends without overshooting."""
    T, n, M = curve.T, curve.n, curve.start
    for _ in range(2000):
        at = averages(M, s, T, False)
        if curve.start == 0:
            return 0.0, at
        lower = max(n, (n + (at.m - at.chi * M)) / (1 - at.chi))
        if at.chi >= 1 or lower <= 0:  # The outer root is gone.
            break
        if lower >= M * (1 - 2 * _EPSILON):
            return M, at
        M = lower
    return math.nan, at


@njit(cache=True, error_model="numpy")
def _residual(curve: Curve, s: float, load: float) -> tuple[float, float]:
    """√λ(s) − √load; or, when `load` is NaN, the slope d ln λ / d ln s². Also returns M."""
    M, at = _mean_field(curve, s)
    gap, noise = 1 - at.chi, at.q + curve.C
    ended = math.isnan(M) or noise == 0
    if not math.isnan(load):
        return (0.0 if ended else s * gap / math.sqrt(noise)) - math.sqrt(load), M
    if ended:
        return -1.0, M
    return 1 + (curve.T / noise - 2 / gap) * (at.chi_slope + 2 * at.m_slope**2 / gap), M


@njit(cache=True, error_model="numpy")
def _slope(curve: Curve, s: float) -> float:
    return _residual(curve, s, math.nan)[0]


@njit(cache=True, error_model="numpy")
def _root(curve: Curve, load: float, a: float, b: float) -> float:
    """The zero of `_residual` between a and b, to full precision (Chandrupatla's method)."""
    (fa, M), (fb, _) = _residual(curve, a, load), _residual(curve, b, load)
    if fa == 0 or fb == 0:
        return a if fa == 0 else b
    if not (fa < 0 < fb or fb < 0 < fa):
        return math.nan
    t = 0.5
    for _ in range(2000):
        if a < b and M > 0:  # M falls as s grows, so its value at the lower end is a closer start.
            curve = Curve(curve.T, curve.n, curve.C, M)
        x = a + t * (b - a)
        fx, M = _residual(curve, x, load)
        if (fx < 0) == (fa < 0):
            c, fc = a, fa
        else:
            c, fc, b, fb = b, fb, a, fa
        a, fa = x, fx
        least = (2 * _EPSILON * max(a, b) + 1e-200) / abs(b - a)
        if least > 0.5 or fa == 0:
            return a if abs(fa) < abs(fb) else b
        xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
        t = 0.5
        if phi * phi < xi and (1 - phi) ** 2 < 1 - xi:  # Inverse quadratic interpolation is safe.
            t = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (
                fc - fb
            )
        t = min(max(t, least), 1 - least)
    return math.nan


@njit(cache=True, error_model="numpy")
def _dip(curve: Curve) -> float:
    """A spread at which λ(s) falls, where `curve.start` is M at s = 0.

    Near an end point the fall is arbitrarily short, so a scan may step over it. The scan only
    brackets the least slope, and halving the bracket then settles its sign.
    """
    step = curve.start / 8
    s, left, least, right = step, 1.0, _slope(curve, step), 1.0
    while least >= 0:
        right = _slope(curve, s + step)
        if right > least and least < left:
            break
        if s > curve.start:
            return math.nan
        s, left, least = s + step, least, right
    while least >= 0:
        # A convex slope cannot sink further below `least` than its neighbours rise above it.
        if least > 2 * (max(left, right) - least) or step < 1e-9 * s:
            return math.nan
        step /= 2
        before, after = _slope(curve, s - step), _slope(curve, s + step)
        if before < min(least, after):
            s, least, right = s - step, before, least
        elif after < least:
            s, left, least = s + step, least, after
        else:
            left, right = before, after
    return s


@njit(cache=True, nogil=True)
def peak_rows(rows: np.ndarray, out: np.ndarray) -> None:
    """(T, n, C, start) → the spread of the maximum of λ(s), and one in the fall that follows."""
    for i, (T, n, C, start) in enumerate(rows):
        out[i] = math.nan
        if T >= 1 or n >= _NO_FOLD_FROM_N:
            continue
        curve = Curve(T, n, C, _mean_field(Curve(T, n, C, start), 0.0)[0])
        if curve.start > 0 and (dip := _dip(curve) if n > 0 else _PAST_THE_FOLD) > 0:
            out[i, 0], out[i, 1] = _root(curve, math.nan, 0.0, dip), dip


@njit(cache=True, nogil=True)
def valley_rows(rows: np.ndarray, out: np.ndarray) -> None:
    """(T, n, C, start, a spread in the fall) → the spread of the minimum of λ(s)."""
    for i, (T, n, C, start, dip) in enumerate(rows):
        out[i, 0] = _root(Curve(T, n, C, start), math.nan, dip, _PAST_THE_FOLD)


@njit(cache=True, nogil=True)
def root_rows(rows: np.ndarray, out: np.ndarray) -> None:
    """(T, n, C, start, load, low, high) → the spread at that load."""
    for i, (T, n, C, start, load, low, high) in enumerate(rows):
        out[i, 0] = _root(Curve(T, n, C, start), load, low, high)


@njit(cache=True, nogil=True)
def point_rows(rows: np.ndarray, out: np.ndarray) -> None:
    """(T, n, C, start, s) → M."""
    for i, (T, n, C, start, s) in enumerate(rows):
        out[i, 0], _ = _mean_field(Curve(T, n, C, start), s)


@njit(cache=True, nogil=True)
def average_rows(rows: np.ndarray, out: np.ndarray) -> None:
    """(M, s, T) → the fields of `Averages`."""
    for i, (M, s, T) in enumerate(rows):
        for j, value in enumerate(averages(M, s, T, True)):
            out[i, j] = value
