"""Averages over disorder, at one setting or over a grid, with the theory beside them."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
from scipy.special import stdtrit

from boltzfield import checks
from boltzfield.errors import InputError, ReliabilityWarning
from boltzfield.experiments.disorder import Sample, run_sample
from boltzfield.experiments.journal import Journal
from boltzfield.experiments.setting import Setting
from boltzfield.experiments.workers import pool
from boltzfield.files import PathLike
from boltzfield.progress import progress
from boltzfield.theory import Solution

if TYPE_CHECKING:
    import pandas as pd

OBSERVABLES = ("m", "q", "p", "energy")


@dataclass(frozen=True, repr=False)
class Average:
    """A quantity in each sample of the disorder; its mean, and the standard error of that."""

    samples: np.ndarray

    @property
    def value(self) -> float:
        return float(self.samples.mean())

    @property
    def error(self) -> float:
        count = len(self.samples)
        return float(self.samples.std(ddof=1) / np.sqrt(count)) if count > 1 else np.nan

    def __repr__(self) -> str:
        return f"{self.value:.5f} ± {self.error:.5f}"


@dataclass(frozen=True)
class Simulation:
    setting: Setting
    seed: int  # repeats the run, even one that was started without a seed
    m: Average  # overlap of the moving spins with the first pattern
    q: Average  # overlap of the two replicas' moving spins
    p: Average  # overlap of their unmarked hidden units
    energy: Average  # per moving spin
    n: Average  # of the input layer
    C: Average
    magnetisations: tuple[Average, ...]  # with each marked pattern
    theory: Solution
    settled: bool  # m had stopped drifting; at T = 0, every chain was at rest

    def row(self) -> dict[str, Any]:
        """The setting, the measurements and the theory, as one row of a tidy table."""
        row = {**asdict(self.setting), "samples": len(self.m.samples), "seed": self.seed}
        row["overlaps"] = " ".join(map(str, self.setting.overlaps))
        measured = {name: getattr(self, name) for name in (*OBSERVABLES, "n", "C")}
        expected = {name: getattr(self.theory, name) for name in OBSERVABLES}
        for mu, m in enumerate(np.atleast_1d(self.theory.m)):
            name = f"m{mu + 1}" if mu else "m"
            measured[name], expected[name] = self.magnetisations[mu], float(m)
        for name, average in measured.items():
            row |= {name: average.value, f"{name}_error": average.error}
            if name in expected:
                row[f"{name}_theory"] = expected[name]
        stability = {"branch": self.theory.branch, "replicon": self.theory.replicon}
        return {**row, **stability, "settled": self.settled}


def simulate(
    N: int,
    P: int,
    K: int | None = None,
    *,
    T: float,
    mode: str = "clamped",
    flip: float = 0.0,
    samples: int = 16,
    seed: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Simulation:
    """Average two replicas, started on the first pattern, over `samples` draws of the patterns.

    The machine has N inputs, P patterns and K outputs: `None` means N, and 0 the two-layer
    machine, which always runs free. `flip` is the share of the input that is wrong: throughout
    when clamped, at the start when free. One seed gives one result for any number of `workers`
    (by default, all cores), and on the cluster of a Dask `scheduler`. The rarer options are:

    - `inputs`: the input patterns are independent ("random"), "orthogonal", or "correlated",
      where the input has the given `overlaps` with the first patterns and none with the rest;
    - `weights`: the unmarked ones are ±1 ("binary") or "gaussian";
    - `dynamics` and `time_scale`, as in `Hopfield.recall`;
    - `warmup` (100) and `sweeps` (300): to discard, then to measure. At T = 0 chains run to rest.
    """
    options |= {"N": N, "P": P, "K": K, "T": T, "mode": mode, "flip": flip}
    return simulate_all([Setting(**options)], samples, seed, workers, scheduler)[0]


def simulate_grid(
    *,
    samples: int = 16,
    seed: Any = None,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **parameters: Any,
) -> "pd.DataFrame":
    """`simulate` at every combination of the parameters that are given as lists, a row each.

    A row equals what `simulate` gives for that point and seed, whatever else the grid holds.
    Each finished point goes to the file `checkpoint`, and `resume` runs only those not in it.
    """
    settings = grid(**parameters)
    return as_table(simulate_all(settings, samples, seed, workers, scheduler, checkpoint, resume))


def as_table(results: Sequence[Simulation]) -> "pd.DataFrame":
    import pandas as pd  # Slow to import, and a single simulation does not need it.

    return pd.DataFrame([result.row() for result in results])


def grid(**parameters: Any) -> list[Setting]:
    axes = {name: _axis(name, values) for name, values in {"K": None, **parameters}.items()}
    size = 1000 * np.prod([len(axis) for axis in axes.values()], dtype=float)
    checks.fits_in_memory("this grid", size, "list fewer values")
    return [Setting(**dict(zip(axes, at, strict=True))) for at in itertools.product(*axes.values())]


def simulate_all(
    settings: Sequence[Setting],
    samples: int,
    seed: Any,
    workers: int | None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
) -> list[Simulation]:
    checks.whole_number("samples", samples)
    checks.fits_in_memory("the samples' results", 500 * samples, "ask for fewer samples")
    rng, chosen = checks.generator(seed), seed is not None
    seed = int(seed if isinstance(seed, Integral) else rng.integers(2**53))
    for setting in settings:
        setting.update_rule().warn_if_sticky(setting.P / setting.N)
    expected = [setting.expected() for setting in settings]

    with pool(workers, scheduler, max(setting.bytes_per_sample for setting in settings)) as run:
        journal = Journal(checkpoint, resume, int(samples), seed, chosen)
        _run_samples(
            [setting for setting in settings if not journal.get(setting)], samples, journal, run
        )
    results = [
        _summary(setting, journal.seed, journal.get(setting) or [], solution)
        for setting, solution in zip(settings, expected, strict=True)
    ]
    if unsettled := sum(not result.settled for result in results):
        warnings.warn(
            f"m was still changing at {unsettled} of {len(results)} points, so it is not the "
            "equilibrium value; raise warmup, or expect ageing in a glass",
            ReliabilityWarning,
            stacklevel=3,
        )
    return results


def _run_samples(
    settings: list[Setting], samples: int, journal: Journal, run: joblib.Parallel
) -> None:
    """A task is a setting and a seed, so no pattern ever travels to a worker."""
    tasks = itertools.product(settings, [journal.seed], range(samples))
    drawn: list[Sample] = []
    with progress("Simulating", len(settings) * samples) as advance:
        for count, sample in enumerate(run(joblib.delayed(run_sample)(*task) for task in tasks)):
            drawn.append(sample)
            advance(1)
            if len(drawn) == samples:
                journal.add(settings[count // samples], drawn)
                drawn = []


def _summary(setting: Setting, seed: int, drawn: list[Sample], expected: Solution) -> Simulation:
    marked, *others, at_rest = map(np.array, zip(*drawn, strict=True))
    q, p, energy, n, C, drift = map(Average, others)
    magnetisations = tuple(map(Average, marked.T))
    m = magnetisations[0]
    settled = bool(at_rest.all()) if setting.T == 0 else not _matters(drift, m)
    return Simulation(setting, seed, m, q, p, energy, n, C, magnetisations, expected, settled)


def _matters(drift: Average, m: Average) -> bool:
    """Whether a drift is beyond both chance (Student's test at 10⁻⁴) and the error of m."""
    by_chance = stdtrit(len(drift.samples) - 1, 1 - 5e-5) * drift.error
    return bool(abs(drift.value) > by_chance and abs(drift.value) > m.error)


def _axis(name: str, values: Any) -> list[Any]:
    """The values that a parameter takes. One value of `overlaps` is itself a list."""
    listed = np.iterable(values) and not isinstance(values, str)
    if not listed or (name == "overlaps" and not any(map(np.iterable, values))):
        return [values]
    if not (axis := list(values)):
        raise InputError(f"{name} is an empty list; give it at least one value")
    return axis
