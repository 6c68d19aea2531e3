"""What commands share: their usual arguments, the checks of their paths, and the start of JAX."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from boltzfield.errors import InputError
from boltzfield.files import check_writable, file_and_key, replacing

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from `train`.")]
DataFile = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A table, an alignment, or an IDX, NPY, NPZ or HDF5 array. FILE:KEY picks a member.",
    ),
]
OutFile = Annotated[
    Path, typer.Option("--out", help="A .csv, .npy, .npz, .idx or .fasta file, or .gz.")
]
Seed = Annotated[int | None, typer.Option(help="Makes the run repeatable.")]
FixedSeed = Annotated[int, typer.Option(help="For whatever needs sampling.")]
Sweeps = Annotated[int | None, typer.Option(help="Gibbs sweeps for each chain.")]
Device = Annotated[str | None, typer.Option(help="cpu or gpu. By default, a GPU if there is one.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from OUT.checkpoint.")]

_PLATFORMS = {"cpu": "cpu", "gpu": "cuda", "cuda": "cuda"}


def start_jax(device: str | None = None, cluster: tuple[Any, ...] | None = None) -> None:
    """Keep compiled code between runs. The library itself changes no setting of JAX."""
    import jax
    import platformdirs

    from boltzfield.checks import one_of

    folder = platformdirs.user_cache_path("boltzfield") / "jax"
    if jax.config.values["jax_compilation_cache_dir"] is None and _can_make(folder):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    platform = device and _PLATFORMS[one_of("--device", device.lower(), _PLATFORMS)]
    if platform == "cpu":
        jax.config.update("jax_platforms", platform)
    if cluster:
        try:
            jax.distributed.initialize(*cluster)
        except ValueError as error:
            raise InputError(
                f"{error} Outside SLURM, give --coordinator, --processes and --rank"
            ) from None
    if platform == "cuda" and jax.default_backend() != "gpu":
        raise InputError('JAX finds no GPU; check the driver, and pip install ".[cuda]" in a clone')


def opened_model(model: Path, out: Path, *inputs: Path | None, device: str | None = None) -> Any:
    """The model, once it is clear that the result can be written."""
    from boltzfield.data.writers import check_output
    from boltzfield.storage.model_file import load

    check_output(out)
    check_apart(out, model, *inputs)
    start_jax(device)
    return load(model)


def checkpoint_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


@contextmanager
def resumable(checkpoint: Path | None) -> Iterator[None]:
    """For work that ends by saving its result, after which its checkpoint is of no use."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        if checkpoint and checkpoint.exists():
            print(f"Stopped. To go on from {checkpoint}, add --resume.", file=sys.stderr)
        raise
    if checkpoint:
        checkpoint.unlink(missing_ok=True)


def check_picture(path: Path | None, *others: Path | None) -> None:
    if path:
        if path.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise InputError(
                f"cannot tell the format of {path}; end its name in .png, .pdf or .svg"
            )
        check_writable(path)
        check_apart(path, *others)


def check_apart(out: Path, *inputs: Path | None) -> None:
    for path in inputs:
        path = path and file_and_key(path)[0]
        if path and path.exists() and out.exists() and out.samefile(path):
            raise InputError(f"this would overwrite the input {path}; choose another name")


def save_figure(figure: Any, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150)


def _can_make(folder: Path) -> bool:
    return os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK)
