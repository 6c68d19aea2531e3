"""Critical lines. Parameters are physical and broadcast; NaN says that a line is not there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzfield import checks
from boltzfield.theory.curves import Curves, Piece, field_averages
from boltzfield.theory.one_pattern import BRANCHES, describe, solve_effective
from boltzfield.theory.parameters import Effective, effective, require_room, shaped


@dataclass(frozen=True)
class CriticalPoint:
    """Where a transition lies, and the overlap there. Numbers, or arrays along a line."""

    T: Any
    load: Any
    n: Any
    m: Any


def critical_load(
    T: ArrayLike = 0.0,
    n: ArrayLike = 0.0,
    C: ArrayLike = 0.0,
    *,
    mode: str = "clamped",
    kappa: ArrayLike = 1.0,
) -> Any:
    """The load P/N at which retrieval is lost; NaN where m has no jump."""
    return spinodal(T, n, C, mode=mode, kappa=kappa).load


def spinodal(
    T: ArrayLike = 0.0,
    n: ArrayLike = 0.0,
    C: ArrayLike = 0.0,
    *,
    mode: str = "clamped",
    kappa: ArrayLike = 1.0,
    branch: str = "retrieval",
) -> CriticalPoint:
    """Where the "retrieval" or "reversed" branch ends, or the "weak" one begins, as load grows."""
    checks.one_of("branch", branch, ("retrieval", "weak", "reversed"))
    point, shape = effective(T, 0, n, C, mode, kappa)
    curves = Curves(point, opposed=branch == "reversed")
    load, m = _load_and_overlap(point, curves.valley() if branch == "weak" else curves.peak())
    return _physical(point._replace(load=load), m, shape)


def first_order(
    T: ArrayLike = 0.0,
    n: ArrayLike = 0.0,
    C: ArrayLike = 0.0,
    *,
    mode: str = "clamped",
    kappa: ArrayLike = 1.0,
) -> CriticalPoint:
    """The load of equal free energies, below which retrieval is the equilibrium state."""
    point, shape = effective(T, 0, n, C, mode, kappa)
    curves = Curves(point)

    def retrieval_wins(load: np.ndarray) -> np.ndarray:
        loaded = point._replace(load=load)
        retrieval = describe(loaded, curves.first_rise(load), "")["free_energy"]
        rival = describe(loaded, curves.second_rise(load), "")["free_energy"]
        return (retrieval < rival) | np.isnan(rival)

    load = _last_true(retrieval_wins, 0, _load_and_overlap(point, curves.peak())[0])
    _, m = _load_and_overlap(point, curves.first_rise(load))
    return _physical(point._replace(load=load), m, shape)


def glass_temperature(load: ArrayLike, *, mode: str = "clamped", kappa: ArrayLike = 1.0) -> Any:
    """T_g, below which the paramagnet turns into a glass. Any field (n or C) removes it."""
    point, shape = effective(0, load, 0, 0, mode, kappa)
    return shaped(point.scale * (1 + np.sqrt(point.load)), shape)


def almeida_thouless(
    load: ArrayLike,
    n: ArrayLike = 0.0,
    C: ArrayLike = 0.0,
    *,
    mode: str = "clamped",
    kappa: ArrayLike = 1.0,
    branch: str = "reached",
) -> CriticalPoint:
    """The lowest temperature at which the replicon of a branch rises through 0.

    Below it replica symmetry is unstable. `branch` is "reached" or a name, as in `solve`.
    """
    checks.one_of("branch", branch, ("reached", *BRANCHES))
    point, shape = effective(0, load, n, C, mode, kappa)

    def replicon(points: Effective, log_T: np.ndarray) -> np.ndarray:
        return solve_effective(points._replace(T=np.exp(log_T)), branch)["replicon"]

    # Heating can lose the branch before the replicon turns, so a scan brackets the crossing.
    # Above 1 + √λ every branch is stable; at small loads the line is exponentially low.
    rungs = np.r_[-650, np.linspace(-6, 0.01, 200)]
    require_room((*shape, len(rungs)))
    ladder = np.log1p(np.sqrt(point.load))[:, None] + rungs
    owners = np.arange(len(ladder))
    scan = replicon(point.take(owners.repeat(len(rungs))), ladder.ravel())
    scan = scan.reshape(ladder.shape)
    rung = np.argmax((scan[:, :-1] < 0) & ~(scan[:, 1:] < 0), axis=1)
    low, high = ladder[owners, rung], ladder[owners, rung + 1]
    point = point._replace(T=np.exp(_last_true(lambda at: replicon(point, at) < 0, low, high)))

    found = solve_effective(point, branch)
    crosses = np.abs(found["replicon"]) < 1e-7  # Not a jump from one branch to another.
    point = point._replace(T=np.where(crosses, point.T, np.nan))
    return _physical(point, np.where(crosses, found["m"], np.nan), shape)


def end_point(T: ArrayLike = 0.0, C: ArrayLike = 0.0, *, kappa: ArrayLike = 1.0) -> CriticalPoint:
    """The input overlap n* at which the spinodals merge. Above it, m falls smoothly with load."""
    point, shape = effective(T, 0, 0, C, "clamped", kappa)
    top = np.where(point.T < 1, 1.0, np.nan)
    n = _last_true(lambda n: Curves(point._replace(n=n)).folded, 0, top)
    # Just short of n* the spinodals are still apart, and they lie evenly about the end point.
    point = point._replace(n=n * (1 - 1e-10))
    curves = Curves(point)
    ends = [_load_and_overlap(point, piece) for piece in (curves.peak(), curves.valley())]
    load, m = np.mean(ends, axis=0)
    return _physical(point._replace(load=load, n=n), m, shape)


def capacity_peak(
    n: ArrayLike = 0.0, C: ArrayLike = 0.0, *, mode: str = "clamped", kappa: ArrayLike = 1.0
) -> CriticalPoint:
    """The largest critical load over all temperatures; replica symmetry puts it above T = 0."""
    point, shape = effective(0, 0, n, C, mode, kappa)

    def capacity(T: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        heated = point._replace(T=T)
        return _load_and_overlap(heated, Curves(heated).peak())

    def rises(T: np.ndarray) -> np.ndarray:
        near, far = (capacity(T * (1 + h))[0] - capacity(T * (1 - h))[0] for h in (0.01, 0.02))
        return 8 * near > far  # The sign of a five-point derivative.

    T = _last_true(rises, 0, np.where(np.isnan(capacity(point.T)[0]), np.nan, 1))
    load, m = capacity(T)
    return _physical(point._replace(T=T, load=load), m, shape)


def _load_and_overlap(point: Effective, piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    at = field_averages(piece.M, piece.s, point.T)
    return (piece.s * (1 - at.chi)) ** 2 / (at.q + point.C), at.m


def _last_true(
    holds: Callable[[np.ndarray], np.ndarray], low: ArrayLike, high: np.ndarray
) -> np.ndarray:
    """Bisect for where a condition that holds at `low` stops holding."""
    low = np.where(np.isnan(high), np.nan, low)
    for _ in range(60):
        middle = (low + high) / 2
        held = holds(middle)
        low, high = np.where(held, middle, low), np.where(held, high, middle)
    return low


def _physical(point: Effective, m: np.ndarray, shape: tuple[int, ...]) -> CriticalPoint:
    T, load, n = (shaped(point.scale * values, shape) for values in point[:3])
    return CriticalPoint(T, load, n, shaped(m, shape))
