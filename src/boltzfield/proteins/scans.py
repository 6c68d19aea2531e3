"""The effect of mutations on a wild type's free energy."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from boltzfield.data.alignment import Alignment
from boltzfield.data.alphabets import GAP
from boltzfield.errors import InputError
from boltzfield.models import RBM, rows

if TYPE_CHECKING:
    import pandas as pd

SUBSTITUTION = re.compile(r"([A-Z])(\d+)([-A-Z])", re.I)


def mutations(model: RBM, wild_type: Any, mutants: Iterable[str] | None = None) -> "pd.DataFrame":
    """Each `mutant` with its `score`, F(wild type) − F(mutant), so that higher is fitter.

    Args:
        wild_type: A sequence, or an alignment whose first sequence it is. That sets the numbering.
        mutants: Such as "H24A" or "H24A:P25G"; by default, every single substitution. One outside
            the match columns scores NaN.
    """
    import pandas as pd

    alphabet = rows.alphabet_of(model)
    wild = replace(Alignment.given(wild_type).first, alphabet=alphabet)
    if np.isnan(codes := rows.joint_states(model, wild, None)[0]).any():
        raise InputError(
            f"the wild type {wild.names[0]} is ambiguous at residue "
            f"{wild.numbers[np.isnan(codes).argmax()]}; put a complete sequence first"
        )
    if mutants is None:
        mutants = [
            f"{old}{number}{new}"
            for old, number in zip(wild.sequences[0], wild.numbers, strict=True)
            for new in alphabet
            if GAP not in (old, new) and new != old
        ]
    mutants = [mutants] if isinstance(mutants, str) else list(mutants)
    changes, outside = _changes(mutants, wild)

    weights, hidden = model.matrix.astype(float), model.hidden.astype(float)
    inputs = weights[np.arange(len(codes)) * len(alphabet) + codes.astype(int)].sum(axis=0)
    gains = hidden.cgf(inputs + changes @ weights) - hidden.cgf(inputs)
    scores = changes @ model.visible.theta.ravel() + gains.sum(axis=tuple(range(1, gains.ndim)))
    if outside:
        scores[outside] = np.nan
        warnings.warn(
            f"{len(outside)} mutants, such as {mutants[outside[0]]}, lie outside the wild type's "
            "match columns, and have no score",
            stacklevel=2,
        )
    return pd.DataFrame({"mutant": mutants, "score": scores})


def _changes(mutants: list[str], wild: Alignment) -> tuple[Any, list[int]]:
    """What each mutant adds to the one-hot features, and which mutants have no site."""
    found = [(row, *one) for row, mutant in enumerate(mutants) for one in _substitutions(mutant)]
    alphabet, sequence = wild.alphabet, wild.sequences[0]
    owners, features, outside = [], [], set()
    for (row, old, number, new), site in zip(
        found, wild.sites_of(x[2] for x in found), strict=True
    ):
        if site < 0:
            outside.add(row)
            continue
        if old != sequence[site]:
            raise InputError(
                f"the mutant {mutants[row]} has {old} at {number}, where {wild.names[0]} has "
                f"{sequence[site]}; check the numbering, which a name like NAME/24-286 sets"
            )
        if new not in alphabet or old not in alphabet:
            raise InputError(f"the mutant {mutants[row]} has a letter not in {alphabet}; remove it")
        owners += [row, row]
        features += [site * len(alphabet) + alphabet.index(letter) for letter in (new, old)]
    shape, signs = (len(mutants), len(sequence) * len(alphabet)), np.resize([1.0, -1], len(owners))
    return sparse.csr_array((signs, (owners, features)), shape), sorted(outside)


def _substitutions(mutant: Any) -> list[tuple[str, int, str]]:
    words = re.split(r"[\s:,;+/]+", str(mutant).strip().upper())
    if words == ["WT"]:
        return []
    found = [(m[1], int(m[2]), m[3]) for m in map(SUBSTITUTION.fullmatch, words) if m]
    if len({number for _, number, _ in found}) < len(words):
        raise InputError(
            f"cannot read the mutant {mutant!r}; write it like H24A or H24A:P25G, each site once"
        )
    return found
