"""Tables in delimited text, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter

import numpy as np
import pandas as pd

from boltzfield.data.table import Table, TextColumn
from boltzfield.errors import InputError

_MISSING = ["", "?", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "<NA>"]
_TRUTH = {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?|true|false", re.I)
_GUARD = re.compile(r"^'(?=[-+=@])")  # what keeps such text from being a formula
_SAMPLE_LINES = 50


def parse_text(content: bytes, expected_width: int) -> Table:
    try:
        text = unicodedata.normalize("NFC", content.decode("utf-8-sig")).replace(
            "\N{MINUS SIGN}", "-"
        )
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError("this is not IDX, NPY, NPZ or UTF-8 text; save it as CSV UTF-8")
    lines = {
        number: line
        for number, line in enumerate(io.StringIO(text, newline=None), 1)
        if not line.isspace() and not re.match(r"#(?!N/A)\s|#$|sep=.$", line)
    }
    if not lines:
        return Table(np.empty((0, 0)))
    separator = _separator(list(lines.values())[-_SAMPLE_LINES:])
    lines = _without_empty_rows(lines, separator)
    names, lines = _split_header(lines, separator)
    if not lines:
        return Table(np.empty((0, 0)))
    _check_widths(lines, separator, names)

    body = "".join(lines.values())
    decimal = _decimal_mark(body, separator)
    frame = pd.read_csv(
        io.StringIO(body),
        sep=r"\s+" if separator == " " else separator,
        decimal=decimal,
        header=None,
        skipinitialspace=True,
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=_MISSING,
        low_memory=False,
    )
    if len(frame) != len(lines):
        raise InputError("a quoted cell runs over the end of its line; close or remove the quote")
    frame.index = pd.Index(lines)
    return _table(*_data_columns(frame, names, expected_width), decimal)


def _fields(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return [x.strip() for x in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _is_value(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field))


def _separator(lines: list[str]) -> str:
    """The first candidate that most lines hold. A comma comes late, as it may be a decimal one."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    for separator in "\t;|,":
        if 2 * sum(separator in line for line in bare) > len(bare) or separator in bare[-1]:
            return separator
    # Spaces separate numbers, but not the words of a label.
    return " " if sum(map(_is_value, lines[-1].split())) > 1 else ","


def _without_empty_rows(lines: dict[int, str], separator: str) -> dict[int, str]:
    kept = {number: line for number, line in lines.items() if line.strip(f'{separator}" \t\n')}
    if empty := lines.keys() - kept.keys():
        warnings.warn(
            f"skipped {len(empty)} rows of empty cells, from line {min(empty)}; "
            "to keep such a row as unobserved, write NA in it",
            stacklevel=2,
        )
    return kept


def _split_header(lines: dict[int, str], separator: str) -> tuple[list[str] | None, dict[int, str]]:
    """The columns' names, if any, and the lines of data. Titles above them are dropped."""
    rows = [_fields(line, separator) for line in list(lines.values())[:_SAMPLE_LINES]]
    has_values = [any(map(_is_value, row)) for row in rows]
    if not any(has_values) and all(len(row) == 1 for row in rows):
        # In a column of text labels, only its being unique marks a header.
        labels = [line.strip() for line in lines.values()]
        first = int(labels.count(labels[0]) == 1 and labels[0] not in _MISSING)
    else:
        wordy = (
            any(x not in _MISSING for x in row) and not _holds_data(row, rows[-1]) for row in rows
        )
        first = next((place for place, words in enumerate(wordy) if not words), len(rows))
        first += first < len(rows) and _numbers_the_columns(rows[first], rows[first + 1 :])
    # Titles come above the header and have fewer cells. A row of units comes below it.
    names = max(rows[:first], key=lambda row: sum(map(bool, row)), default=None)
    if names and len(rows[-1]) > 1 and sum(map(bool, names)) == 1 < sum(map(bool, rows[-1])) - 1:
        names = None  # a title, with no header below it
    return names, dict(list(lines.items())[first:])


