"""The letters of protein and nucleic acid sequences."""

import numpy as np

from boltzfield.errors import InputError

GAP = "-"
ALPHABETS = {"protein": "-ACDEFGHIKLMNPQRSTVWY", "rna": "-ACGU", "dna": "-ACGT"}
_AMBIGUOUS_RESIDUES, _AMBIGUOUS_BASES = "BJOUXZ?*", "BDHKMNRSVWXY?*"
_UNKNOWN = -1


def detected(letters: np.ndarray) -> str:
    """The alphabet of upper-case letters, given as bytes."""
    counts = np.bincount(letters[:: len(letters) // 10_000 + 1].ravel(), minlength=256)

    def total(some: str) -> int:
        return counts[list(some.encode())].sum()

    residues = counts[ord("A") : ord("Z") + 1].sum() - total("NX")
    if total("ACGTU") < 0.9 * residues:
        return ALPHABETS["protein"]
    return ALPHABETS["rna" if total("U") >= total("T") else "dna"]


def encode(letters: np.ndarray, alphabet: str, names: tuple[str, ...]) -> np.ndarray:
    """Each letter's place in the alphabet, or NaN if it is ambiguous."""
    table = np.full(256, _UNKNOWN, np.float32)
    nucleic = set(alphabet) <= set("-ACGTU")
    table[list((_AMBIGUOUS_BASES if nucleic else _AMBIGUOUS_RESIDUES).encode())] = np.nan
    if nucleic:
        table[list(b"TU")] = max(alphabet.find("T"), alphabet.find("U"))
    table[list(alphabet.encode())] = range(len(alphabet))
    codes = table[letters]
    if (unknown := codes == _UNKNOWN).any():
        row, site = np.unravel_index(unknown.argmax(), codes.shape)
        raise InputError(
            f"the sequence {names[row]} holds {chr(letters[row, site])!r} at site {site + 1}, "
            f"which is not in the alphabet {alphabet}; correct it, or write X"
        )
    return codes


def decode(codes: np.ndarray, alphabet: str) -> np.ndarray:
    return np.frombuffer(alphabet.encode(), np.uint8)[codes.astype(np.intp)]
