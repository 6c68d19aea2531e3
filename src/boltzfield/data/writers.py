"""Writing rows as CSV, NPY, NPZ, IDX or FASTA, gzipped or not, as the file's name says."""

import csv
import gzip
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from boltzfield.data import frames
from boltzfield.data.alignment import Alignment
from boltzfield.errors import InputError
from boltzfield.files import PathLike, check_writable, replacing
from boltzfield.stream import slices

_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")


def check_output(path: PathLike) -> None:
    check_writable(path)
    _writer(path)


def check_suits(path: PathLike, sequences: bool) -> None:
    if sequences and not is_fasta(path):
        raise InputError(f"sequences are written as FASTA; end the name {path} in .fasta")
    if is_fasta(path) and not sequences:
        raise InputError(
            f"these rows are not sequences, so {path} cannot hold them; end it in .csv"
        )


def write(path: PathLike, values: Any) -> None:
    """Write an array, a data frame or an alignment. Only text formats keep the columns' names."""
    writer = _writer(path)
    check_suits(path, isinstance(values, Alignment))
    if frames.is_frame(values) and not is_table(path):
        try:
            values = frames.frame_numbers("", values)
        except InputError:
            raise InputError(f"the rows hold text, which {path} cannot; end it in .csv") from None
    with replacing(path) as draft, draft.open("wb") as file:
        # With no time in its header, the same values always give the same file.
        zipped = draft.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if zipped else file as stream:
            writer(stream, _narrowed(values) if isinstance(values, np.ndarray) else values)


def is_table(path: PathLike) -> bool:
    return _writer(path) in (_csv, _tsv)


def is_fasta(path: PathLike) -> bool:
    return _writer(path) is _fasta


def _writer(path: PathLike) -> Callable[[Any, Any], None]:
    name = Path(path).name.lower().removesuffix(".gz")
    writers: dict[Callable[[Any, Any], None], str] = {
        _csv: r"\.(csv|txt|data)",
        _tsv: r"\.tsv",
        _npy: r"\.npy",
        _npz: r"\.npz",
        _idx: r"(idx\d?|ubyte)",
        _fasta: r"\.(fasta|fas?|faa|fna|afa|a2m|a3m)",
    }
    for writer, ending in writers.items():
        if re.search(ending + "$", name):
            return writer
    raise InputError(
        f"cannot tell the format of {path}; end its name in .csv, .npy, .npz, .idx or .fasta"
    )


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers as integers, wide enough that arithmetic on them does not wrap."""
    whole = values.dtype.kind == "f" and (abs(values) < 2**31).all() and not (values % 1).any()
    return values.astype(np.int32) if whole else values


def _npy(stream: Any, values: np.ndarray) -> None:
    np.save(stream, values, allow_pickle=False)


def _npz(stream: Any, values: np.ndarray) -> None:
    archive = io.BytesIO()  # A zip file is written with seeks, which gzip cannot do.
    np.savez_compressed(archive, values=values)
    stream.write(archive.getbuffer())


def _idx(stream: Any, values: np.ndarray) -> None:
    fits_bytes = values.dtype.kind in "biu" and values.min() >= 0 and values.max() < 256
    code, dtype = (0x08, "u1") if fits_bytes else (0x0E, ">f8")
    stream.write(bytes([0, 0, code, values.ndim]) + np.array(values.shape, ">u4").tobytes())
    stream.write(values.astype(dtype).tobytes())


def _fasta(stream: Any, alignment: Alignment) -> None:
    for name, sequence in zip(alignment.names, alignment.sequences, strict=True):
        stream.write(f">{' '.join(name.splitlines())}\n{sequence}\n".encode())


def _csv(stream: Any, values: Any, separator: str = ",") -> None:
    import pandas as pd

    frame = values if frames.is_frame(values) else pd.DataFrame(values.reshape(len(values), -1))
    with io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
        writer = csv.writer(text, delimiter=separator, lineterminator="\n")
        if names := frames.column_names(frame):
            writer.writerow(map(_cell, names))
        for rows in slices(len(frame), 10_000):
            columns = (_cells(column) for _, column in frame.iloc[rows].items())
            writer.writerows(zip(*columns, strict=True))


def _tsv(stream: Any, values: Any) -> None:
    _csv(stream, values, "\t")


def _cells(column: Any) -> list[str]:
    places, values = column.factorize()
    return np.array([*map(_cell, values.to_numpy()), "NA"], object)[places].tolist()


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    # A spreadsheet would run text that starts like a formula, unless a quote comes first.
    return f"'{value}" if _FORMULA.match(value) and not frames.NUMBER.fullmatch(value) else value
