"""What one simulation is asked to do, and what the theory expects of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boltzfield import checks, theory
from boltzfield.errors import InputError
from boltzfield.hopfield.dynamics import Dynamics
from boltzfield.theory.many_patterns import MOST_PATTERNS
from boltzfield.theory.parameters import MODES

INPUTS = ("random", "orthogonal", "correlated")
WEIGHTS = ("binary", "gaussian")

# Overlaps are summed in int32.
_MOST_SPINS = 500_000_000


@dataclass(frozen=True)
class Setting:
    """A machine with N inputs, P patterns and K outputs, and how to run it. See `simulate`."""

    N: int
    P: int
    K: int  # None is taken as N
    T: float
    mode: str = "clamped"
    flip: float = 0.0
    inputs: str = "random"
    overlaps: Sequence[float] = ()
    weights: str = "binary"
    dynamics: str = "glauber"
    time_scale: float = 0.0
    warmup: int = 100
    sweeps: int = 300

    def __post_init__(self) -> None:
        N = checks.whole_number("N", self.N)
        K = checks.whole_number("K", N if self.K is None else self.K, minimum=0)
        mode = checks.one_of("mode", self.mode, MODES)
        plain = {
            "N": N,
            "P": checks.whole_number("P", self.P),
            "K": K,
            "T": checks.real_number("T", self.T, minimum=0),
            "mode": mode if K else "free",
            "flip": checks.real_number("flip", self.flip, 0, 1),
            "overlaps": tuple(map(float, checks.finite_numbers("overlaps", self.overlaps).flat)),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        checks.one_of("inputs", self.inputs, INPUTS)
        checks.one_of("weights", self.weights, WEIGHTS)
        checks.whole_number("warmup", self.warmup, minimum=0)
        checks.whole_number("sweeps", self.sweeps)
        self.update_rule()
        checks.fits_in_memory("one sample", self.bytes_per_sample, "use fewer spins or patterns")
        checks.whole_number("N + K", N + K, maximum=_MOST_SPINS)
        self._check_input()

    @property
    def spins(self) -> int:
        """How many spins move."""
        return self.K if self.mode == "clamped" else self.N + self.K

    @property
    def marked(self) -> int:
        """How many patterns have an overlap of their own in the theory."""
        return len(self.input_overlaps) if self.weights == "binary" else 1

    @property
    def wrong_inputs(self) -> int:
        return round(self.flip * self.N)

    @property
    def input_overlaps(self) -> np.ndarray:
        """The clamped input's overlaps of order 1, which belong to the first patterns."""
        return np.array(self.overlaps or [1 - 2 * self.wrong_inputs / self.N])

    @property
    def rest_C(self) -> float:
        """The mean of (ξ·σ)²/N over the remaining patterns."""
        outside = max(0.0, 1 - float(np.sum(self.input_overlaps**2)))
        return {"random": 1.0, "orthogonal": outside, "correlated": 0.0}[self.inputs]

    @property
    def bytes_per_sample(self) -> int:
        row = self.P // 8 + 4 if self.weights == "binary" else 4 * self.P
        drawn_inputs = 8 * self.N if self.inputs == "orthogonal" else 0
        return self.spins * (row + 100) + 100 * self.P + drawn_inputs

    def update_rule(self) -> Dynamics:
        return Dynamics(self.T, self.dynamics, self.time_scale)

    def expected(self) -> theory.Solution:
        """The replica-symmetric state reached from the first pattern."""
        unmarked, kappa, overlaps = self.P - self.marked, self.K / self.N, self.input_overlaps
        load = unmarked / self.N
        if self.mode == "free":
            return theory.solve(self.T, load, mode="free", kappa=kappa)
        if self.marked > 1:
            return theory.solve_correlated(self.T, load, overlaps, self.rest_C, kappa=kappa)
        # Through Gaussian weights, further overlaps of order 1 only add to the noise.
        noise = self.rest_C * (self.P - len(overlaps)) + self.N * np.sum(overlaps[1:] ** 2)
        found = theory.branches(self.T, load, overlaps[0], noise / max(unmarked, 1), kappa=kappa)
        # An input that opposes the pattern leaves the spins there only if they can resist it.
        return max(found, key=lambda state: state.m) if overlaps[0] < 0 else found[0]

    def _check_input(self) -> None:
        if self.mode == "free" and (self.inputs != "random" or self.overlaps):
            raise InputError(
                "inputs and overlaps describe a clamped input; use clamped mode, K > 0"
            )
        if self.inputs == "correlated" and not self.overlaps:
            raise InputError("correlated inputs need their overlaps, such as 0.6, 0.5")
        if self.overlaps and self.flip:
            raise InputError("overlaps already say how wrong the input is; leave flip at 0")
        checks.whole_number(
            "the number of overlaps", len(self.overlaps), 0, min(self.P, MOST_PATTERNS)
        )
        for overlap in self.overlaps:
            checks.real_number("each overlap", overlap, -1, 1)
        if self.inputs == "orthogonal" and self.P > self.N:
            raise InputError(f"{self.N} inputs have no {self.P} orthogonal patterns; keep P ≤ N")
        if self.inputs == "orthogonal" and np.sum(self.input_overlaps**2) > 1 + 1e-12:
            raise InputError("with orthogonal patterns, the squared overlaps must sum to at most 1")
