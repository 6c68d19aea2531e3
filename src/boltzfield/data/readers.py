"""Reading arrays from IDX, NPY, NPZ and numeric CSV files, gzipped or not."""

import dataclasses
import gzip
import io
import math
import zipfile
import zlib
from typing import BinaryIO, cast

import numpy as np

from boltzfield import checks
from boltzfield.data.table import Table
from boltzfield.errors import InputError
from boltzfield.files import PathLike, file_and_key

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
# Well above any real table, and refused as soon as it is passed.
LARGEST_TEXT = 2**31


def read(path: PathLike, width: int = 0) -> Table:
    """The array in a file, whose format is told from its content.

    `data.npz:key` picks one array of several. Text whose lines end in separators keeps
    empty columns only up to the `width` that the caller expects.
    """
    path, key = file_and_key(path)
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            stream = cast(io.BufferedReader, gzip.open(file) if zipped else file)  # noqa: SIM115
            table = _parsed(stream, key, width)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(
            f"{path} is cut short or damaged ({error}); copy or export it again"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    if table.cells.ndim == 0 or table.cells.size == 0:
        raise InputError(f"{path} has no rows; give a file with at least one")
    return dataclasses.replace(table, source=str(path))


def _parsed(stream: io.BufferedReader, key: str | None, width: int) -> Table:
    head = stream.peek(8)
    if head.startswith(b"PK"):
        return Table(_npz_array(stream, key))
    if head.startswith(b"\x93NUMPY"):
        return Table(_npy_array(stream))
    if head.startswith(b"\0\0") and len(head) > 3 and head[2] in _IDX_TYPES:
        return Table(_idx_array(stream))
    if head.startswith(b"\x89HDF"):
        raise InputError("this is an HDF5 file, such as a model; give data as IDX, NPY, NPZ or CSV")

    from boltzfield.data.delimited import parse_text

    pieces, size = [], 0
    while piece := stream.read(2**24):
        pieces.append(piece)
        if (size := size + len(piece)) > LARGEST_TEXT:
            raise InputError(f"text is limited to {LARGEST_TEXT >> 30} GiB; save it as NPY")
    return parse_text(b"".join(pieces), width)


def _idx_array(stream: BinaryIO) -> np.ndarray:
    _, _, code, axes = stream.read(4)
    shape = _body(stream, (axes,), np.dtype(">u4"))
    array = _body(stream, tuple(shape.tolist()), np.dtype(_IDX_TYPES[code]))
    if stream.read(1):
        raise ValueError("it holds more than its header says")
    return array


def _npy_array(stream: BinaryIO) -> np.ndarray:
    npy = np.lib.format
    header = (
        npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    )
    shape, by_columns, dtype = header(stream)
    if dtype.hasobject:
        raise InputError("it holds Python objects, which need a pickle; save an array of numbers")
    return _body(stream, shape[::-1], dtype).T if by_columns else _body(stream, shape, dtype)


def _npz_array(stream: BinaryIO, key: str | None) -> np.ndarray:
    with zipfile.ZipFile(stream) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        if not keys:
            raise InputError("this archive holds no NumPy array; export the data as CSV")
        key = keys[0] if key is None and len(keys) == 1 else key
        if key not in keys:
            raise InputError(
                f"it holds the arrays {', '.join(keys)}; pick one, as in FILE.npz:{keys[0]}"
            )
        with archive.open(f"{key}.npy") as member:
            return _npy_array(cast(BinaryIO, member))


def _body(stream: BinaryIO, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    checks.fits_in_memory(f"an array of the shape {shape}", size, "use fewer rows")
    content = stream.read(size)
    if len(content) < size:
        raise EOFError(f"{size - len(content):,} bytes are missing")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
