"""The commands that get rows out of a trained model."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import boltzfield as bf
from boltzfield.cli.setup import (
    DataFile,
    Device,
    FixedSeed,
    ModelFile,
    OutFile,
    Seed,
    Sweeps,
    opened_model,
)
from boltzfield.errors import InputError

commands = typer.Typer()

Temperature = Annotated[float, Option(help="Use the law exp(-E/T).")]
Power = Annotated[int, Option(help="Use the law p(v)^power, as sequence design does.")]
Hold = Annotated[
    str | None,
    Option(
        metavar="LIST",
        help="Keep only these residues, as in 30,42-50, in the first record's numbering.",
    ),
]


@commands.command()
def predict(
    model: ModelFile,
    data: DataFile,
    out: OutFile,
    sweeps: Sweeps = None,
    seed: FixedSeed = 0,
    device: Device = None,
) -> None:
    """Predict the outputs for each row of DATA, with their probabilities."""
    from boltzfield.cli import sheets
    from boltzfield.data import writers

    machine = opened_model(model, out, data, device=device)
    result = bf.predict(
        machine, sheets.rows_for(machine, data, outputs=False).values, seed, sweeps=sweeps
    )
    writers.write(out, result.to_frame() if writers.is_table(out) else result.values)
    print(f"Predicted {len(result.values):,} rows ({result.method}). Saved {out}.")


@commands.command()
def impute(
    model: ModelFile,
    data: DataFile,
    out: OutFile,
    fill: Annotated[str, Option(help="best (mode or mean), mean, or sample.")] = "best",
    hold: Hold = None,
    temperature: Temperature = 1.0,
    power: Power = 1,
    sweeps: Sweeps = None,
    seed: FixedSeed = 0,
    device: Device = None,
) -> None:
    """Fill in the missing cells of DATA (NaN, NA, ? or empty), or its ambiguous residues."""
    from boltzfield.cli import sheets
    from boltzfield.data import writers

    machine = opened_model(model, out, data, device=device)
    table = sheets.rows_for(machine, data)
    x = _held(table.values, hold) if hold else table.values
    writers.check_suits(out, sequences=isinstance(x, bf.proteins.Alignment))
    filled = bf.impute(
        machine, x, seed, fill=fill, sweeps=sweeps, temperature=temperature, power=power
    )
    if table.as_written and writers.is_table(out):
        written = table.as_written().astype(object)
        filled = written.where(written.notna().to_numpy(), filled.to_numpy(object))
    writers.write(out, filled)
    print(f"Completed {len(x):,} rows. Saved {out}.")


@commands.command()
def sample(
    model: ModelFile,
    n: Annotated[int, Option("-n", help="The number of samples.")],
    out: OutFile,
    clamp: Annotated[
        Path | None,
        Option(help="One row or n rows to hold fixed, with NA or X where a unit is free."),
    ] = None,
    hold: Hold = None,
    sweeps: Annotated[int | None, Option(help="Run just this many Gibbs sweeps.")] = None,
    method: Annotated[str, Option(help="auto, exact, gibbs, tempering or annealing.")] = "auto",
    temperature: Temperature = 1.0,
    power: Power = 1,
    seed: Seed = None,
    device: Device = None,
) -> None:
    """Draw rows from a model. With three layers, a row is the inputs and then the outputs."""
    from boltzfield.cli import sheets
    from boltzfield.data import writers

    machine = opened_model(model, out, clamp, device=device)
    if fasta := writers.is_fasta(out):
        writers.check_suits(out, sequences=bool(machine.encoding.alphabet))
    held = clamp and sheets.rows_for(machine, clamp).values
    held = _held(held, hold).first if hold else held
    options: Any = {"method": method, "temperature": temperature, "power": power}
    drawn = bf.sample(machine, n, sweeps, None, held, seed, **options)
    table = writers.is_table(out)
    writers.write(
        out, drawn.to_alignment() if fasta else drawn.to_frame() if table else drawn.visible
    )
    print(f"Drew {n:,} samples ({drawn.method}). Saved {out}.")


def _held(sequences: Any, listing: str) -> Any:
    if not isinstance(sequences, bf.proteins.Alignment):
        raise InputError(
            "--hold picks residues of sequences; give an alignment (to sample, as --clamp)"
        )
    spans = [re.fullmatch(r"\s*(\d{1,6})(?:-(\d{1,6}))?\s*", word) for word in listing.split(",")]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else () for span in spans]
    if not all(ranges):
        raise InputError(f"--hold takes numbers and ranges, as in 30,42-50, but got {listing!r}")
    return bf.proteins.holding(sequences, [number for own in ranges for number in own])
