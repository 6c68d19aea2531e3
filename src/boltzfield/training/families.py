"""How a family of sequences is weighted, and the defaults for learning it."""

import numpy as np

from boltzfield import checks
from boltzfield.data.alignment import Alignment

HIDDEN_TYPE = "drelu"
# The penalty is a mean over sites, where the likelihood is a sum over them.
SQUARED_L1_PER_SITE = 0.002


def sequence_weights(alignment: Alignment, identity: float = 0.8) -> np.ndarray:
    """1 / the number of sequences, itself included, that match each at this share of the sites.

    Two gaps match, and so do two ambiguous letters.
    """
    from boltzfield.kernels.identity import count_neighbours

    alignment = alignment if isinstance(alignment, Alignment) else Alignment.of(alignment)
    codes = np.nan_to_num(alignment.codes, nan=len(alignment.alphabet)).astype(np.uint8)
    differences = (1 - checks.real_number("identity", identity, 0, 1)) * codes.shape[1]
    return 1 / count_neighbours(codes, int(differences + 1e-9))
