"""Reading arrays, tables and alignments, whose format is told from their content."""

import gzip
import io
import math
import unicodedata
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from boltzfield import checks
from boltzfield.data import frames
from boltzfield.data.alignment import Alignment, is_alignment, parse_alignment
from boltzfield.data.table import Table
from boltzfield.errors import InputError
from boltzfield.files import PathLike, file_and_key
from boltzfield.stream import MOST_LOADED_CELLS

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
# Well above any real table, and refused as soon as it is passed.
LARGEST_TEXT = 2**31
_NOT_TEXT = "this is not IDX, NPY, NPZ, HDF5 or UTF-8 text; save it as CSV UTF-8"


def read(path: PathLike, width: int = 0) -> Table:
    """The content of a file. HDF5 and large, plain NPY arrays stay on disk until they are used.

    `data.npz:key` picks one member of several. Text whose lines end in separators keeps
    empty columns only up to the `width` that the caller expects.
    """
    path, key = file_and_key(path)
    try:
        with path.open("rb") as file:
            head = file.peek(8)
            if head.startswith(b"\x89HDF"):
                table = Table(_hdf5_array(path, key))
            elif head.startswith(b"\x93NUMPY") and path.is_file():
                table = Table(_npy_array(file, mapped=True))
            else:
                table = _parsed(gzip.open(file) if head[:2] == b"\x1f\x8b" else file, key, width)  # noqa: SIM115
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(
            f"{path} is cut short or damaged ({error}); copy or export it again"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}; check the path") from None
    if not isinstance(table.values, Alignment) and 0 in (table.values.shape or (0,)):
        raise InputError(f"{path} has no rows; give a file with at least one")
    if frames.is_frame(table.values):
        table.values.index.name = f"{path}: line"
    return table


def _parsed(stream: Any, key: str | None, width: int, in_archive: bool = False) -> Table:
    head = stream.peek(8)
    if head.startswith((b"PK\3\4", b"PK\5\6")) and not in_archive:
        with zipfile.ZipFile(stream) as archive, _member(archive, key) as member:
            return _parsed(member, None, width, in_archive=True)
    if head.startswith(b"\x93NUMPY"):
        return Table(_npy_array(stream))
    if head.startswith(b"\0\0") and len(head) > 3 and head[2] in _IDX_TYPES:
        return Table(_idx_array(stream))
    if is_alignment(text := _text(stream)):
        return Table(parse_alignment(text))
    if "\0" in text:
        raise InputError(_NOT_TEXT)

    from boltzfield.data.delimited import parse_text

    return parse_text(text, width)


def _text(stream: BinaryIO) -> str:
    content = bytearray()
    while piece := stream.read(2**24):
        content += piece
        if len(content) > LARGEST_TEXT:
            raise _too_long()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(_NOT_TEXT) from None
    return unicodedata.normalize(
        "NFC", io.StringIO(text, newline=None).read() if "\r" in text else text
    )


def _too_long() -> InputError:
    return InputError(f"text is limited to {LARGEST_TEXT >> 30} GiB; save it as NPY or HDF5")


def _member(archive: zipfile.ZipFile, key: str | None) -> Any:
    if "[Content_Types].xml" in archive.namelist():
        raise InputError("this is a workbook or another office file; save the sheet as CSV UTF-8")
    members = {
        member.filename.removesuffix(".npy"): member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    }
    member = members[_chosen(list(members), key)]
    if member.flag_bits & 1:
        raise InputError("this archive is encrypted; unpack it first")
    if member.file_size > LARGEST_TEXT and not member.filename.endswith(".npy"):
        raise _too_long()
    return archive.open(member)


def _hdf5_array(path: Path, key: str | None) -> Any:
    import h5py

    file, names = h5py.File(path, "r"), list[str]()
    if "format" in file.attrs and "type" in file.attrs:
        raise InputError("this is a model, where data was expected; check the arguments' order")
    file.visit(names.append)
    return file[
        _chosen([x for x in names if isinstance(file[x], h5py.Dataset)], key and key.strip("/"))
    ]


def _chosen(keys: list[str], key: str | None) -> str:
    if not keys:
        raise InputError("it holds no data; export the data again")
    if key is None and len(keys) == 1:
        return keys[0]
    if key is None or key not in keys:
        raise InputError(f"it holds {frames.listed(keys)}; pick one, as in FILE:{keys[0]}")
    return key


def _idx_array(stream: BinaryIO) -> np.ndarray:
    _, _, code, axes = stream.read(4)
    shape = _body(stream, (axes,), np.dtype(">u4"))
    array = _body(stream, tuple(shape.tolist()), np.dtype(_IDX_TYPES[code]))
    if stream.read(1):
        raise ValueError("it holds more than its header says")
    return array


def _npy_array(stream: BinaryIO, mapped: bool = False) -> np.ndarray:
    npy = np.lib.format
    header = (
        npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    )
    shape, by_columns, dtype = header(stream)
    if dtype.hasobject:
        raise InputError("it holds Python objects, which need a pickle; save an array of numbers")
    if mapped and math.prod(shape) > MOST_LOADED_CELLS:
        return np.memmap(stream, dtype, "r", stream.tell(), shape, "F" if by_columns else "C")
    return _body(stream, shape[::-1], dtype).T if by_columns else _body(stream, shape, dtype)


def _body(stream: BinaryIO, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    checks.fits_in_memory(f"an array of the shape {shape}", size, "use fewer rows")
    content = stream.read(size)
    if len(content) < size:
        raise EOFError(f"{size - len(content):,} bytes are missing")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
