"""Writing arrays as CSV, NPY, NPZ or IDX, gzipped or not, as the file's name says."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boltzfield.errors import InputError
from boltzfield.files import PathLike, check_writable, replacing

Names = Sequence[str] | None

_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")


def check_output(path: PathLike) -> None:
    check_writable(path)
    _writer(path)


def write(path: PathLike, values: np.ndarray, names: Names = None) -> None:
    """Write rows of values. Only text formats keep the columns' `names`."""
    writer = _writer(path)
    if values.dtype == object and not is_text(path):
        raise InputError(f"the rows hold text, which {path} cannot; end its name in .csv")
    with replacing(path) as draft, draft.open("wb") as file:
        # With no time in its header, the same values always give the same file.
        zipped = draft.suffix.lower() == ".gz"
        with gzip.GzipFile(fileobj=file, mode="wb", mtime=0) if zipped else file as stream:
            writer(stream, _narrowed(values), names)


def is_text(path: PathLike) -> bool:
    return _writer(path) in (_csv, _tsv)


def _writer(path: PathLike) -> Callable[[Any, np.ndarray, Names], None]:
    name = Path(path).name.lower().removesuffix(".gz")
    writers = {".csv": _csv, ".txt": _csv, ".data": _csv, ".tsv": _tsv, ".npy": _npy, ".npz": _npz}
    if Path(name).suffix in writers:
        return writers[Path(name).suffix]
    if re.search(r"(idx\d?|ubyte)$", name):
        return _idx
    raise InputError(f"cannot tell the format of {path}; end its name in .csv, .npy, .npz or .idx")


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers as integers, wide enough that arithmetic on them does not wrap."""
    whole = values.dtype.kind == "f" and (abs(values) < 2**31).all() and not (values % 1).any()
    return values.astype(np.int32) if whole else values


def _npy(stream: Any, values: np.ndarray, names: Names) -> None:
    np.save(stream, values, allow_pickle=False)


def _npz(stream: Any, values: np.ndarray, names: Names) -> None:
    archive = io.BytesIO()  # A zip file is written with seeks, which gzip cannot do.
    np.savez_compressed(archive, values=values)
    stream.write(archive.getbuffer())


def _idx(stream: Any, values: np.ndarray, names: Names) -> None:
    fits_bytes = values.dtype.kind in "biu" and values.min() >= 0 and values.max() < 256
    code, dtype = (0x08, "u1") if fits_bytes else (0x0E, ">f8")
    stream.write(bytes([0, 0, code, values.ndim]) + np.array(values.shape, ">u4").tobytes())
    stream.write(values.astype(dtype).tobytes())


def _csv(stream: Any, values: np.ndarray, names: Names, separator: str = ",") -> None:
    with io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
        writer = csv.writer(text, delimiter=separator, lineterminator="\n")
        if names:
            writer.writerow(map(_cell, names))
        for row in values.reshape(len(values), -1):
            writer.writerow(row.tolist() if row.dtype.kind in "iu" else map(_cell, row))


def _tsv(stream: Any, values: np.ndarray, names: Names) -> None:
    _csv(stream, values, names, "\t")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # A spreadsheet would run text that starts like a formula, unless a quote comes first.
        return f"'{value}" if _FORMULA.match(value) else value
    return str(value).removesuffix(".0").replace("nan", "NA")
