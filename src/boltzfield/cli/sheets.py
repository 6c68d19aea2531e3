"""Between the columns of a user's files and the arguments of the library."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from boltzfield.data import columns, frames
from boltzfield.data.readers import read
from boltzfield.data.table import Table
from boltzfield.errors import InputError

_MOST_LISTED = 40


def rows_for(model: Any, path: Path, outputs: bool = True) -> Table:
    """A file of rows for this model. It may hold a single one, without a batch axis."""
    inputs = getattr(model, "input", None) or model.visible
    table = read(path, (model.free().visible if outputs else inputs).sites)
    if (
        isinstance(values := table.values, np.ndarray)
        and values.size == inputs.sites < len(values) * inputs.sites
    ):
        return Table(values[None])
    return table


def training_data(
    data: Path, labels: Path | None, targets: list[str], types: list[str], drops: list[str]
) -> tuple[Any, Any, dict[str, str]]:
    """The inputs, any outputs, and the types that were asked for."""
    x, y = read(data).values, labels and read(labels).outputs()
    if labels and targets:
        raise InputError("--labels and --target both name the outputs; give one of them")
    if not (targets or types or drops):
        return x, y, {}
    if not frames.is_frame(x):
        raise InputError(f"{data} is no table, so it has no columns to name; use --labels")
    if bad := [text for text in types if "=" not in text]:
        raise InputError(f"--type takes COLUMN=TYPE, as in year=real, but got {bad[0]!r}")
    x, has_header = frames.named(x), bool(frames.column_names(x))

    def titles(words: list[str]) -> list[str]:
        """Names may be listed with commas. Without a header, columns go by their numbers."""
        names = [
            x.strip() for word in words for x in ([word] if word in known else word.split(","))
        ]
        return [f"column_{x}" if x.isdecimal() and not has_header else x for x in names]

    known = set(x)
    pairs = [text.rsplit("=", 1) for text in types] + [[word, columns.DROPPED] for word in drops]
    chosen = {title: kind.strip() for word, kind in pairs for title in titles([word])}
    if targets:
        y = x.iloc[:, frames.positions(str(data), list(x), titles(targets))]
        x = x.drop(columns=list(y))
    return x, y, chosen


def report_columns(tables: dict[str, Any], types: dict[str, str]) -> dict[str, str]:
    """Print what each column of "x" and "y" is taken for. Return `types` with what is left out."""
    tables = {name: frames.named(table) for name, table in tables.items()}
    known = [title for table in tables.values() for title in table]
    own = {title: kind for title, kind in types.items() if frames.matches([title], known) != [-1]}
    chosen = columns.chosen_kinds(own, known)
    lines, dropped = [], dict[str, str]()
    for name, table in tables.items():
        found = columns.inferred(name, table, chosen, outputs=name == "y")
        dropped |= {column.name: columns.DROPPED for column in found if column.reason}
        if len(found) > _MOST_LISTED:
            kinds = Counter(column.kind for column in found if column.kind != columns.DROPPED)
            lines += [
                (f"{count:,} column" + "s" * (count > 1), kind) for kind, count in kinds.items()
            ]
            found = [column for column in found if column.kind == columns.DROPPED]
        lines += [
            (column.name, f"output, {column}" if name == "y" else str(column)) for column in found
        ]
    if lines:
        width = max(len(title) for title, _ in lines)
        print("Columns (change one with --type COLUMN=TYPE or --drop COLUMN):")
        print(*(f"  {title:<{width}}  {text}" for title, text in lines), sep="\n", flush=True)
    return types | dropped
