"""Tables in delimited text, as people and spreadsheets save them."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from boltzfield.data import frames
from boltzfield.data.columns import MOST_COLUMNS
from boltzfield.data.table import Table
from boltzfield.errors import InputError

_MISSING = ["", "?", "'?'", "NA", "na", "Na", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "Null"]
_MISSING += ["NaN", "nan", "NAN", "Nan"]
_GUARD = re.compile(r"^'(?=[-+=@].*(?<!')$)")  # what keeps such text from being a formula
_REMARK = re.compile(r"#\s|#$|sep=.$")
_OPEN_QUOTE = re.compile(r'(^|[,;\t|]) *"([^"]|"")*$')
_DAMAGED_NUMBER, _WORD = re.compile(r"^#|(^|\s)[^\w\s([]*\d"), re.compile(r"^[^([]*\w")
_SAMPLE_LINES, _RECURRENCE_CELLS = 50, 100_000


def parse_text(text: str, expected_width: int) -> Table:
    lines = {
        number: line
        for number, line in _records(text.replace("\N{MINUS SIGN}", "-"))
        if not (line.isspace() or (line[0] in "#s" and _REMARK.match(line)))
    }
    if not lines:
        return Table(np.empty((0, 0)))
    separator = _separator(list(lines.values())[-_SAMPLE_LINES:])
    last = next(reversed(lines.values()))
    if len(last.split(None if separator == " " else separator, MOST_COLUMNS)) > MOST_COLUMNS:
        raise InputError(f"text is limited to {MOST_COLUMNS:,} columns; save it as NPY")
    lines = _without_empty_rows(lines, separator)
    names, lines = _split_header(lines, separator) if lines else (None, lines)
    if not lines:
        return Table(np.empty((0, 0)))
    _check_widths(lines, separator, names)

    body = "".join(lines.values())
    decimal = _decimal_mark(body, separator)

    def parsed(**options: object) -> pd.DataFrame:
        frame = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            header=None,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=_MISSING,
            low_memory=False,
            **options,
        )
        if len(frame) != len(lines):
            raise InputError("a quote is never closed; close or remove it")
        return frame.set_axis(pd.Index(np.fromiter(lines, int)))

    frame = parsed()
    if worded := [place for place, dtype in frame.dtypes.items() if dtype.kind not in "iuf"]:
        for place, cells in parsed(usecols=worded, dtype=str).items():
            words = _words(cells, decimal)
            numeric = all(map(frames.NUMBER.fullmatch, words.dropna().unique()))
            frame[place] = words.astype(float) if numeric else words
    frame, names = _data_columns(frame, names, expected_width)
    kept, titles = list(frame), names or range(frame.shape[1])

    def as_written() -> pd.DataFrame:
        cells = parsed(usecols=kept, dtype=str)
        return cells.apply(_words, decimal=decimal).set_axis(titles, axis=1)

    return Table(frame.set_axis(titles, axis=1), as_written)


def _records(text: str) -> Iterator[tuple[int, str]]:
    """Lines by their numbers. A quoted cell may hold line breaks."""
    lines = enumerate(io.StringIO(text), 1)
    for number, line in lines:
        if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
            parts = [line]
            for _, more in lines:
                parts.append(more)
                if '"' in more.replace('""', ""):
                    break
            if not re.match(r'([^"]|"")*" *([,;\t|]|$)', parts[-1]) or len(parts) == 1:
                raise InputError(f"a quote in line {number} is never closed; close or remove it")
            line = "".join(parts)
        yield number, line


def _fields(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return [x.strip() for x in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _is_value(field: str) -> bool:
    return frames.as_number(field.replace(",", ".")) is not None and field not in _MISSING


def _separator(lines: list[str]) -> str:
    """The first candidate that most lines hold. A comma comes late, as it may be a decimal one."""
    bare = [re.sub(r'"[^"]*"', "text", line) for line in lines]
    counts = {separator: [line.count(separator) for line in bare] for separator in "\t;|,"}
    usual = [mark for mark, own in counts.items() if 2 * sum(map(bool, own)) > len(bare)]
    if usual := usual or [mark for mark, own in counts.items() if own[-1]]:
        # Text may hold any of them, but only a separator comes as often in every line.
        return max(usual, key=lambda mark: counts[mark].count(counts[mark][-1]) > 0.75 * len(bare))
    # Spaces separate numbers, or as many words in every line, but not the words of a label.
    widths = [len(line.split()) for line in bare]
    even = widths[-1] > 2 and widths.count(widths[-1]) > 0.75 * len(bare)
    return " " if even or sum(map(_is_value, lines[-1].split())) > 1 else ","


def _without_empty_rows(lines: dict[int, str], separator: str) -> dict[int, str]:
    padding = f'{separator}" \t\n'
    if empty := {number for number, line in lines.items() if not line.lstrip(padding)}:
        warnings.warn(
            f"skipped {len(empty)} rows of empty cells, from line {min(empty)}; "
            "to keep such a row as unobserved, write NA in it",
            stacklevel=2,
        )
        return {number: line for number, line in lines.items() if number not in empty}
    return lines


def _split_header(lines: dict[int, str], separator: str) -> tuple[list[str] | None, dict[int, str]]:
    """The columns' names, if any, and the lines of data. Titles above them are dropped."""
    every = list(lines.values())
    width = Counter(len(_fields(x, separator)) for x in every[:-6:-1]).most_common(1)[0][0]
    sample = every[: max(_RECURRENCE_CELLS // width, _SAMPLE_LINES)]
    rows = [_fields(line, separator) for line in sample]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    numeric = [_mostly_numbers(column[-_SAMPLE_LINES:]) for column in columns]

    def holds_data(row: list[str], below_header: bool) -> bool:
        cells = {place: x for place, x in enumerate(row[: len(columns)]) if x not in _MISSING}
        if below_header:
            # Units stand only above numbers, and are neither numbers nor a spreadsheet's errors.
            marks = (_DAMAGED_NUMBER if numeric[place] else _WORD for place in cells)
            worded = any(map(re.Pattern.search, marks, cells.values()))
            return worded or not any(numeric[place] for place in cells)
        # A header may name a few columns by numbers, but has words above most numbers.
        if under := [_is_value(x) for place, x in cells.items() if numeric[place]]:
            return 2 * sum(under) >= len(under)
        if not cells:
            return True
        # Without numbers to go by, only its being unique marks a header or a title.
        recurring = sum(columns[place].count(x) > 1 for place, x in cells.items())
        return 2 * recurring >= len(cells)

    first, names = 0, None
    while first < len(rows) and not holds_data(rows[first], names is not None):
        # Titles come above the header and have fewer cells. A row of units comes below it.
        filled = sum(map(bool, rows[first]))
        if names is None and (2 * filled > width or (width == 2 and not rows[first][0])):
            names = rows[first]
        elif names is not None:
            warnings.warn(f"skipped line {list(lines)[first]} as a row of units", stacklevel=2)
        first += 1
    if names is None and first < len(rows) and _numbers_the_columns(rows[first], rows[first + 1 :]):
        names, first = rows[first], first + 1
    if (
        names is None
        and first
        and any(sum(map(bool, row)) > 1 or width == 2 for row in rows[:first])
    ):
        names = max(rows[:first], key=lambda row: sum(map(bool, row)))
    for number in list(itertools.islice(lines, first)):
        del lines[number]
    return names, lines


def _mostly_numbers(column: tuple[str, ...]) -> bool:
    filled = [field for field in column if field not in _MISSING]
    return any(map(_is_value, filled[-1:])) or 2 * sum(map(_is_value, filled)) > len(filled)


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
    widths = [
        len(_fields(x, separator)) if '"' in x or separator == " " else x.count(separator) + 1
        for x in lines.values()
    ]
    (usual, count), *_ = Counter(widths).most_common(1)
    if count < len(widths):
        number, width = next(pair for pair in zip(lines, widths, strict=True) if pair[1] != usual)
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
    mark = (
        "," if re.search(r"(?m)(^|[\s;|\"])[-+]?\d+,\d+([eE][-+]?\d+)?([\s;|\"]|$)", body) else "."
    )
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


def _words(cells: pd.Series, decimal: str) -> pd.Series:
    """A column's text without its padding, and any numbers with decimal points."""
    places, distinct = cells.astype(str).factorize(use_na_sentinel=False)
    words = pd.Series(distinct).str.strip().str.replace(_GUARD, "", regex=True)
    words = words.mask(words.isin(_MISSING))
    if decimal == ",":
        pointed = words.str.replace(",", ".")
        numbers = pointed.str.fullmatch(frames.NUMBER)
        if 2 * numbers.iloc[places].sum() > words.iloc[places].count():
            if (stray := numbers & words.str.contains(".", regex=False)).any():
                line = cells.index[stray.iloc[places].argmax()]
                raise InputError(
                    f"line {line} holds {words[stray.idxmax()]}, among numbers with decimal "
                    "commas; use one decimal mark throughout, and do not group thousands"
                )
            words = words.mask(numbers, pointed)
    return words.iloc[places].set_axis(cells.index).rename(cells.name)
