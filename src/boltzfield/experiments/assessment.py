"""What the theory says of a user's own patterns and probes, and whether it applies to them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri

from boltzfield import checks, theory
from boltzfield.errors import InputError
from boltzfield.hopfield.observables import magnetisations, pattern_table, spin_rows, split_overlaps
from boltzfield.theory import Solution
from boltzfield.theory.parameters import MODES

# How often patterns that are truly random fail one of the tests below.
_FALSE_ALARMS = 1e-4
# Noise within this share of the theory's moves the capacity by as little, however significant.
_SLACK = 0.1
_FEWEST_SPINS = 200


@dataclass(frozen=True)
class Assumption:
    holds: np.ndarray  # for each probe
    finding: str


@dataclass(frozen=True)
class Assessment:
    """Arrays have an entry for each probe. Printing it gives a report."""

    pattern: np.ndarray  # index of the pattern that the probe overlaps most
    n: np.ndarray
    C: np.ndarray
    m: np.ndarray  # predicted overlap with that pattern, for spins that start near it
    load: float  # the other patterns, over N
    critical_load: np.ndarray  # NaN where m has no jump
    margin: np.ndarray  # critical_load − load: negative beyond capacity
    theory: Solution
    assumptions: dict[str, Assumption]

    @property
    def applies(self) -> np.ndarray:
        """Whether every assumption of the theory holds."""
        return np.all([assumption.holds for assumption in self.assumptions.values()], axis=0)

    def __str__(self) -> str:
        lines = [f"{len(self.n)} probes at load {self.load:.4g}; medians, with ranges:"]
        for name in ("n", "C", "m", "critical_load", "margin"):
            values = getattr(self, name)[~np.isnan(getattr(self, name))]
            summary = "none: m has no jump"
            if len(values):
                summary = "{:.4f}  ({:.4f} to {:.4f})".format(*np.percentile(values, [50, 0, 100]))
            lines.append(f"  {name:<14}{summary}")
        lines.append(f"The theory's assumptions hold for {self.applies.sum()} of them:")
        for name, assumption in self.assumptions.items():
            verdict = (
                "holds" if assumption.holds.all() else f"fails for {(~assumption.holds).sum()}"
            )
            lines.append(f"  {name:<14}{verdict}: {assumption.finding}")
        if self.theory.rs_unstable.any():
            lines.append("Replica symmetry is unstable, as always at T = 0, so m is approximate.")
        return "\n".join(lines)


def assess(
    patterns: ArrayLike,
    probes: ArrayLike,
    outputs: ArrayLike | None = None,
    *,
    T: float = 0.0,
    mode: str | None = None,
) -> Assessment:
    """Predict retrieval of `patterns` (P, N), stored by Hebb's rule, from each of `probes`.

    Alone, the patterns are a Hopfield network, and a probe is where it starts. With `outputs`
    (P, K), they are a three-layer machine's input weights, and a probe is clamped on its input.
    `mode` overrides that: "clamped" without outputs supposes N random ones.
    """
    inputs = pattern_table("patterns", patterns)
    P, N = inputs.shape
    targets = None if outputs is None else pattern_table("outputs", outputs)
    if targets is not None and len(targets) != P:
        raise InputError(f"outputs must have a row for each of {P} patterns, not {len(targets)}")
    default_mode = "free" if targets is None else "clamped"
    clamped = checks.one_of("mode", mode or default_mode, MODES) == "clamped"
    K = N * clamped if targets is None else targets.shape[1]

    overlaps = magnetisations(inputs, np.atleast_2d(spin_rows("probes", probes, N, gaps=True)))
    if len(overlaps) == 0:
        raise InputError("probes is empty; give at least one")
    nearest = np.abs(overlaps).argmax(axis=1)
    n, C = split_overlaps(overlaps, N, nearest)

    # The theory spreads C over the unmarked patterns alone.
    field = (n, C * P / max(P - 1, 1)) if clamped else (0 * n, 0 * C)
    machine = {"mode": "clamped" if clamped else "free", "kappa": K / N}
    load = (P - 1) / N
    solution = theory.solve(checks.real_number("T", T, 0), load, *field, **machine)
    capacity = theory.critical_load(T, *field, **machine)

    # The patterns that couple the moving spins; none if the outputs are only supposed.
    coupling = targets if clamped else inputs if targets is None else np.hstack([inputs, targets])
    findings = {
        "size": _is_large(K if clamped else N + K),
        "one pattern": _overlaps_one_pattern(overlaps, N, required=not clamped),
    }
    if coupling is not None:
        findings |= {"signs": _are_signs(coupling), "independence": _are_independent(coupling)}
    if targets is not None and K == N:
        findings["own outputs"] = _are_unrelated(inputs, targets)
    assumptions = {
        name: Assumption(np.full(len(n), holds), text) for name, (holds, text) in findings.items()
    }
    m = solution.m if clamped else np.sign(n) * solution.m
    return Assessment(nearest, n, C, m, load, capacity, capacity - load, solution, assumptions)


Finding = tuple[np.ndarray | bool, str]


def _is_large(spins: int) -> Finding:
    return spins >= _FEWEST_SPINS, f"{spins} spins move, and the theory needs some hundreds"


def _overlaps_one_pattern(overlaps: np.ndarray, N: int, required: bool) -> Finding:
    """At most one overlap may stand out from the noise; exactly one, if it is `required`."""
    limit = _largest_by_chance(overlaps.shape[1], N)
    count = np.count_nonzero(np.abs(overlaps) > limit, axis=1)
    counts = " or ".join(map(str, np.unique(count)))
    finding = f"a probe overlaps {counts} of the patterns by more than chance ({limit:.2f})"
    return (count == 1) if required else (count <= 1), finding


def _are_signs(patterns: np.ndarray) -> Finding:
    share = np.mean(np.abs(patterns) == 1)
    return bool(share == 1), f"{share:.0%} of the stored entries are ±1"


def _are_independent(patterns: np.ndarray) -> Finding:
    """Compare the overlaps between patterns with those of random ones. A bias shows here too."""
    P, spins = patterns.shape
    if P == 1:
        return True, "there is only one pattern"
    checks.fits_in_memory("comparing all pairs of patterns", 24 * P**2, "assess fewer patterns")
    rows = patterns.astype(np.float64)
    between = (rows @ rows.T)[np.triu_indices(P, 1)] / spins
    crosstalk, largest = spins * np.mean(between**2), np.abs(between).max()
    high, low = chdtri(len(between), [_FALSE_ALARMS / 2, 1 - _FALSE_ALARMS / 2]) / len(between)
    # Sums of spins come in steps, so a few pairs can be exactly orthogonal by chance.
    typical = min(low - 1 / spins, 1 - _SLACK) <= crosstalk <= max(high, 1 + _SLACK)
    return bool(typical and largest <= _largest_by_chance(len(between), spins)), (
        f"crosstalk is {crosstalk:.2f} times that of random patterns, "
        f"and the closest two overlap by {largest:.2f}"
    )


def _are_unrelated(inputs: np.ndarray, outputs: np.ndarray) -> Finding:
    """Outputs that copy their inputs feel each input spin directly, which the theory leaves out."""
    overlap = np.mean(np.sign(inputs * 1.0) * np.sign(outputs * 1.0))
    limit = _largest_by_chance(1, inputs.size)
    return bool(abs(overlap) <= limit), f"outputs overlap their own inputs by {overlap:.2f}"


def _largest_by_chance(count: int, spins: int) -> float:
    """A bound on the largest of `count` overlaps between random spins (Hoeffding's)."""
    return float(np.sqrt(2 * np.log(2 * count / _FALSE_ALARMS) / spins))
