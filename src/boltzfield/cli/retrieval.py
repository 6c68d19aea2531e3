"""The commands that use a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import boltzfield as bf
from boltzfield.cli.setup import DataFile, ModelFile, OutFile, Seed, Sweeps, check_apart, start_jax

if TYPE_CHECKING:
    from boltzfield.models import Model

commands = typer.Typer()

FixedSeed = Annotated[int, Option(help="For rows that need sampling.")]


@commands.command()
def predict(
    model: ModelFile, data: DataFile, out: OutFile, sweeps: Sweeps = None, seed: FixedSeed = 0
) -> None:
    """Predict the outputs for each row of DATA, with their probabilities."""
    from boltzfield.data import readers, writers
    from boltzfield.data.encoding import positions

    machine = _opened(model, out, data)
    table = readers.read(data, _input_sites(machine))
    names = machine.encoding.names
    columns = positions(str(data), table.names, names) if table.names and names else None
    result = bf.predict(machine, _batch(table.numbers(columns), machine), seed, sweeps=sweeps)
    if writers.is_text(out):
        writers.write(out, *_prediction_table(machine, result))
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
    import numpy as np

    from boltzfield.data import writers

    machine = _opened(model, out, data)
    table, columns, x = _visible_rows(data, machine)
    filled = bf.impute(machine, x, seed, fill=fill, sweeps=sweeps)
    if columns is not None:
        cells = table.whole()
        cells[:, columns] = np.where(np.isnan(x), _with_labels(filled, machine), cells[:, columns])
        filled = cells
    writers.write(out, filled, table.names)
    print(f"Filled {np.isnan(x).sum():,} cells in {len(x):,} rows. Saved {out}.")


@commands.command()
def sample(
    model: ModelFile,
    n: Annotated[int, Option("-n", help="The number of samples.")],
    out: OutFile,
    clamp: Annotated[
        Path | None, Option(help="One row or n rows to hold fixed, with NA where a unit is free.")
    ] = None,
    sweeps: Sweeps = None,
    seed: Seed = None,
) -> None:
    """Draw rows from a model. With three layers, a row is the inputs and then the outputs."""
    import numpy as np

    from boltzfield.data import writers
    from boltzfield.models.rows import visible_names

    machine, held = _opened(model, out, clamp), None
    if clamp:
        held = _visible_rows(clamp, machine)[2]
        if isinstance(machine, bf.ThreeLayerRBM) and held[0].size == machine.input.sites:
            outputs = np.full((len(held), machine.output.sites), np.nan)
            held = np.hstack([held.reshape(len(held), -1), outputs])
    values = bf.sample(machine, n, sweeps, clamp=held, seed=seed).visible
    values = _with_labels(values, machine) if writers.is_text(out) else values
    writers.write(out, values, visible_names(machine))
    print(f"Drew {n:,} samples. Saved {out}.")


@commands.command()
def info(model: ModelFile) -> None:
    """Describe a model: its layers, its weights, and the data that it expects."""
    import jax
    import numpy as np

    from boltzfield.models.rbm import describe

    machine = bf.load(model)
    weights, encoding = machine.free().matrix, machine.encoding
    facts = {"model": type(machine).__name__}
    for name in ("visible", "input", "hidden", "output"):
        if hasattr(machine, name):
            facts[name] = describe(getattr(machine, name))
    facts["parameters"] = f"{sum(x.size for x in jax.tree.leaves(machine)):,} ({machine.dtype})"
    facts["weights"] = f"rms {np.sqrt(np.mean(weights**2)):.3g}, largest {abs(weights).max():.3g}"
    if encoding.threshold:
        facts["binarized"] = f"on above {encoding.threshold.level:g}"
    for name, values in (("columns", encoding.names), ("classes", _classes(machine))):
        if values:
            facts[name] = ", ".join(map(str, values[:20])) + (", ..." if len(values) > 20 else "")
    for name, fact in facts.items():
        print(f"{name + ':':<12}{fact}")


def _opened(model: Path, out: Path, data: Path | None) -> Any:
    from boltzfield.data.writers import check_output

    check_output(out)
    check_apart(out, model, data)
    start_jax()
    return bf.load(model)


def _input_sites(model: "Model") -> int:
    return (model.input if isinstance(model, bf.ThreeLayerRBM) else model.visible).sites


def _classes(model: "Model") -> Any:
    return model.output_encoding.classes if isinstance(model, bf.ThreeLayerRBM) else None


def _has_text_labels(model: "Model", values: Any) -> bool:
    classes = _classes(model)
    return bool(classes) and isinstance(classes[0], str) and values[0].size > _input_sites(model)


def _batch(values: Any, model: "Model") -> Any:
    """A file may hold one row without a batch axis."""
    return values[None] if values.size == _input_sites(model) and len(values) > 1 else values


def _visible_rows(path: Path, model: "Model") -> Any:
    """A file's table, the model's columns in it if it has to pick them, and those as numbers."""
    import numpy as np

    from boltzfield.data.readers import read
    from boltzfield.models.rows import visible_columns

    table = read(path, model.free().visible.sites)
    columns = visible_columns(str(path), table.names, model)
    if columns is None and table.text:
        columns = list(range(table.cells.shape[1]))
    if columns is None or not _has_text_labels(model, table.cells[:, columns]):
        return table, columns, _batch(table.numbers(columns), model)
    assert isinstance(model, bf.ThreeLayerRBM)
    codes = model.output_encoding.encode(str(path), table.outputs(columns[-1:])[:, None])
    return table, columns, np.hstack([table.numbers(columns[:-1]), codes])


def _with_labels(values: Any, model: "Model") -> Any:
    """Rows over all visible units, with text labels in place of their positions."""
    if not _has_text_labels(model, values):
        return values
    cells = values.astype(object)
    cells[:, -1] = [_classes(model)[int(code)] for code in values[:, -1]]
    return cells


def _prediction_table(machine: "bf.ThreeLayerRBM", result: Any) -> Any:
    """Each output's value, then each probability or, for a real output, its standard error."""
    import numpy as np

    output, rows = bf.Joined(machine.output), len(result.values)
    sites = machine.output_encoding.names or range(1, output.sites + 1)
    suffixes = [""] if output.sites == 1 else [f"_{site}" for site in sites]
    parts = [part for part in output.parts for _ in range(part.sites)]
    names = [f"prediction{suffix}" for suffix in suffixes]
    for part, suffix in zip(parts, suffixes, strict=True):
        if isinstance(part, bf.Potts):
            labels = machine.output_encoding.classes or range(part.categories)
            names += [f"probability{suffix}_{label}" for label in labels]
        else:
            names.append(f"{'probability' if part.discrete else 'error'}{suffix}")
    chances = np.nan if result.probabilities is None else result.probabilities
    details = np.where(np.isnan(chances), result.error, chances).reshape(rows, -1)
    return np.hstack([result.values.reshape(rows, -1).astype(object), details], dtype=object), names
