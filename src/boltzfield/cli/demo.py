"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

import boltzfield as bf
from boltzfield.cli.setup import Seed, save_figure, start_jax

commands = typer.Typer()

_SHOWN = 12


@commands.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path(
        "boltzfield-demo"
    ),
    seed: Seed = 0,
) -> None:
    """Learn, classify, complete and dream up 8 x 8 digits; then check theory by simulation."""
    import numpy as np
    from matplotlib.figure import Figure
    from sklearn.datasets import load_digits

    from boltzfield.checks import generator
    from boltzfield.experiments.paper import overlap_against_temperature
    from boltzfield.files import writable_folder
    from boltzfield.plots.images import draw_image_rows
    from boltzfield.plots.paper import draw_theory_against_simulation

    folder, rng = writable_folder(out), generator(seed)
    start_jax()
    digits = load_digits()
    images, labels = (digits.images >= 8).astype(float), digits.target
    test, train = np.split(rng.permutation(len(images)), [len(images) // 5])

    print(f"Training on {len(train):,} binarized digits (the first run also compiles)...")
    machine = bf.train(images[train], labels[train], seed=rng).model
    bf.save(machine, folder / "digits.h5")
    wrong = bf.predict(machine, images[test]).values != labels[test]
    print(f"Held-out error: {wrong.mean():.1%} ({wrong.sum()} of {len(test)} digits)")

    halves = images[test].copy()
    halves[:, 4:] = np.nan
    completed = bf.impute(machine, halves, rng, fill="mean")
    right = (completed.round() == images[test])[:, 4:].mean()
    plain = (images[train].mean(0).round() == images[test])[:, 4:].mean()
    print(f"Hidden lower halves: {right:.1%} of pixels right ({plain:.1%} by the average digit)")

    dreams = (
        bf.sample(machine, 2 * _SHOWN, sweeps=2000, seed=rng)
        .visible[:, :-1]
        .reshape(2, _SHOWN, 8, 8)
    )
    rows = [
        ("held-out digit", images[test][:_SHOWN]),
        ("half hidden", halves[:_SHOWN]),
        ("completed", completed[:_SHOWN]),
        ("free samples", dreams[0]),
        ("", dreams[1]),
    ]
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    draw_image_rows(figure, rows)
    save_figure(figure, folder / "digits.png")

    print("Simulating the retrieval of random patterns, beside the replica theory...")
    figure = Figure(figsize=(5.5, 3.8), layout="constrained")
    draw_theory_against_simulation(figure.subplots(), overlap_against_temperature(seed=seed))
    save_figure(figure, folder / "theory.png")
    print(f"Saved digits.png, theory.png and digits.h5 in {folder}.")
