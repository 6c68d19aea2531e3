"""The 2^k equations, for an input that overlaps several ±1 patterns at once.

The local field is h = e·(m + a) + s·x, where e runs over the sign vectors of the k marked
patterns. The unknowns (m, s) are a fixed point of one map, which is iterated until Newton's
method can finish.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boltzfield import checks
from boltzfield.errors import InputError
from boltzfield.kernels.field_averages import Averages
from boltzfield.theory.curves import field_averages
from boltzfield.theory.parameters import Effective, effective, require_one_point
from boltzfield.theory.solution import Solution, thermodynamics

MOST_PATTERNS = 16

_ROUNDS, _STEPS_PER_ROUND = 400, 25
# Newton's method may finish only this close to the iteration, so that it keeps to its basin.
_TRUSTED_DISTANCE = 0.02


def solve_correlated(
    T: float,
    load: float,
    overlaps: ArrayLike,
    C: float = 0.0,
    *,
    kappa: float = 1.0,
    start: ArrayLike | None = None,
) -> Solution:
    """The stable state reached from the first pattern, or from the overlaps `start`.

    `overlaps` are the clamped input's with the k marked patterns; `load` and `C` count only the
    other patterns. The solution's `m` has one entry for each marked pattern.
    """
    equations = _Equations.of(T, load, overlaps, C, kappa)
    k = len(equations.overlaps)
    m = np.eye(k)[0] if start is None else checks.finite_numbers("start", start)
    if m.shape != (k,):
        raise InputError(f"start must have one entry for each of {k} overlaps, but got {m.shape}")
    return equations.describe(equations.settle(m))


def correlated_branches(
    T: float, load: float, overlaps: ArrayLike, C: float = 0.0, *, kappa: float = 1.0
) -> list[Solution]:
    """The distinct stable states reached from each marked pattern, its reverse, and the input.

    They come in order of free energy. `solve_correlated(..., start=)` finds further mixtures.
    """
    equations = _Equations.of(T, load, overlaps, C, kappa)
    patterns = np.eye(len(equations.overlaps))
    roots: list[np.ndarray] = []
    for start in (*patterns, *-patterns, 0 * patterns[0]):
        root = equations.settle(start)
        if not any(np.allclose(root, known, rtol=0, atol=1e-7) for known in roots):
            roots.append(root)
    return sorted(map(equations.describe, roots), key=lambda state: state.free_energy)


class _Equations(NamedTuple):
    point: Effective
    overlaps: np.ndarray
    signs: np.ndarray  # the vectors e with e₁ = +1; the others mirror them

    @classmethod
    def of(cls, T: float, load: float, overlaps: ArrayLike, C: float, kappa: float) -> "_Equations":
        point, shape = effective(T, load, 0, C, "clamped", checks.positive_number("kappa", kappa))
        require_one_point(shape, "solve one point at a time")
        given = checks.finite_numbers("overlaps", overlaps)
        if given.ndim != 1 or not 1 <= len(given) <= MOST_PATTERNS:
            raise InputError(
                f"overlaps must list 1 to {MOST_PATTERNS} numbers, but has shape {given.shape}; "
                "count the small ones in C"
            )
        signs = np.array(list(itertools.product([1.0], *[(1.0, -1.0)] * (len(given) - 1))))
        return cls(point, given / point.scale, signs)

    def settle(self, m: np.ndarray) -> np.ndarray:
        """The stable root (m, s) that the iteration approaches from m."""
        state = np.append(m, np.sqrt(self.point.load * (1 + self.point.C)))
        # A slight, lopsided push takes the iteration off any saddle that symmetry would keep it on.
        push = np.append(1e-4 / np.sqrt(2 + np.arange(len(m))), 0)
        state = state + push
        for _ in range(_ROUNDS):
            for _ in range(_STEPS_PER_ROUND):
                state = self._map(state, self._averages(state))
            root = self._polish(state)
            if root is not None and self._is_stable(root):
                return root
            if root is not None and np.abs(root - state).max() < 1e-6:
                state = state + push
        raise InputError(
            "the 2^k equations did not converge, as happens right at a transition; "
            "move T or load a little"
        )

    def describe(self, root: np.ndarray) -> Solution:
        m, s = root[:-1], root[-1:]
        at = Averages(*np.mean(self._averages(root), axis=1, keepdims=True))
        columns = thermodynamics(self.point, s, np.sum((m + self.overlaps) ** 2), at)
        numbers = {name: values.item() for name, values in columns.items()}
        return Solution(branch="correlated", m=m, **numbers)

    def _averages(self, state: np.ndarray) -> Averages:
        return field_averages(self.signs @ (state[:-1] + self.overlaps), state[-1], self.point.T)

    def _map(self, state: np.ndarray, at: Averages) -> np.ndarray:
        # This form of the equation for s has no false roots with χ > 1.
        s = state[-1] * np.mean(at.chi) + np.sqrt(self.point.load * (np.mean(at.q) + self.point.C))
        return np.append(at.m @ self.signs / len(self.signs), s)

    def _stiffness(self, state: np.ndarray, at: Averages) -> np.ndarray:
        """The identity less the map's Jacobian. By the heat equation, ∂χ/∂M = 2 ∂m/∂s²."""
        (T,), (load,), _, (C,), _ = self.point
        s, weighted = state[-1], self.signs.T / len(self.signs)
        jacobian = np.zeros((len(state), len(state)))
        jacobian[:-1, :-1] = (weighted * at.chi) @ self.signs
        jacobian[-1, -1] = np.mean(at.chi)
        noise = np.mean(at.q) + C
        if s > 0 and noise > 0:
            # How the new s answers to χ, both directly and through q = 1 − Tχ; over s.
            response = 1 - T * np.sqrt(load / noise) / (2 * s)
            jacobian[:-1, -1] = 2 * weighted @ at.m_slope
            jacobian[-1, :-1] = response * jacobian[:-1, -1]
            jacobian[-1, -1] += response * 2 * np.mean(at.chi_slope)
        return np.eye(len(state)) - jacobian

    def _polish(self, start: np.ndarray) -> np.ndarray | None:
        """The root near `start` by Newton's method, if there is one."""
        state = start
        for _ in range(30):
            at = self._averages(state)
            residual = self._map(state, at) - state
            step = np.linalg.lstsq(self._stiffness(state, at), residual)[0]
            state = state + step
            state[-1] = abs(state[-1])
            if np.abs(state - start).max() > _TRUSTED_DISTANCE:
                break
            if np.abs([step, residual]).max() < 1e-12 * (1 + state[-1]):
                return state
        return None

    def _is_stable(self, root: np.ndarray) -> bool:
        """Stable in m at fixed s, with χ < 1, and with a load that rises with s."""
        at = self._averages(root)
        stiffness = self._stiffness(root, at)
        lowest = np.linalg.eigvalsh(stiffness[:-1, :-1])[0]
        return bool(lowest > 0 and np.mean(at.chi) < 1 and np.linalg.det(stiffness) > 0)
