"""Commands for the theory, simulations and figures."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from boltzfield.cli.setup import Resume, checkpoint_of, resumable
from boltzfield.errors import InputError

commands = typer.Typer()

_TEMPERATURE = ("--T", "-T", "--temperature")
_STATE = ("branch", "m", "q", "p", "free_energy", "energy", "entropy", "pressure", "replicon")
_MEASURED = ("m", "m_error", "m_theory", "q", "q_error", "q_theory", "n", "C")

AsJson = Annotated[bool, Option("--json", help="Print JSON, with every digit.")]
Overlaps = Annotated[
    str | None,
    Option(metavar="A1,A2,...", help="The input's overlaps with several marked patterns."),
]


@commands.command()
def theory(
    T: Annotated[float, Option(*_TEMPERATURE, help="Temperature, 0 or more.")],
    load: Annotated[float, Option(help="Patterns per input spin, P/N.")],
    n: Annotated[float, Option("--n", "-n", help="The input's overlap with the pattern.")] = 0.0,
    C: Annotated[float, Option("--C", "-C", help="Input noise: 1 for random patterns.")] = 0.0,
    mode: Annotated[str, Option(help="clamped or free.")] = "clamped",
    kappa: Annotated[float, Option(help="Outputs per input spin, K/N.")] = 1.0,
    overlaps: Overlaps = None,
    as_json: AsJson = False,
) -> None:
    """Print every stable replica-symmetric branch at one point."""
    from boltzfield.theory import branches, correlated_branches, critical_load

    if overlaps is None:
        states = branches(T, load, n, C, mode=mode, kappa=kappa)
    elif n or mode != "clamped":
        raise InputError("--overlaps replaces --n and needs clamped mode; drop --n and --mode")
    else:
        states = correlated_branches(T, load, _numbers("overlaps", overlaps), C, kappa=kappa)
    lowest = min(states, key=lambda state: state.free_energy)
    rows = [{**state.as_dict(), "equilibrium": state is lowest} for state in states]
    if as_json:
        _print_json(rows)
        return
    _print_table(rows, [*_STATE, "equilibrium"])
    if overlaps is None:
        capacity = critical_load(T, n, C, mode=mode, kappa=kappa)
        print("critical load:", "none, m has no jump" if math.isnan(capacity) else _cell(capacity))
    _note_instability(rows)


@commands.command()
def simulate(
    N: Annotated[str, Option("--N", "-N", metavar="LIST", help="Input spins.")],
    P: Annotated[str, Option("--P", "-P", metavar="LIST", help="Patterns.")],
    T: Annotated[str, Option(*_TEMPERATURE, metavar="LIST", help="Temperature, 0 or more.")],
    K: Annotated[
        str | None,
        Option("--K", "-K", metavar="LIST", help="Output spins: N by default, 0 for two layers."),
    ] = None,
    flip: Annotated[str, Option(metavar="LIST", help="Share of the input that is wrong.")] = "0",
    mode: Annotated[str, Option(metavar="LIST", help="clamped or free.")] = "clamped",
    inputs: Annotated[
        str, Option(metavar="LIST", help="Input patterns: random, orthogonal or correlated.")
    ] = "random",
    overlaps: Overlaps = None,
    weights: Annotated[
        str, Option(metavar="LIST", help="Unmarked weights: binary or gaussian.")
    ] = "binary",
    dynamics: Annotated[str, Option(metavar="LIST", help="glauber or parallel.")] = "glauber",
    time_scale: Annotated[
        str, Option(metavar="LIST", help="The hidden layer's lag in parallel dynamics, in sweeps.")
    ] = "0",
    warmup: Annotated[int, Option(help="Sweeps to discard.")] = 100,
    sweeps: Annotated[int, Option(help="Sweeps to measure over.")] = 300,
    samples: Annotated[int, Option(help="Draws of the patterns.")] = 16,
    seed: Annotated[int | None, Option(help="Repeats a run exactly.")] = None,
    workers: Annotated[int | None, Option(help="All cores by default.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="CSV", help="Write the full table.")] = None,
    resume: Resume = False,
    as_json: AsJson = False,
) -> None:
    """Average a simulation over disorder, beside the theory.

    A LIST is one value, several as in 0.5,1,2, or an even range as in FIRST:LAST:COUNT.
    Every combination is run.
    """
    from boltzfield.experiments.simulation import as_table, grid, simulate_all
    from boltzfield.files import check_writable, replacing

    axes: dict[str, Sequence] = {
        "N": _numbers("N", N, _whole),
        "P": _numbers("P", P, _whole),
        "K": [None] if K is None else _numbers("K", K, _whole),
        "T": _numbers("T", T),
        "flip": _numbers("flip", flip),
        "time_scale": _numbers("time-scale", time_scale),
        "mode": mode.split(","),
        "inputs": inputs.split(","),
        "weights": weights.split(","),
        "dynamics": dynamics.split(","),
    }
    marked = _numbers("overlaps", overlaps) if overlaps else ()
    settings = grid(**axes, overlaps=marked, warmup=warmup, sweeps=sweeps)
    if out:
        check_writable(out)
    elif resume:
        raise InputError("--resume goes on from OUT.checkpoint; give the same --out as before")
    checkpoint = out and checkpoint_of(out)
    with resumable(checkpoint):
        results = simulate_all(settings, samples, seed, workers, scheduler, checkpoint, resume)
        if out:
            with replacing(out) as draft:
                as_table(results).to_csv(draft, index=False)
    rows = [result.row() for result in results]
    if as_json:
        _print_json(rows)
        return
    shown = [name for name in axes if name in ("N", "P", "K", "T") or len(axes[name]) > 1]
    _print_table(rows, [*shown, *_MEASURED, "replicon"], digits=4)
    _note_instability(rows)


@commands.command()
def figures(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write them.")],
    N: Annotated[int, Option("--N", "-N", help="Spins a layer in the simulated points.")] = 1000,
    samples: Annotated[int, Option(help="Draws of the patterns at each such point.")] = 16,
    seed: Annotated[int, Option(help="Seed of the simulated points.")] = 0,
) -> None:
    """Draw the paper's figures and the phase diagram, as PNG and PDF, with their data as CSV."""
    from boltzfield.plots.figures import write_figures

    for picture in write_figures(folder, N, samples, seed):
        print(picture, flush=True)


