"""The `train` command."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import boltzfield as bf
from boltzfield.cli.setup import (
    DataFile,
    Device,
    Resume,
    Seed,
    check_apart,
    checkpoint_of,
    resumable,
    start_jax,
)
from boltzfield.errors import InputError

commands = typer.Typer()

_FAMILY_TYPE = "drelu"
_TYPES = "binary, spin, potts, pottsgumbel, gaussian, relu, drelu, prelu or xrelu"


@commands.command()
def train(
    data: DataFile,
    out: Annotated[Path, Option(help="The model file to write.")],
    labels: Annotated[Path | None, Option(help="A file of class labels or output rows.")] = None,
    target: Annotated[
        list[str] | None, Option(help="An output column of DATA; repeatable.")
    ] = None,
    types: Annotated[
        list[str] | None,
        Option(
            "--type",
            metavar="COLUMN=TYPE",
            help="two-valued, categorical, real or non-negative; repeatable.",
        ),
    ] = None,
    drop: Annotated[list[str] | None, Option(help="A column to leave out; repeatable.")] = None,
    alphabet: Annotated[
        str | None, Option(help="protein, rna or dna; by default, detected.")
    ] = None,
    hidden: Annotated[int, Option(help="The number of hidden units.")] = 100,
    hidden_type: Annotated[
        str | None,
        Option(help=f"One of {_TYPES}. By default binary, or {_FAMILY_TYPE} for sequences."),
    ] = None,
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
    l2: Annotated[float | None, Option(help="The L2 penalty; by default, 0 or 2/rows.")] = None,
    squared_l1: Annotated[
        float | None, Option(help="The squared-L1 penalty; by default, on for sequences.")
    ] = None,
    held_out: Annotated[float | None, Option(help="The share of rows to judge by.")] = None,
    seed: Seed = None,
    resume: Resume = False,
    checkpoint_every: Annotated[float, Option(help="Seconds between checkpoints.")] = 60,
    device: Device = None,
    distributed: Annotated[
        bool, Option("--distributed", help="As one of the tasks of a SLURM job.")
    ] = False,
    coordinator: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Without SLURM: where process 0 is.")
    ] = None,
    processes: Annotated[int | None, Option(help="With --coordinator: how many there are.")] = None,
    rank: Annotated[int | None, Option(help="With --coordinator: which this is, from 0.")] = None,
) -> None:
    """Learn a machine from DATA: three layers with --labels or --target, otherwise two."""
    import jax

    from boltzfield.cli import sheets
    from boltzfield.data.readers import read
    from boltzfield.files import check_writable
    from boltzfield.training.layout import by_column

    check_writable(out)
    check_apart(out, data, labels, weights)
    start_jax(device, (coordinator, processes, rank) if distributed or coordinator else None)
    x, y, chosen = sheets.training_data(data, labels, target or [], types or [], drop or [])
    x = bf.proteins.read_alignment(data, alphabet) if alphabet else x
    cut = binarize if threshold is None else threshold
    if isinstance(x, bf.proteins.Alignment):
        print(
            f"Read {len(x):,} sequences of {len(x.numbers)} match columns over {x.alphabet}.",
            flush=True,
        )
    if not init:
        given = {
            "x": (x, visible_type or (None if cut is False else "binary")),
            "y": (y, output_type),
        }
        tables = {name: one for name, (one, kind) in given.items() if by_column(one, kind, chosen)}
        chosen = sheets.report_columns(tables, chosen)
    share = float(objective) if objective.replace(".", "", 1).isdecimal() else objective
    settings = bf.Settings(
        objective=share, fixed=fix or (), l1=l1, l2=l2, squared_l1=squared_l1, held_out=held_out
    )
    leads = jax.process_index() == 0
    with resumable(checkpoint_of(out) if leads else None):
        run = bf.train(
            x,
            y,
            hidden,
            hidden_type,
            visible_type,
            seed,
            output_type=output_type,
            types=chosen,
            latent_outputs=latent_outputs,
            binarize=cut,
            sample_weight=read(weights).outputs() if weights else None,
            init=bf.load(init) if init else None,
            method=method,
            updates=updates,
            batch_size=batch_size,
            sweeps=sweeps,
            learning_rate=learning_rate,
            settings=settings,
            checkpoint=checkpoint_of(out),
            checkpoint_every=checkpoint_every,
            resume=resume,
        )
        if not leads:
            return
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
