"""The record of a training, which travels with its model."""

import numpy as np


class History(dict[str, np.ndarray]):
    """Equally long arrays by name. It compares by identity, since JAX hashes a model's fields."""

    __eq__ = object.__eq__
    __ne__ = object.__ne__
    __hash__ = object.__hash__  # type: ignore[assignment]
