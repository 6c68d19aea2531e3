"""The stable replica-symmetric branches with one marked pattern."""

import numpy as np
from numpy.typing import ArrayLike

from boltzfield import checks
from boltzfield.errors import InputError
from boltzfield.theory.curves import Curves, Piece, field_averages
from boltzfield.theory.parameters import Effective, effective, require_one_point, shaped
from boltzfield.theory.solution import Solution, thermodynamics

BRANCHES = ("retrieval", "single", "weak", "glass", "para", "reversed")
CHOICES = ("reached", "equilibrium", *BRANCHES)

Columns = dict[str, np.ndarray]


def solve(
    T: ArrayLike,
    load: ArrayLike,
    n: ArrayLike = 0.0,
    C: ArrayLike = 0.0,
    *,
    mode: str = "clamped",
    kappa: ArrayLike = 1.0,
    branch: str = "reached",
) -> Solution:
    """One branch at every point of a grid; the parameters broadcast.

    `load` is P/N and `kappa` is K/N. `n` is the clamped input's overlap with the marked pattern,
    and `C` the mean of (ξ·σ)²/N over the others: 1 for random patterns. `branch` is "reached"
    (from the pattern, or from its mirror image when n < 0), "equilibrium" (the lowest free
    energy), or the name of a branch, which gives NaN wherever that one does not exist.
    """
    checks.one_of("branch", branch, CHOICES)
    point, shape = effective(T, load, n, C, mode, kappa)
    columns = solve_effective(point, branch)
    return Solution(**{name: shaped(values, shape) for name, values in columns.items()})


def branches(
    T: float,
    load: float,
    n: float = 0.0,
    C: float = 0.0,
    *,
    mode: str = "clamped",
    kappa: float = 1.0,
) -> list[Solution]:
    """Every stable branch at one point, starting with the one reached from the pattern.

    The one of lowest free energy is the equilibrium state. With n = 0, retrieval has a mirror
    image, which is not listed.
    """
    point, shape = effective(T, load, n, C, mode, kappa)
    require_one_point(shape, "for arrays, use solve(..., branch=name)")
    return [
        Solution(**{name: values.item() for name, values in columns.items()})
        for columns in _all_branches(point)
        if columns["branch"].item()
    ]


def solve_effective(point: Effective, branch: str) -> Columns:
    """The fields of `Solution`, as flat arrays."""
    if branch == "reached":
        curves = Curves(point)
        piece, on_first = curves.reached(point.load)
        _require_solved(point, ~np.isnan(piece.s))
        return describe(point, piece, _names(point, curves, piece, on_first))

    candidates = _all_branches(point)
    if branch == "equilibrium":
        choice = np.nanargmin([columns["free_energy"] for columns in candidates], axis=0)
    else:
        nowhere = np.full(len(point.T), np.nan)
        candidates.insert(0, describe(point, Piece(nowhere, nowhere), ""))
        choice = np.argmax([columns["branch"] == branch for columns in candidates], axis=0)
    return {name: np.choose(choice, [c[name] for c in candidates]) for name in candidates[0]}


def describe(point: Effective, piece: Piece, names: ArrayLike) -> Columns:
    at = field_averages(piece.M, piece.s, point.T)
    return {
        "branch": np.where(np.isnan(piece.s), "", names),
        "m": at.m,
        **thermodynamics(point, piece.s, piece.M**2, at),
    }


def _all_branches(point: Effective) -> list[Columns]:
    curves = Curves(point)
    first, second = curves.first_rise(point.load), curves.second_rise(point.load)
    _require_solved(point, ~np.isnan(first.s) | ~np.isnan(second.s))
    return [
        describe(point, first, _names(point, curves, first, True)),
        describe(point, second, _names(point, curves, second, False)),
        describe(point, Curves(point, opposed=True).first_rise(point.load), "reversed"),
    ]


def _names(point: Effective, curves: Curves, piece: Piece, on_first: ArrayLike) -> np.ndarray:
    # Without load there is no curve to fold, and "single" means that no reversed state exists.
    has_rival, unloaded = curves.folded.copy(), point.load == 0
    if unloaded.any():
        has_rival[unloaded] |= Curves(point.take(unloaded), opposed=True).folded
    second = np.where(point.n != 0, "weak", np.where(piece.s > 0, "glass", "para"))
    return np.where(on_first, np.where(has_rival, "retrieval", "single"), second)


def _require_solved(point: Effective, solved: np.ndarray) -> None:
    """Some branch exists at every point, so none at all means that rounding has hidden it."""
    if not solved.all():
        T, load, n, C, scale = (column[~solved][0] for column in point)
        raise InputError(
            f"float64 cannot resolve the solution at T={T * scale:g}, load={load * scale:g}, "
            f"n={n * scale:g}, C={C * scale:g}; round tiny parameters to 0"
        )
