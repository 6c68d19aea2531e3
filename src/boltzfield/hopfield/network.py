"""The Hopfield network: storing patterns, and recalling them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from boltzfield import checks
from boltzfield.errors import InputError
from boltzfield.hopfield import couplings
from boltzfield.hopfield.dynamics import MOST_COLD_SWEEPS, Chains, Dynamics
from boltzfield.hopfield.linalg import whitened
from boltzfield.hopfield.observables import pattern_table, spin_rows
from boltzfield.kernels.spin_dynamics import Couplings

if TYPE_CHECKING:
    from boltzfield.models import RBM, ThreeLayerRBM

RULES = ("hebb", "projection")
WARM_SWEEPS = 100


@dataclass(frozen=True)
class Recall:
    """Where each probe ended. One probe given as a flat row gets results without a batch axis."""

    states: np.ndarray
    magnetisations: np.ndarray  # with every pattern
    energy: Any
    sweeps: Any  # made, including the last one, which at T = 0 only confirms the rest
    at_rest: Any  # no spin would move again; never true at T > 0
    hidden: np.ndarray  # as last drawn by parallel dynamics; under Glauber, its mean given `states`


class Hopfield:
    """Spins with the energy −sᵀJs/2 − field·s + offset, where J = strength · ξᵀξ/N.

    `patterns` is (P, N), of ±1 or of any real numbers. Hebb's rule takes them as ξ. The
    "projection" rule whitens them first, which makes every one a fixed point however correlated
    they are. The diagonal of J is part of the energy, and plays no part in Glauber dynamics.
    """

    def __init__(
        self,
        patterns: ArrayLike,
        *,
        rule: str = "hebb",
        field: ArrayLike = 0.0,
        strength: float = 1.0,
        offset: float = 0.0,
    ) -> None:
        table = pattern_table("patterns", patterns)
        self.P, self.N = table.shape
        self.rule = checks.one_of("rule", rule, RULES)
        self.strength = checks.positive_number("strength", strength)
        self.offset = checks.real_number("offset", offset)
        field = checks.finite_numbers("field", field)
        if field.shape not in ((), (self.N,)):
            raise InputError(f"field must be one number or {self.N}, but has shape {field.shape}")
        self.field = np.full(self.N, field, np.float64)
        self.field.flags.writeable = False

        self._given = self._couplings = self._couple(table)
        if rule == "projection":
            self._couplings = self._couple(whitened(table))
        if np.isin(table[0], (0, 1)).all() and np.array_equal(np.unique(table), (0, 1)):
            warnings.warn(
                "patterns of 0 and 1 are stored as such; spins are 2.0 * x - 1", stacklevel=2
            )

    @classmethod
    def from_machine(cls, machine: "RBM | ThreeLayerRBM", T: float = 1.0) -> "Hopfield":
        """The network that at temperature T has a Spin-Gaussian machine's visible law and ln Z.

        A three-layer machine gives its free mode; pass `machine.clamp(x)` for the clamped one.
        """
        from boltzfield.hopfield.equivalence import network_of

        return network_of(machine, T)

    def to_machine(self, T: float = 1.0, inputs: int | None = None) -> "RBM | ThreeLayerRBM":
        """The Spin-Gaussian machine with this network's law and ln Z at temperature T.

        With `inputs`, it has three layers, and that many of the first spins are its input.
        """
        from boltzfield.hopfield.equivalence import machine_of

        return machine_of(self, T, inputs)

    @property
    def patterns(self) -> np.ndarray:
        """The patterns as they were given."""
        return couplings.by_pattern(self._given.rows, self.P)

    @property
    def weights(self) -> np.ndarray:
        """W of shape (P, N), with J = WᵀW."""
        return np.sqrt(self._couplings.scale) * couplings.by_pattern(self._couplings.rows, self.P)

    @cached_property
    def stored(self) -> np.ndarray:
        """For each pattern, whether it is a fixed point at T = 0; for a real one, its signs."""
        return self.recall(np.where(self.patterns < 0, -1, 1), sweeps=1, seed=0).at_rest

    def coupling_matrix(self) -> np.ndarray:
        """J, with its diagonal. Nothing else builds it."""
        checks.fits_in_memory("the coupling matrix", 8 * self.N**2, "use its factor, .weights")
        weights = self.weights
        return weights.T @ weights

    def magnetisations(self, states: ArrayLike) -> np.ndarray:
        """The overlap ξ·s/N of each state with each pattern."""
        return self._sums(self._given, spin_rows("states", states, self.N)) / self.N

    def energy(self, states: ArrayLike) -> Any:
        spins = spin_rows("states", states, self.N)
        return self._energy(spins, self._sums(self._couplings, spins))

    def recall(
        self,
        probes: ArrayLike,
        T: float = 0.0,
        seed: Any = None,
        *,
        sweeps: int | None = None,
        clamp: ArrayLike | None = None,
        dynamics: str = "glauber",
        time_scale: float = 0.0,
    ) -> Recall:
        """Let each probe relax: to rest at T = 0, else for 100 sweeps, unless `sweeps` is given.

        A NaN in a probe starts as a random spin. `clamp`, one row or one for each probe, holds
        spins fixed and is NaN where they are free. "parallel" dynamics updates all spins at once
        from the hidden layer, which follows them with a lag of `time_scale` sweeps.
        """
        rule, rng = Dynamics(T, dynamics, time_scale), checks.generator(seed)
        if sweeps is None:
            sweeps = WARM_SWEEPS if T > 0 else MOST_COLD_SWEEPS
        checks.whole_number("sweeps", sweeps, minimum=0)
        rule.warn_if_sticky(self._couplings.scale * self._couplings.diagonal.mean())

        given = spin_rows("probes", probes, self.N, gaps=True)
        start, held = _start(np.atleast_2d(given), clamp, rng)
        chains = Chains(self._couplings, rule, start, rng, held)
        chains.advance(sweeps)

        end = chains.state
        own_sums = chains.sums if self.rule == "hebb" else self._sums(self._given, end.spins)
        drawn = dynamics == "parallel" and sweeps > 0
        results = (
            end.spins.astype(np.float64),  # Products of int8 states would wrap in users' hands.
            own_sums / self.N,
            self._energy(end.spins, chains.sums),
            end.sweeps,
            end.at_rest,
            end.hidden[:, : self.P] if drawn else np.sqrt(self._couplings.scale) * chains.sums,
        )
        return Recall(*(result if given.ndim == 2 else result[0] for result in results))

    def __repr__(self) -> str:
        return f"Hopfield(P={self.P}, N={self.N}, rule={self.rule!r})"

    def _couple(self, patterns: np.ndarray) -> Couplings:
        rows = couplings.by_spin(patterns)
        return couplings.from_rows(rows, self.P, self.strength / self.N, self.field.copy())

    def _sums(self, of: Couplings, spins: np.ndarray) -> np.ndarray:
        sums = couplings.overlap_sums(of, np.ascontiguousarray(np.atleast_2d(spins)))
        return sums[:, : self.P].reshape(*spins.shape[:-1], self.P)

    def _energy(self, spins: np.ndarray, sums: np.ndarray) -> Any:
        pairs = self._couplings.scale * np.square(sums, dtype=np.float64).sum(axis=-1)
        return self.offset - pairs / 2 - np.einsum("...i,i", spins, self.field)


def _start(
    spins: np.ndarray, clamp: ArrayLike | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """The probes with their gaps filled and the clamp applied; and which spins it holds."""
    gaps = spins == 0
    spins[gaps] = rng.choice((-1, 1), np.count_nonzero(gaps))
    if clamp is None:
        return spins, None
    fixed = np.atleast_2d(spin_rows("clamp", clamp, spins.shape[1], gaps=True))
    if len(fixed) not in (1, len(spins)):
        raise InputError(f"clamp must have one row or {len(spins)}, but has {len(fixed)}")
    held = np.broadcast_to(fixed != 0, spins.shape)
    return np.where(held, fixed, spins), held
