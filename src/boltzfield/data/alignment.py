"""Aligned sequences, and the FASTA, A2M, A3M and Stockholm formats."""

import functools
import io
import re
import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from boltzfield import checks
from boltzfield.data import alphabets
from boltzfield.errors import InputError, from_extra

_WITHOUT_INSERTS = str.maketrans("", "", string.ascii_lowercase + ".")
_WITH_PLAIN_GAPS = str.maketrans(".~_", "---")
# HH-suite puts its predictions of structure among the sequences.
_ANNOTATIONS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp")


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """The match columns of a family's sequences.

    Attributes:
        letters: (sequences, sites) of upper-case ASCII bytes.
        numbers: The number of each site's residue in the first sequence, counted from the start
            that its name gives (as in "BLAT_ECOLX/24-286"), or else from 1. At a gap it is 0.
    """

    names: tuple[str, ...]
    letters: np.ndarray
    alphabet: str
    numbers: np.ndarray

    @classmethod
    def of(
        cls, sequences: Iterable[str], names: Iterable[str] = (), alphabet: str | None = None
    ) -> Self:
        """From aligned text. Lower case and "." are inserts, if the rest lines up without them.

        `alphabet` is "protein", "rna" or "dna", and by default told from the letters.
        """
        given = [sequences] if isinstance(sequences, str) else list(sequences)
        if not given or not all(isinstance(sequence, str) for sequence in given):
            raise InputError("an alignment needs at least one sequence, each given as text")
        names = tuple(names) or tuple(f"sequence_{row + 1}" for row in range(len(given)))
        given = ["".join(sequence.split()).removesuffix("*") for sequence in given]
        rows, inserts = _match_columns(given, names)
        text = "".join(rows).upper().translate(_WITH_PLAIN_GAPS)
        if stray := re.search(r"[^-A-Z?*]", text):
            raise InputError(
                f"the sequence {names[stray.start() // len(rows[0])]} holds {stray[0]!r}, which is "
                "no residue or gap; correct it"
            )
        letters = np.frombuffer(text.encode(), np.uint8).reshape(len(rows), -1)
        if alphabet is None:
            alphabet = alphabets.detected(letters)
        else:
            alphabet = alphabets.ALPHABETS[checks.one_of("alphabet", alphabet, alphabets.ALPHABETS)]
        return cls(names, letters, alphabet, _numbers(names[0], given[0], inserts))

    @classmethod
    def given(cls, sequences: Any) -> Self:
        """Of an alignment, or of aligned text."""
        return sequences if isinstance(sequences, cls) else cls.of(sequences)

    def __post_init__(self) -> None:
        if len(self.names) != len(self.letters):
            raise InputError(
                f"{len(self.letters)} sequences need as many names, not {len(self.names)}"
            )

    def __len__(self) -> int:
        return len(self.letters)

    def __repr__(self) -> str:
        return f"Alignment({len(self):,} sequences, {self.letters.shape[1]} sites, {self.alphabet})"

    @property
    def first(self) -> Self:
        return replace(self, names=self.names[:1], letters=self.letters[:1])

    @property
    def sequences(self) -> list[str]:
        return [row.tobytes().decode() for row in self.letters]

    @functools.cached_property
    def codes(self) -> np.ndarray:
        """Each letter's place in the alphabet, or NaN if it is ambiguous."""
        return alphabets.encode(self.letters, self.alphabet, self.names)

    def sites_of(self, numbers: Iterable[int]) -> np.ndarray:
        """The site of each of the first sequence's residues, or −1 if it is in no match column."""
        sites = {number: site for site, number in enumerate(self.numbers.tolist()) if number}
        return np.array([sites.get(number, -1) for number in numbers], int)


def is_alignment(text: str) -> bool:
    return bool(re.match(r"\s*# STOCKHOLM|(\s*[#;].*\n)*\s*>.*\n[^,\t]*(\n|$)", text[: 2**16]))


def parse_alignment(text: str) -> Alignment:
    text = text.lstrip()
    if text.startswith("# STOCKHOLM"):
        return _stockholm(text)
    text = re.sub(r"(?m)^[ \t]+|^[#;].*\n?|\0", "", text)
    parser = from_extra("bio", "Bio.SeqIO.FastaIO").SimpleFastaParser
    records = [pair for pair in parser(io.StringIO(text)) if not pair[0].startswith(_ANNOTATIONS)]
    names = [name.lstrip("> ") or f"sequence_{row + 1}" for row, (name, _) in enumerate(records)]
    return Alignment.of([sequence for _, sequence in records], names)


def _stockholm(text: str) -> Alignment:
    if not re.search(r"(?m)^//", text):
        raise InputError("this Stockholm file lacks its last line, //; copy it again")
    try:
        found = from_extra("bio", "Bio.AlignIO").read(io.StringIO(text), "stockholm")
    except ValueError as error:
        raise InputError(f"this is not one whole Stockholm alignment ({error}); mend it") from None
    cells = np.array([list(str(record.seq)) for record in found])
    upper, lower = np.strings.isupper(cells), np.strings.islower(cells)
    if reference := found.column_annotations.get("reference_annotation"):
        inserts = np.isin(list(reference), list(".-_~"))
    else:
        inserts = np.asarray(upper.any() & lower.any(axis=0) & ~upper.any(axis=0))
    # Respelt as A2M, so that inserted residues still count in the numbering.
    inserted = np.where(upper | lower, np.strings.lower(cells), ".")
    matched = np.where(upper | lower, np.strings.upper(cells), "-")
    rows = ["".join(row) for row in np.where(inserts, inserted, matched).tolist()]
    # A lower-case letter is what tells inserts from gaps that are written as dots.
    rows = rows if (inserts & (upper | lower)).any() else [row.replace(".", "") for row in rows]
    return Alignment.of(rows, [record.id for record in found])


def _match_columns(sequences: list[str], names: tuple[str, ...]) -> tuple[list[str], bool]:
    """The sequences without their inserts, and whether there were any."""
    text = "".join(sequences)
    mixed_case = text != text.upper() and text != text.lower()
    matched = [sequence.translate(_WITHOUT_INSERTS) for sequence in sequences]
    if mixed_case and len(set(map(len, matched))) == 1:
        return matched, True
    # Without dots beside it, lower case in rows of one length is only a way of writing.
    aligned = len(set(map(len, sequences))) == 1
    rows = matched if mixed_case and ("." in text or not aligned) else sequences
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    for name, row in zip(names, rows, strict=True):
        if len(row) != usual or not row:
            raise InputError(
                f"the sequence {name} has {len(row)} match columns where others have {usual}; "
                "align the sequences first, or mend that record"
            )
    return rows, False


def _numbers(name: str, sequence: str, inserts: bool) -> np.ndarray:
    start = re.match(r"\S*/(\d+)-\d+(\s|$)", name)
    residues = np.array([letter.isalpha() or letter == "?" for letter in sequence])
    numbers = residues * (residues.cumsum() + (int(start[1]) - 1 if start else 0))
    return numbers[[not (inserts and (x.islower() or x == ".")) for x in sequence]]
