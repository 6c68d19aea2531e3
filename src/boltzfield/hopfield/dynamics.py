"""Chains of spins under single-spin Glauber dynamics, or under the machine's parallel dynamics."""

import math
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np

from boltzfield import checks
from boltzfield.errors import InputError, ReliabilityWarning
from boltzfield.hopfield.couplings import overlap_sums, sweep_seconds
from boltzfield.kernels.batches import in_batches
from boltzfield.kernels.spin_dynamics import Couplings, State, glauber_sweeps, parallel_sweeps
from boltzfield.memory import aligned_zeros

DYNAMICS = ("glauber", "parallel")
# Sweeps allowed at T = 0, where a glass of 100,000 spins comes to rest within some hundreds.
MOST_COLD_SWEEPS = 10_000

# A kernel cannot be interrupted, so it hands back control about this often.
_SECONDS_PER_CALL = 0.2


@dataclass(frozen=True)
class Dynamics:
    T: float
    name: str = "glauber"
    time_scale: float = 0.0  # of the hidden layer, in sweeps; 0 keeps it in equilibrium

    def __post_init__(self) -> None:
        checks.real_number("T", self.T, minimum=0)
        checks.one_of("dynamics", self.name, DYNAMICS)
        if checks.real_number("time_scale", self.time_scale, minimum=0) and self.name != "parallel":
            raise InputError(
                "time_scale belongs to the hidden layer, which Glauber dynamics sums out; "
                "set dynamics to parallel"
            )

    def warn_if_sticky(self, self_coupling: float) -> None:
        """Through the hidden layer each spin feels itself, and cold spins cannot get away."""
        if self.name == "parallel" and self_coupling > self.T:
            warnings.warn(
                f"parallel dynamics at T = {self.T:g}, below the self-coupling "
                f"{self_coupling:.3g}, holds spins in place and can imitate retrieval; use Glauber",
                ReliabilityWarning,
                stacklevel=3,
            )


class Chains:
    """Independent chains of one network. Each has its own key, so threads change no result."""

    def __init__(
        self,
        couplings: Couplings,
        dynamics: Dynamics,
        spins: np.ndarray,
        rng: np.random.Generator,
        held: np.ndarray | None = None,
        bias: np.ndarray | int = 0,
    ) -> None:
        """`held` marks spins that stay. `bias` is what other, fixed spins add to the sums ξ·s."""
        self._couplings, self._dynamics = couplings, dynamics
        spins = np.array(spins, np.int8, order="C")
        overlaps = overlap_sums(couplings, spins, bias)
        self.state = State(
            spins=spins,
            held=np.zeros(spins.shape, bool) if held is None else np.array(held, order="C"),
            overlaps=overlaps,
            hidden=aligned_zeros(overlaps.shape, np.float64),
            keys=rng.integers(0, 2**32, (len(spins), 2), np.uint32),
            sweeps=np.zeros(len(spins), np.int64),
            at_rest=np.zeros(len(spins), bool),
        )

    @property
    def sums(self) -> np.ndarray:
        """bias + ξ·s, for every chain and pattern."""
        return self.state.overlaps[:, : self._couplings.patterns].astype(np.float64)

    def advance(self, sweeps: int) -> None:
        """Make `sweeps` more sweeps, except in chains that come to rest."""
        seconds = sweep_seconds(self._couplings)
        stride = max(1, int(_SECONDS_PER_CALL / seconds))
        while sweeps > 0 and not self.state.at_rest.all():
            now = min(sweeps, stride)
            # At T = 0 most chains stop within a few sweeps, whatever the limit.
            expected = now if self._dynamics.T > 0 else min(now, 10)
            in_batches(partial(self._sweep, now), len(self.state.spins), seconds * expected)
            sweeps -= now

    def _sweep(self, sweeps: int, batch: slice) -> None:
        state, T = State(*(field[batch] for field in self.state)), float(self._dynamics.T)
        if self._dynamics.name == "glauber":
            glauber_sweeps(self._couplings, state, T, sweeps)
        else:
            time_scale = self._dynamics.time_scale
            memory = math.exp(-1 / time_scale) if time_scale else 0.0
            parallel_sweeps(self._couplings, state, T, sweeps, memory)
