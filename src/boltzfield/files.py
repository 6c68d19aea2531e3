"""Paths, and writing files so that an earlier file is either whole or wholly replaced."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from boltzfield.errors import InputError

PathLike = str | os.PathLike[str]


def file_and_key(path: PathLike) -> tuple[Path, str | None]:
    """`data.npz:key` names one array in an archive."""
    name, colon, key = os.fspath(path).rpartition(":")
    return (
        (Path(name), key)
        if colon and not Path(path).exists() and Path(name).is_file()
        else (Path(path), None)
    )


def check_writable(path: PathLike) -> None:
    """Refuse now, before any long work, a path that `replacing` could not write later."""
    with _scratch_folder(Path(path)):
        pass


def check_resumable(path: Path | None, resume: bool) -> bool:
    """Whether there is work to go on from. An earlier run's is never overwritten unasked."""
    if path is None:
        if resume:
            raise InputError("resume needs the path of a checkpoint; give both")
        return False
    check_writable(path)
    if path.exists() and not resume:
        raise InputError(f"{path} holds an earlier run; resume it, or delete it to start afresh")
    if resume and not path.exists():
        warnings.warn(f"there is no {path} to resume from, so this starts afresh", stacklevel=4)
    return path.exists()


def writable_folder(path: PathLike) -> Path:
    """Make a folder for results, if need be, and check that it takes files."""
    folder = Path(path)
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    return folder


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name; what is written there then replaces `path` at once."""
    with _scratch_folder(Path(path)) as folder:
        draft, target = folder / Path(path).name, Path(path).resolve()
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _scratch_folder(path: Path) -> Iterator[Path]:
    """A folder beside the file that `path` leads to, because a rename cannot cross disks."""
    with _explained(path):
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device; name a file")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only; choose another name")
        with tempfile.TemporaryDirectory(prefix=".boltzfield-", dir=path.resolve().parent) as name:
            yield Path(name)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(
            f"cannot write {path}: {cause}; choose a writable folder that exists and has room"
        ) from None
