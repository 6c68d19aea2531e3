"""What the commands that use JAX share: their usual arguments, and its compilation cache."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from boltzfield.errors import InputError
from boltzfield.files import file_and_key, replacing

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `train`.")]
DataFile = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="IDX, NPY, NPZ or numeric CSV, gzipped or not. FILE.npz:KEY picks one array.",
    ),
]
OutFile = Annotated[Path, typer.Option("--out", help="A .csv, .npy, .npz or .idx file, or .gz.")]
Seed = Annotated[int | None, typer.Option(help="Makes the run repeatable.")]
FixedSeed = Annotated[int, typer.Option(help="For whatever needs sampling.")]
Sweeps = Annotated[int | None, typer.Option(help="Gibbs sweeps for each chain.")]


def start_jax() -> None:
    """Keep compiled code between runs. The library itself changes no setting of JAX."""
    import jax
    import platformdirs

    folder = platformdirs.user_cache_path("boltzfield") / "jax"
    if jax.config.values["jax_compilation_cache_dir"] is None and _can_make(folder):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def check_apart(out: Path, *inputs: Path | None) -> None:
    for path in inputs:
        path = path and file_and_key(path)[0]
        if path and path.exists() and out.exists() and out.samefile(path):
            raise InputError(f"--out would overwrite the input {path}; choose another name")


def save_figure(figure: Any, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150)


def named(values: Any, names: Any) -> Any:
    """A data frame, if the columns have names."""
    if not names:
        return values
    import pandas as pd

    return pd.DataFrame(values, columns=names)


def _can_make(folder: Path) -> bool:
    return os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK)
