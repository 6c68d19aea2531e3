"""Getting alignments into the library and out of it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from boltzfield import checks
from boltzfield.data import readers, writers
from boltzfield.data.alignment import Alignment
from boltzfield.data.alphabets import ALPHABETS
from boltzfield.errors import InputError
from boltzfield.files import PathLike
from boltzfield.training.families import sequence_weights

__all__ = ["Alignment", "holding", "read_alignment", "sequence_weights", "write_fasta"]


def read_alignment(path: PathLike, alphabet: str | None = None) -> Alignment:
    """A FASTA, A2M, A3M or Stockholm file. `alphabet` is "protein", "rna" or "dna"."""
    if not isinstance(found := readers.read(path).values, Alignment):
        raise InputError(f"{path} is not an alignment; give FASTA, A2M, A3M or Stockholm")
    if alphabet is None:
        return found
    return replace(found, alphabet=ALPHABETS[checks.one_of("alphabet", alphabet, ALPHABETS)])


def write_fasta(alignment: Alignment, path: PathLike) -> None:
    writers.write(path, alignment)


def holding(sequences: Any, numbers: Iterable[int]) -> Alignment:
    """The sequences with X at every site but these, which are in the first one's numbering."""
    given, numbers = Alignment.given(sequences), list(numbers)
    if (sites := given.sites_of(numbers)).min(initial=0) < 0:
        raise InputError(
            f"residue {numbers[sites.argmin()]} of {given.names[0]} is in no match column; choose "
            f"among those from {given.numbers[given.numbers > 0].min()} to {given.numbers.max()}"
        )
    held = np.isin(np.arange(len(given.numbers)), sites)
    return replace(given, letters=np.where(held, given.letters, np.uint8(ord("X"))))
