"""Checkpoints: where a long training stands, kept so that it can go on from there."""

import json
import signal
import threading
import time
import warnings
import zipfile
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from boltzfield.errors import InputError
from boltzfield.files import PathLike, check_resumable, replacing

FORMAT, VERSION = "boltzfield checkpoint", 1


class Checkpoints:
    """Saves the latest position at intervals, and whenever its `with` block ends.

    A position is dicts and lists of numbers, text and arrays. A tuple is saved as its leaves.
    Without a path, nothing is kept.
    """

    def __init__(self, path: PathLike | None, seconds: float, resume: bool) -> None:
        self._path, self._seconds = Path(path) if path else None, seconds
        self._content: dict[str, Any] = {}
        self._handler: Any = None
        if check_resumable(self._path, resume) and self._path:
            self._content = _read(self._path)

    @property
    def kept(self) -> bool:
        return self._path is not None

    @property
    def position(self) -> dict[str, Any] | None:
        return self._content.get("position")

    def remembered(self, name: str, value: Any) -> Any:
        """The value that the interrupted run had, or else this one."""
        return self._content.setdefault(name, value)

    def check_same(self, facts: dict[str, Any]) -> None:
        """Refuse to go on with other data or settings. A digest is text that starts with #."""
        before = self.remembered("facts", facts)
        for name, fact in facts.items():
            if (old := before.get(name)) != fact:
                values = "" if str(fact).startswith("#") else f" ({old} then, {fact} now)"
                raise InputError(
                    f"cannot resume from {self._path}: {name} changed{values}; "
                    "restore that, or delete the checkpoint to start afresh"
                )

    def offer(self, position: dict[str, Any]) -> None:
        self._content["position"] = position
        if time.monotonic() - self._saved > self._seconds:
            self._save()

    def __enter__(self) -> Self:
        self._saved = time.monotonic()
        own = threading.current_thread() is threading.main_thread()
        # Batch systems end a job with SIGTERM, which by default runs no clean-up.
        if self.kept and own and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            self._handler = signal.signal(signal.SIGTERM, _leave)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._save()
        finally:
            if self._handler is not None:
                signal.signal(signal.SIGTERM, self._handler)

    def _save(self) -> None:
        if self._path and self.position and jax.process_index() == 0:
            try:
                _write(self._path, self._content)
            except InputError as error:
                # The training itself is still whole, and so is the checkpoint before.
                warnings.warn(f"no new checkpoint: {error}", stacklevel=2)
        self._saved = time.monotonic()


def _leave(number: int, _: Any) -> None:
    raise SystemExit(128 + number)


def _write(path: Path, content: dict[str, Any]) -> None:
    arrays: list[Any] = []

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: plain(member) for name, member in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, jax.tree.leaves(value) if isinstance(value, tuple) else value))
        if isinstance(value, np.ndarray | np.generic | jax.Array):
            arrays.append(value)
            return {"array": f"arr_{len(arrays) - 1}"}
        return value

    outline = json.dumps(plain(content) | {"format": FORMAT, "version": VERSION})
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, *arrays, outline=np.frombuffer(outline.encode(), np.uint8))


def _read(path: Path) -> dict[str, Any]:
    try:
        with np.load(path) as archive:
            content = json.loads(
                archive["outline"].tobytes(),
                object_hook=lambda x: archive[x["array"]][()] if list(x) == ["array"] else x,
            )
    except (OSError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is no checkpoint, or is damaged; delete it to start afresh"
        ) from None
    if content["version"] != VERSION:
        raise InputError(f"{path} has format version {content['version']}; upgrade Boltzfield")
    return content