def _numbers(name: str, text: str, kind: Callable[[float], Any] = float) -> list:
    try:
        if ":" not in text:
            return [kind(float(word)) for word in text.split(",")]
        first, last, count = map(float, text.split(":"))
        if not 2 <= _whole(count) <= 100_000:
            raise ValueError(count)
        steps = (first + (last - first) * i / (count - 1) for i in range(int(count)))
        return [round(step) if kind is _whole else float(f"{step:.12g}") for step in steps]
    except (ValueError, OverflowError):
        what = "whole numbers" if kind is _whole else "numbers"
        raise InputError(
            f"--{name} takes {what}, as in 2 or 1,2,5 or FIRST:LAST:COUNT, but got {text!r}"
        ) from None


def _whole(number: float) -> int:
    if number != int(number):
        raise ValueError(number)
    return int(number)


def _print_table(rows: Iterable[dict], columns: list[str], digits: int = 6) -> None:
    lines = [columns, *([_cell(row[name], digits) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))


def _cell(value: Any, digits: int = 6) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str | int):
        return str(value)
    if isinstance(value, float):
        return f"{value + 0:.{digits}f}" if abs(value) < 1e6 else f"{value:.{digits}g}"
    return ",".join(_cell(entry, digits) for entry in value)


def _note_instability(rows: Iterable[dict]) -> None:
    if any(row["replicon"] < 0 for row in rows):
        print("Where the replicon is negative, replica symmetry is only an approximation.")


def _print_json(rows: Iterable[dict]) -> None:
    """JSON has no NaN and no infinity, so both become null."""

    def plain(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    cleaned = [{name: plain(value) for name, value in row.items()} for row in rows]
    print(json.dumps(cleaned, indent=2, default=lambda array: array.tolist()))