def _holds_data(row: list[str], last: list[str]) -> bool:
    """A header may name a few columns by numbers, but has words above most numbers."""
    under = [
        x for x, value in zip(row, last, strict=False) if _is_value(value) and x not in _MISSING
    ]
    words = sum(not _is_value(x) for x in under)
    return any(map(_is_value, row)) and 2 * words <= len(under)


def _numbers_the_columns(row: list[str], others: list[list[str]]) -> bool:
    """Whether a first row is 0, 1, 2, ..., which pandas writes above unnamed columns."""
    names = row[1:] if row[0] == "" else row
    if len(names) < 3 or names != [str(place) for place in range(len(names))]:
        return False
    values = {field for other in others for field in other} - set(_MISSING)
    if row[0] and len(names) < 8 and names[-1] in values and values <= set("0123456789"):
        raise InputError(
            f"the first row, {', '.join(row)}, may be data or a header; put names above the columns"
        )
    return True


def _check_widths(lines: dict[int, str], separator: str, names: list[str] | None) -> None:
    widths = {
        number: len(_fields(x, separator))
        if '"' in x or separator == " "
        else x.count(separator) + 1
        for number, x in lines.items()
    }
    usual = Counter(widths.values()).most_common(1)[0][0]
    for number, width in widths.items():
        if width != usual:
            raise InputError(
                f"line {number} has {width} cells where the others have {usual}; "
                "mend that line, with NA for a missing value"
            )
    spare = _fields(next(iter(lines.values())), separator)[len(names or ()) :]
    if names and (any(names[usual:]) or any(spare)):
        raise InputError(
            f"the header has {len(names)} cells but the rows have {usual}; name each column, "
            "and use semicolons between numbers with decimal commas"
        )


def _decimal_mark(body: str, separator: str) -> str:
    if separator == ",":
        return "."
    mark = "," if re.search(r"\d,\d", body) else "."
    # The mark that such files do not usually have may as well be grouping thousands.
    if (mark == ".") == (separator == ";"):
        numbers = (match[0] for match in re.finditer(rf"\d+[{mark}]\d+", body))
        first = next(numbers, "")
        grouped = re.compile(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}").fullmatch
        if grouped(first) and all(map(grouped, numbers)):
            raise InputError(
                f"in {first} the {mark!r} may be a decimal mark or group thousands; "
                "save the file with commas between cells and without grouping"
            )
    return mark


def _data_columns(
    frame: pd.DataFrame, names: list[str] | None, expected_width: int
) -> tuple[pd.DataFrame, list[str] | None]:
    """Without the columns that separators at the ends of lines make, or an index of rows."""
    width, fewest = frame.shape[1], max(expected_width, 1)
    if names:
        names = (names + [""] * width)[:width]
        fewest = max(place + 1 for place, name in enumerate(names) if name)
    while width > fewest and frame[width - 1].isna().all():
        width -= 1
    if not names:
        return frame.iloc[:, :width], None
    start = 0
    while names[start] in ("", "Unnamed: 0") and start + 1 < width:
        start += 1
    names = [_GUARD.sub("", name) for name in names[start:width]]
    if (twice := Counter(names).most_common(1)[0])[1] > 1:
        raise InputError(f"several columns are named {twice[0]!r}; give each its own name")
    numbered = names == [str(place) for place in range(len(names))]
    return frame.iloc[:, start:width], None if numbered else names


def _table(frame: pd.DataFrame, names: list[str] | None, decimal: str) -> Table:
    columns, text = [], {}
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biuf":
            words = column.astype("string").str.strip().str.replace(_GUARD, "", regex=True)
            words = words.mask(words.isin(_MISSING))
            digits = words.str.lower().replace(_TRUTH)
            if decimal == ",":
                digits = digits.str.replace(".", "?").str.replace(",", ".")
            column = pd.to_numeric(digits, errors="coerce").astype(float)
            if (bad := column.isna() & words.notna()).any():
                where = f"line {bad.idxmax()}, column {names[place] if names else place + 1}"
                text[place] = TextColumn(
                    words.to_numpy(object, na_value=np.nan),
                    f"{where} holds {words[bad.idxmax()]!r}, which is not a plain number; "
                    "correct it, write NA, or remove the column",
                )
        columns.append(column.to_numpy())
    return Table(np.column_stack(columns), tuple(names) if names else None, text)
