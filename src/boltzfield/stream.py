"""Arrays that stay on disk, or stay sparse, and are made dense a few rows at a time."""

import math
import mmap
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from boltzfield import checks

# An array of no more cells than this is simply loaded.
MOST_LOADED_CELLS = 2**26
_CHUNK_CELLS, _PIECE_CELLS = 2**19, 2**24


class Stream:
    """The flattened rows of a sparse matrix, an HDF5 data set or a memory map."""

    def __init__(self, source: Any, function: Callable[[Any], Any] = lambda rows: rows) -> None:
        self.source, self._function = source, function
        self.shape = source.shape[0], math.prod(source.shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        if not isinstance(rows, slice):
            return np.concatenate([self[row : row + 1] for row in rows])
        cells = np.array(checks.numbers("the data", self.source[rows]))
        # Pages that were read would otherwise count as this process's memory for good.
        pages = getattr(self.source, "base", None)
        if isinstance(pages, mmap.mmap) and self.source.mode != "c" and hasattr(pages, "madvise"):
            pages.madvise(mmap.MADV_DONTNEED)
        return self._function(cells.reshape(len(cells), self.shape[1]))

    @property
    def dtype(self) -> np.dtype:
        return self[:1].dtype


def opened(name: str, values: Any) -> Any:
    """A `Stream` of a large array that is sparse or on disk, or a small array as it is."""
    sparse = hasattr(values, "tocsr")
    if not (sparse or isinstance(values, np.memmap) or hasattr(values, "chunks")):
        return values
    if len(values.shape) < 2 or math.prod(values.shape) <= MOST_LOADED_CELLS:
        return checks.numbers(name, values) if sparse else np.asarray(values)
    return Stream(values.tocsr() if sparse else values)


def mapped(function: Callable[[np.ndarray], np.ndarray], rows: Any) -> Any:
    """function(rows), which for a stream is put off until rows are read."""
    return Stream(rows.source, function) if isinstance(rows, Stream) else function(rows)


def slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def chunks(rows: Any) -> Iterator[tuple[slice, np.ndarray]]:
    """Successive rows of an array or a stream, few enough to stay in the cache."""
    size = max(_CHUNK_CELLS // max(math.prod(rows.shape[1:]), 1), 1)
    return ((some, rows[some]) for some in slices(len(rows), size))


def pieces(x: Any, y: Any = None) -> Iterator[tuple[Any, Any]]:
    """Users' inputs and outputs: whole, or in parts that fit in memory if either is a stream."""
    x, y = opened("x", x), opened("y", y)
    streams = [rows for rows in (x, y) if isinstance(rows, Stream)]
    if not streams:
        yield x, y
        return
    if y is not None:
        checks.paired(x, y)
    for some in slices(len(x), max(_PIECE_CELLS // sum(rows.shape[1] for rows in streams), 1)):
        yield x[some], None if y is None else y[some]
