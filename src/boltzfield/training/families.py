"""How a family of sequences is weighted, and the defaults for learning it."""

from dataclasses import replace
from typing import Any

import numpy as np

from boltzfield import checks
from boltzfield.data.alignment import Alignment
from boltzfield.training.planning import Wishes
from boltzfield.training.settings import Settings

HIDDEN_TYPE = "drelu"
# The penalty is a mean over sites, where the likelihood is a sum over them.
_SQUARED_L1_PER_SITE = 0.002
# A higher rate scores mutants a little better, but its samples lose the pair correlations.
_WISHES = Wishes(updates=3000, batch_size=100, sweeps=3, rate=None)


def with_defaults(
    alignment: Alignment, settings: Settings, wishes: Wishes
) -> tuple[Settings, Wishes]:
    """Held-out sequences would have close relatives among the others, and so tell little."""
    defaults = {"squared_l1": _SQUARED_L1_PER_SITE * len(alignment.numbers), "held_out": 0}
    unset: Any = {name: x for name, x in defaults.items() if getattr(settings, name) is None}
    given: Any = {name: x for name, x in wishes._asdict().items() if x is not None}
    return replace(settings, **unset), _WISHES._replace(**given)


def sequence_weights(alignment: Alignment, identity: float = 0.8) -> np.ndarray:
    """1 / the number of sequences, itself included, that match each at this share of the sites.

    Two gaps match, and so do two ambiguous letters.
    """
    from boltzfield.kernels.identity import count_neighbours

    alignment = Alignment.given(alignment)
    codes = np.nan_to_num(alignment.codes, nan=len(alignment.alphabet)).astype(np.uint8)
    differences = (1 - checks.real_number("identity", identity, 0, 1)) * codes.shape[1]
    return 1 / count_neighbours(codes, int(differences + 1e-9))
