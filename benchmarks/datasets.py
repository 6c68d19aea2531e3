"""The public data sets of the benchmarks, from a folder laid out as docs/benchmarks.md says."""

from pathlib import Path

import numpy as np

from boltzfield.data.readers import read


def mnist_file(data: Path, part: str, content: str) -> Path:
    return data / "mnist" / f"{part}-{content}-idx{3 if content == 'images' else 1}-ubyte.gz"


def mnist(data: Path, part: str = "train") -> np.ndarray:
    pixels = read(mnist_file(data, part, "images")).numbers()
    return (pixels > 127).reshape(-1, 784).astype(np.float32)


def density(data: Path, name: str, part: str) -> np.ndarray:
    return read(data / "density" / f"{name}.{part}.data").numbers()
