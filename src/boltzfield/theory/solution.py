"""A replica-symmetric solution: its order parameters, thermodynamics and stability."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from boltzfield.kernels.field_averages import Averages
from boltzfield.theory.parameters import Effective


@dataclass(frozen=True)
class Solution:
    """Numbers at one point, arrays over a grid; NaN, with `branch` "", where a branch is absent.

    Thermodynamic quantities are per moving spin: K when clamped, N + K when free. They include
    the diagonal of the couplings and the clamped input's own energy.
    """

    branch: Any  # retrieval, weak, single, reversed, glass or para
    m: Any  # overlap with the marked pattern
    q: Any  # overlap between two replicas' spins
    p: Any  # overlap between two replicas' unmarked hidden units
    chi: Any  # effective susceptibility, β(1 − q)
    pressure: Any  # ln Z per spin; infinite at T = 0
    free_energy: Any
    energy: Any
    entropy: Any
    replicon: Any
    rs_unstable: Any  # the replicon is negative, so these numbers are only an approximation

    def as_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def thermodynamics(
    point: Effective, s: np.ndarray, mean_square_field: np.ndarray, at: Averages
) -> dict[str, np.ndarray]:
    """Every field of `Solution` from q on, in physical units, given a root of the equations."""
    T, load, _, C, scale = point
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # As χ → 1 the subtraction loses digits that the equation for s still has.
        gap = np.where((at.chi > 0.9) & (s > 0), np.sqrt(load * (at.q + C)) / s, 1 - at.chi)
        # At the Curie point of an unloaded machine χ is 1 up to rounding, and p has no value.
        p = np.where((s == 0) & (gap < 1e-15), np.nan, (at.q + C) / gap**2)

        def from_unmarked(term: np.ndarray) -> np.ndarray:
            """The share of the unmarked patterns: none without load, even where χ = 1."""
            return np.where(load == 0, 0 * s, load * term)

        energy = -(mean_square_field + from_unmarked(p + T * at.chi / gap)) / 2
        log_gap = np.where(at.chi < 0.5, np.log1p(-at.chi), np.log(gap))
        entropy = at.entropy - from_unmarked(log_gap + at.chi / gap) / 2
        free_energy = energy - T * entropy
        # At T = 0 the ratio is infinite even where the density of soft spins has underflowed.
        replicon = 1 - from_unmarked(np.where(T > 0, at.quartic / T, np.inf) / gap**2)
        pressure = -free_energy / T
    return {
        "q": at.q,
        "p": scale * p,
        "chi": at.chi,
        "pressure": pressure,
        "free_energy": scale * free_energy,
        "energy": scale * energy,
        "entropy": entropy,
        "replicon": replicon,
        "rs_unstable": replicon < 0,
    }
