"""The `train` command."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import boltzfield as bf
from boltzfield.cli.setup import DataFile, Seed, check_apart, named, start_jax
from boltzfield.errors import InputError

commands = typer.Typer()

_TYPES = "binary, spin, potts, pottsgumbel, gaussian, relu, drelu, prelu or xrelu"


@commands.command()
def train(
    data: DataFile,
    out: Annotated[Path, Option(help="The model file to write.")],
    labels: Annotated[Path | None, Option(help="A file of class labels or output rows.")] = None,
    target: Annotated[
        list[str] | None, Option(help="An output column of DATA; repeatable.")
    ] = None,
    hidden: Annotated[int, Option(help="The number of hidden units.")] = 100,
    hidden_type: Annotated[str, Option(help=f"One of {_TYPES}.")] = "binary",
    visible_type: Annotated[str | None, Option(help="By default, told from the values.")] = None,
    output_type: Annotated[str | None, Option(help="By default, told from the values.")] = None,
    latent_outputs: Annotated[int | None, Option(help="Outputs that no data observes.")] = None,
    binarize: Annotated[bool, Option("--binarize", help="Cut at the middle of the range.")] = False,
    threshold: Annotated[float | None, Option(help="Binarize, with values above this on.")] = None,
    weights: Annotated[Path | None, Option(help="A file with a weight for each row.")] = None,
    init: Annotated[Path | None, Option(help="A model to go on from, with its layers.")] = None,
    method: Annotated[str, Option(help="auto, pcd or cd.")] = "auto",
    updates: Annotated[
        int | None, Option(help="At most; by default, from the data's size.")
    ] = None,
    batch_size: Annotated[int | None, Option(help="Rows for each update.")] = None,
    sweeps: Annotated[int | None, Option(help="Gibbs sweeps for each update.")] = None,
    learning_rate: Annotated[float | None, Option(help="The top of the schedule.")] = None,
    objective: Annotated[
        str, Option(help="joint, conditional, mixed, or the conditional's share from 0 to 1.")
    ] = "mixed",
    fix: Annotated[
        list[str] | None, Option(help="A parameter to hold, like hidden.gamma; repeatable.")
    ] = None,
    l1: Annotated[float, Option(help="The L1 penalty on the weights.")] = 0.0,
    l2: Annotated[float, Option(help="The L2 penalty.")] = 0.0,
    squared_l1: Annotated[float, Option(help="The squared-L1 penalty.")] = 0.0,
    held_out: Annotated[float | None, Option(help="The share of rows to judge by.")] = None,
    seed: Seed = None,
) -> None:
    """Learn a machine from DATA: three layers with --labels or --target, otherwise two."""
    from boltzfield.data.readers import read
    from boltzfield.files import check_writable

    check_writable(out)
    check_apart(out, data, labels, weights)
    x, y = _inputs_and_outputs(data, labels, target)
    start_jax()
    share = float(objective) if objective.replace(".", "", 1).isdecimal() else objective
    run = bf.train(
        x,
        y,
        hidden,
        hidden_type,
        visible_type,
        seed,
        output_type=output_type,
        latent_outputs=latent_outputs,
        binarize=binarize if threshold is None else threshold,
        sample_weight=read(weights).outputs() if weights else None,
        init=bf.load(init) if init else None,
        method=method,
        updates=updates,
        batch_size=batch_size,
        sweeps=sweeps,
        learning_rate=learning_rate,
        settings=bf.Settings(
            objective=share, fixed=fix or (), l1=l1, l2=l2, squared_l1=squared_l1, held_out=held_out
        ),
    )
    bf.save(run.model, out)
    for event in run.events:
        print(f"At {event}.")
    if not run.reliable:
        raise InputError(f"the training failed its checks; {out} holds what it reached")
    print(f"Trained {run.model} on {len(x):,} rows: {training_summary(run.history)}. Saved {out}.")


def training_summary(history: Any) -> str:
    summary = f"{history['update'][-1]:,} updates"
    scores = [score for score in history.get("held_out", ()) if not math.isnan(score)]
    return f"{summary}, best held-out score {max(scores):.3f}" if scores else summary


def _inputs_and_outputs(data: Path, labels: Path | None, targets: list[str] | None) -> Any:
    from boltzfield.data.encoding import positions
    from boltzfield.data.readers import read

    table = read(data)
    if not targets:
        y = labels and read(labels)
        return named(table.numbers(), table.names), y and named(y.outputs(), y.names)
    if labels:
        raise InputError("--labels and --target both name the outputs; give one of them")
    if not table.names:
        raise InputError(f"{data} has no header for --target to name a column of; use --labels")
    outputs = positions(str(data), table.names, targets)
    inputs = [place for place in range(len(table.names)) if place not in outputs]
    return (
        named(table.numbers(inputs), [table.names[place] for place in inputs]),
        named(table.outputs(outputs), [table.names[place] for place in outputs]),
    )
