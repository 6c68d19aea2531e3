"""The commands that get rows out of a trained model."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import boltzfield as bf
from boltzfield.cli.setup import (
    DataFile,
    FixedSeed,
    ModelFile,
    OutFile,
    Seed,
    Sweeps,
    check_apart,
    start_jax,
)

commands = typer.Typer()


@commands.command()
def predict(
    model: ModelFile, data: DataFile, out: OutFile, sweeps: Sweeps = None, seed: FixedSeed = 0
) -> None:
    """Predict the outputs for each row of DATA, with their probabilities."""
    from boltzfield.cli import sheets
    from boltzfield.data import readers, writers
    from boltzfield.data.encoding import positions

    machine = _opened(model, out, data)
    table = readers.read(data, sheets.input_sites(machine))
    names = machine.encoding.names
    columns = positions(str(data), table.names, names) if table.names and names else None
    result = bf.predict(machine, sheets.batch(table.numbers(columns), machine), seed, sweeps=sweeps)
    if writers.is_text(out):
        writers.write(out, *sheets.prediction_table(machine, result))
    else:
        writers.write(out, result.values)
    print(f"Predicted {len(result.values):,} rows ({result.method}). Saved {out}.")


@commands.command()
def impute(
    model: ModelFile,
    data: DataFile,
    out: OutFile,
    fill: Annotated[str, Option(help="best (mode or mean), mean, or sample.")] = "best",
    sweeps: Sweeps = None,
    seed: FixedSeed = 0,
) -> None:
    """Fill in the missing cells of DATA: NaN, NA, ? or empty."""

    from boltzfield.cli import sheets
    from boltzfield.data import writers

    machine = _opened(model, out, data)
    table, x = sheets.visible_rows(data, machine)
    writers.write(out, bf.impute(machine, x, seed, fill=fill, sweeps=sweeps), table.names)
    print(f"Completed {len(x):,} rows. Saved {out}.")


@commands.command()
def sample(
    model: ModelFile,
    n: Annotated[int, Option("-n", help="The number of samples.")],
    out: OutFile,
    clamp: Annotated[
        Path | None, Option(help="One row or n rows to hold fixed, with NA where a unit is free.")
    ] = None,
    sweeps: Annotated[int | None, Option(help="Run just this many Gibbs sweeps.")] = None,
    method: Annotated[str, Option(help="auto, exact, gibbs, tempering or annealing.")] = "auto",
    temperature: Annotated[float, Option(help="Sample exp(-E/T).")] = 1.0,
    seed: Seed = None,
) -> None:
    """Draw rows from a model. With three layers, a row is the inputs and then the outputs."""

    from boltzfield.cli import sheets
    from boltzfield.data import writers
    from boltzfield.models.rows import visible_names, with_labels

    machine = _opened(model, out, clamp)
    held = clamp and sheets.visible_rows(clamp, machine)[1]
    drawn = bf.sample(machine, n, sweeps, None, held, seed, method=method, temperature=temperature)
    values = with_labels(drawn.visible, machine) if writers.is_text(out) else drawn.visible
    writers.write(out, values, visible_names(machine))
    print(f"Drew {n:,} samples ({drawn.method}). Saved {out}.")


def _opened(model: Path, out: Path, data: Path | None) -> Any:
    from boltzfield.data.writers import check_output

    check_output(out)
    check_apart(out, model, data)
    start_jax()
    return bf.load(model)
