"""The `boltzfield` command. Commands import what they need when they run, so help is instant."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer

from boltzfield.cli import demo, inspection, learning, physics, proteins, retrieval
from boltzfield.errors import InputError

app = typer.Typer(
    help="Learn restricted Boltzmann machines, retrieve from them, and predict retrieval.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (demo, learning, retrieval, inspection, proteins, physics):
    app.add_typer(group.commands)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Whatever a user can get wrong ends in one line on standard error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Labels may be in any script.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = app(arguments or ["--help"], prog_name="boltzfield", standalone_mode=False)
    except typer.TyperException as error:
        _say("error", f"{error.format_message()} See --help.")
        return 2
    except InputError as error:
        _say("error", error)
        return 1
    except MemoryError:
        _say("error", "out of memory; use fewer rows, chains or units")
        return 1
    return status or 0


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("warning", message)


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {' '.join(str(message).split())}", file=sys.stderr)
