"""The commands for a model of a protein or RNA family."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import boltzfield as bf
from boltzfield.cli.setup import ModelFile, check_picture, opened_model, save_figure
from boltzfield.errors import InputError

commands = typer.Typer()

Sheet = Annotated[Path, Option("--out", metavar="CSV", help="The table to write.")]
Picture = Annotated[Path | None, Option(help="A .png, .pdf or .svg file to draw it in.")]


@commands.command()
def contacts(
    model: ModelFile,
    out: Sheet,
    plot: Picture = None,
    separation: Annotated[int, Option(help="List only sites at least this far apart.")] = 1,
    data: Annotated[
        Path | None, Option(help="Sequences to average over, in place of samples.")
    ] = None,
) -> None:
    """Rank pairs of sites by how likely they are to touch."""
    from boltzfield.data import readers, writers

    check_picture(plot, out, model, data)
    machine = opened_model(model, out, data)
    pairs = bf.proteins.contacts(machine, data and readers.read(data).values, separation)
    writers.write(out, pairs)
    if plot:
        save_figure(bf.plots.contact_map(pairs), plot)
    print(f"Scored {len(pairs):,} pairs of sites. Saved {out}.")


@commands.command()
def mutations(
    model: ModelFile,
    alignment: Annotated[
        Path, Argument(metavar="ALIGNMENT", help="Its first record is the wild type.")
    ],
    out: Sheet,
    mutants: Annotated[
        Path | None, Option(help="Lines like H24A:P25G, or a table with a column mutant.")
    ] = None,
    plot: Picture = None,
) -> None:
    """Score every single mutant, or those of a list. Higher is fitter."""
    from boltzfield.data import writers

    check_picture(plot, out, model, alignment, mutants)
    machine, wild_type = (
        opened_model(model, out, alignment, mutants),
        bf.proteins.read_alignment(alignment),
    )
    scores = bf.proteins.mutations(machine, wild_type, _listed(mutants) if mutants else None)
    writers.write(out, scores)
    if plot:
        save_figure(bf.plots.mutation_map(scores), plot)
    print(f"Scored {len(scores):,} mutants of {wild_type.names[0]}. Saved {out}.")


def _listed(path: Path) -> list[str]:
    from boltzfield.data import frames, readers
    from boltzfield.proteins.scans import SUBSTITUTION

    if not frames.is_frame(table := readers.read(path).values):
        raise InputError(f"{path} is no list of mutants; write one on each line, like H24A")
    names = frames.column_names(table) or ()
    # A first line that occurs only once is read as a header.
    if not names or all(SUBSTITUTION.match(name) or name == "WT" for name in names):
        rows = [names] * bool(names) + table.astype(str).to_numpy().tolist()
        return [":".join(row) for row in rows]
    column = frames.positions(str(path), names, ["mutant"])[0] if len(names) > 1 else 0
    return table.iloc[:, column].tolist()
