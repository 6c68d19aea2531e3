"""What Boltzfield raises and warns of on purpose."""

import importlib
from typing import Any


class InputError(ValueError):
    """Input that cannot be used. The message is one line, with the cause and the remedy."""


class ReliabilityWarning(UserWarning):
    """A stochastic answer that failed its own checks."""


def from_extra(extra: str, module: str) -> Any:
    """A module that comes with one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'this needs {error.name}; in a clone of Boltzfield, run pip install ".[{extra}]"'
        ) from None
