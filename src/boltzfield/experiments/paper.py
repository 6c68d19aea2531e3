"""The data of the figures, each as one tidy table. All have N = K."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from boltzfield import checks, theory
from boltzfield.errors import ReliabilityWarning
from boltzfield.experiments.simulation import simulate_grid


def critical_loads() -> pd.DataFrame:
    """Fig. 2: the critical load at T = 0, `along` n up to the end point, and along C."""
    last_n = theory.end_point().n * (1 - 1e-9)
    along_n = _grid(C=[0, 0.25, 0.5, 1, 2], n=np.linspace(0, last_n, 101)).assign(along="n")
    along_C = _grid(n=[0, 0.1, 0.2, 0.3, 0.4], C=np.linspace(0, 2, 101)).assign(along="C")
    table = pd.concat([along_n, along_C], ignore_index=True)
    return table.assign(critical_load=theory.critical_load(0, table.n, table.C))


def overlap_maps(
    temperatures: Sequence[float], loads: Sequence[float], points: int = 101
) -> pd.DataFrame:
    """Figs. 3 and 4: m over (C, n), in the state reached from the pattern."""
    table = _grid(
        T=temperatures, load=loads, n=np.linspace(0, 1, points), C=np.linspace(0, 2, points)
    )
    T, load, n, C = table.to_numpy().T
    state = theory.solve(T, load, n, C)
    return table.assign(
        m=state.m,
        branch=state.branch,
        replicon=state.replicon,
        critical_load=theory.critical_load(T, n, C),
    )


def overlap_against_temperature(
    loads: Sequence[float] = (0.1, 0.5, 1.0),
    *,
    N: int = 500,
    samples: int = 12,
    seed: Any = 0,
) -> pd.DataFrame:
    """Fig. 5: m against T at n = C = 1; `source` is "theory" or "simulation".

    The defaults take a second or two.
    """
    counts = [round(load * checks.whole_number("N", N)) for load in loads]
    loads = [count / N for count in counts]
    curves = _grid(load=loads, T=np.linspace(0, 2.6, 131))
    state = theory.solve(curves["T"], curves.load, n=1, C=1)
    curves = curves.assign(source="theory", m=state.m, replicon=state.replicon)

    with_marked = [count + 1 for count in counts]  # The theory's load leaves that one out.
    temperatures = np.arange(1, 11) / 4
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ReliabilityWarning)  # The table says which points.
        points = simulate_grid(
            N=N, P=with_marked, T=temperatures, warmup=50, sweeps=100, samples=samples, seed=seed
        )
    points = points[["T", "m", "m_error", "replicon", "settled", "N", "samples"]]
    points = points.assign(source="simulation", load=np.repeat(loads, len(temperatures)))
    return pd.concat([curves, points], ignore_index=True)


def phase_lines() -> pd.DataFrame:
    """The lines of the (load, T) phase diagram, for three `case`s: free, weak input, full input."""
    # The lines meet at the top and bend at the bottom, so temperatures crowd at both ends.
    crowded = (1 - np.cos(np.linspace(0, np.pi, 161)[:-1])) / 2
    free: dict[str, Any] = {"mode": "free", "n": 0.0, "C": 0.0}
    weak: dict[str, Any] = {"mode": "clamped", "n": 0.1, "C": 1.0}
    full: dict[str, Any] = {"mode": "clamped", "n": 1.0, "C": 1.0}

    scan = np.linspace(0, 1, 2001)
    top = scan[~np.isnan(theory.critical_load(scan, **weak))].max()
    glassy = 0.35 * np.linspace(0, 1, 101) ** 2
    T_g = theory.glass_temperature(glassy, mode="free")
    lines = {
        ("free", "glass"): theory.CriticalPoint(T_g, glassy, 0.0, 0.0),
        **_retrieval_lines("free", free, 2 * crowded),
        **_retrieval_lines("weak input", weak, top * crowded),
        ("weak input", "weak spinodal"): theory.spinodal(top * crowded, **weak, branch="weak"),
        ("weak input", "AT weak"): theory.almeida_thouless(
            np.linspace(0.03, 0.12, 91), **weak, branch="weak"
        ),
        ("full input", "AT"): theory.almeida_thouless(np.linspace(0.04, 3, 75), **full),
    }
    tip = theory.first_order(top, **weak)
    (lines["weak input", "crossover"],) = _contours([tip.m], np.linspace(top, 1, 101), 0.03, weak)
    for line in _contours([0.9, 0.6, 0.4], np.linspace(0, 3, 151), 3, full):
        lines["full input", f"m = {line.m}"] = line

    cases = {"free": free, "weak input": weak, "full input": full}
    tables = (
        pd.DataFrame(
            {"case": case, **cases[case], "line": line, "load": at.load, "T": at.T, "m": at.m}
        )
        for (case, line), at in lines.items()
    )
    return pd.concat(tables, ignore_index=True).dropna()


def _retrieval_lines(
    case: str, machine: dict[str, Any], T: np.ndarray
) -> dict[tuple[str, str], theory.CriticalPoint]:
    lost = theory.spinodal(T, **machine)
    loads = np.nanmax(lost.load) * (1 - np.linspace(0.8, 0, 41) ** 2)
    return {
        (case, "spinodal"): lost,
        (case, "first order"): theory.first_order(T, **machine),
        (case, "AT"): theory.almeida_thouless(loads, **machine, branch="retrieval"),
    }


def _contours(
    levels: Sequence[float], T: np.ndarray, most_load: float, machine: dict[str, Any]
) -> Iterator[theory.CriticalPoint]:
    """The loads at which the overlap has fallen smoothly to each level."""
    loads = most_load * np.linspace(1, 0, 101) ** 2
    overlaps = theory.solve(T[:, None], loads, **machine).m
    for m in levels:
        found = [np.interp(m, row, loads, left=np.nan, right=np.nan) for row in overlaps]
        yield theory.CriticalPoint(T, np.array(found), machine["n"], m)


def _grid(**axes: Any) -> pd.DataFrame:
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
