"""From the parameters of a machine to those of the one problem that every mode reduces to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boltzfield import checks
from boltzfield.errors import InputError

MODES = ("clamped", "free")

_BYTES_PER_POINT = 800
# Squares and products of the parameters must stay within float64.
_LARGEST = 1e60


class Effective(NamedTuple):
    """Flat arrays of parameters per moving spin, which are the physical ones over `scale`."""

    T: np.ndarray
    load: np.ndarray
    n: np.ndarray
    C: np.ndarray
    scale: np.ndarray  # the number of moving spins over N

    def take(self, rows: np.ndarray) -> "Effective":
        return Effective(*(column[rows] for column in self))


def effective(
    T: ArrayLike, load: ArrayLike, n: ArrayLike, C: ArrayLike, mode: str, kappa: ArrayLike
) -> tuple[Effective, tuple[int, ...]]:
    """Check, broadcast and convert physical parameters. Also returns their common shape."""
    checks.one_of("mode", mode, MODES)
    named = {"T": T, "load": load, "n": n, "C": C, "kappa": kappa}
    arrays = [_checked(name, values) for name, values in named.items()]
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError:
        shapes = ", ".join(f"{name} {a.shape}" for name, a in zip(named, arrays, strict=True))
        raise InputError(f"the parameters must broadcast together, but have {shapes}") from None
    require_room(shape)

    T, load, n, C, kappa = (np.broadcast_to(array, shape).ravel() for array in arrays)
    free = (kappa == 0) | (mode == "free")
    if np.any(free & ((n != 0) | (C != 0))):
        raise InputError(
            "n and C describe a clamped input, which free mode and kappa = 0 do not have; "
            "leave them at 0"
        )
    scale = kappa + free
    checks.real_number("kappa", scale.min(initial=1), minimum=1 / _LARGEST)
    # A grid of temperatures can miss the Curie point by rounding, closer than χ can resolve.
    T = np.where(np.abs(T - scale) < 4e-15 * scale, scale, T)
    return Effective(T / scale, load / scale, n / scale, C / scale, scale), shape


def require_room(shape: tuple[int, ...]) -> None:
    size = _BYTES_PER_POINT * np.prod(shape, dtype=float)
    checks.fits_in_memory(f"solving on a grid of shape {shape}", size, "use fewer points")


def require_one_point(shape: tuple[int, ...], remedy: str) -> None:
    if shape != ():
        raise InputError(f"the parameters must be single numbers, but have shape {shape}; {remedy}")


def shaped(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Flat results in the parameters' shape; a plain number where those were numbers."""
    return values.reshape(shape) if shape else values.item()


def _checked(name: str, values: ArrayLike) -> np.ndarray:
    array = checks.finite_numbers(name, values).astype(np.float64)
    if array.size:
        checks.real_number(name, array.min(), -_LARGEST if name == "n" else 0)
        checks.real_number(name, array.max(), maximum=_LARGEST)
    return array
