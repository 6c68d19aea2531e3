"""The commands that judge and describe a trained model."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import boltzfield as bf
from boltzfield.cli.learning import training_summary
from boltzfield.cli.setup import (
    DataFile,
    Device,
    FixedSeed,
    ModelFile,
    check_apart,
    save_figure,
    start_jax,
)
from boltzfield.errors import InputError
from boltzfield.files import writable_folder

commands = typer.Typer()

Labels = Annotated[Path | None, Option(help="The rows' outputs, if the data does not hold them.")]


@commands.command()
def score(
    model: ModelFile,
    data: DataFile,
    labels: Labels = None,
    conditional: Annotated[bool, Option("--conditional", help="Score ln p(y | x).")] = False,
    method: Annotated[str, Option(help="auto, exact, ais, or pseudo (-likelihood).")] = "auto",
    effort: Annotated[float, Option(help="Scales the most work that annealing may do.")] = 1.0,
    out: Annotated[Path | None, Option(help="A file for each row's own score.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every digit.")] = False,
    seed: FixedSeed = 0,
    device: Device = None,
) -> None:
    """Print the mean log-likelihood of DATA in nats, its error, and whether to trust it."""
    from boltzfield.checks import one_of
    from boltzfield.data import writers

    one_of("--method", method, ("auto", "exact", "ais", "pseudo"))
    if method == "pseudo" and conditional:
        raise InputError(
            "the pseudolikelihood has no conditional form; drop one of the two options"
        )
    if out:
        writers.check_output(out)
        check_apart(out, model, data, labels)
    start_jax(device)
    machine = bf.load(model)
    x, y = _rows(machine, data, labels)
    if method == "pseudo":
        name, found = "log_pseudolikelihood", bf.log_pseudolikelihood(machine, x, y)
    else:
        options: Any = {"conditional": conditional, "method": method, "effort": effort}
        name, found = "log_likelihood", bf.log_likelihood(machine, x, y, seed, **options)
    if out and found.per_row is not None:
        import pandas as pd

        writers.write(
            out, pd.DataFrame({name: found.per_row}) if writers.is_table(out) else found.per_row
        )
    facts = {name: found.value, "rows": len(x)}
    facts |= {key: fact for key, fact in vars(found).items() if key not in ("value", "per_row")}
    if as_json:
        print(json.dumps(facts))
        return
    for key, fact in facts.items():
        if fact is not None:
            print(f"{key + ':':<22}{round(fact, 4) if isinstance(fact, float) else fact}")
    if not found.reliable:
        print("The estimate failed its checks; try a larger --effort.")


@commands.command()
def info(
    model: ModelFile,
    plots: Annotated[Path | None, Option(help="A folder for pictures of the model.")] = None,
    data: Annotated[Path | None, Option(help="With --plots: rows to set samples against.")] = None,
    labels: Labels = None,
    seed: FixedSeed = 0,
) -> None:
    """Describe a model: its layers, its weights, and the data that it expects."""
    import jax
    import numpy as np

    from boltzfield.data.frames import listed
    from boltzfield.models.rbm import describe

    if data and not plots:
        raise InputError("--data is for the pictures; add --plots FOLDER")
    folder = plots and writable_folder(plots)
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
    classes = getattr(machine, "output_encoding", None) and machine.output_encoding.classes
    lists = {
        "columns": encoding.names,
        "classes": classes,
        "alphabet": encoding.alphabet and [encoding.alphabet],
    }
    facts |= {name: listed(values, 20) for name, values in lists.items() if values}
    if machine.history:
        facts["training"] = training_summary(machine.history)
    for name, fact in facts.items():
        print(f"{name + ':':<12}{fact}")
    if not folder:
        return
    start_jax()
    figures = {"weights": bf.plots.weights(machine)}
    if encoding.alphabet and isinstance(machine, bf.RBM):
        figures["logos"] = bf.plots.logos(machine)
    if machine.history:
        figures["training"] = bf.plots.training_curve(machine)
    if data:
        figures["samples"] = bf.plots.data_against_samples(
            machine, *_rows(machine, data, labels), seed=seed
        )
    for name, figure in figures.items():
        save_figure(figure, folder / f"{name}.png")
    print(f"Saved {', '.join(f'{name}.png' for name in figures)} in {folder}.")


def _rows(model: Any, data: Path, labels: Path | None) -> tuple[Any, Any]:
    from boltzfield.cli import sheets
    from boltzfield.data.readers import read

    return sheets.rows_for(model, data).values, labels and read(labels).outputs()
