"""The finished points of a grid, kept in a file of JSON lines so that the grid can be resumed."""

import json
import os
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np

from boltzfield.errors import InputError
from boltzfield.experiments.disorder import Sample
from boltzfield.experiments.setting import Setting
from boltzfield.files import PathLike, check_resumable, replacing

FORMAT, VERSION = "boltzfield grid", 1


class Journal:
    """`seed` is the one to use: that of the earlier run, unless one was `chosen`."""

    def __init__(
        self, path: PathLike | None, resume: bool, samples: int, seed: int, chosen: bool
    ) -> None:
        self._path, self.seed = Path(path) if path else None, seed
        self._points: dict[str, list[Sample]] = {}
        resumes = check_resumable(self._path, resume)
        if self._path is None:
            return
        head = {"format": FORMAT, "version": VERSION, "samples": samples, "seed": seed}
        lines = [json.dumps(head)]
        if resumes:
            # What follows the last line break was cut short.
            lines = self._path.read_text("utf-8", "replace").split("\n")[:-1]
            self._adopt(lines, head if chosen else {"version": VERSION, "samples": samples})
        with replacing(self._path) as draft:
            draft.write_text("\n".join([*lines, ""]), "utf-8")

    def get(self, setting: Setting) -> list[Sample] | None:
        return self._points.get(json.dumps(asdict(setting)))

    def add(self, setting: Setting, samples: list[Sample]) -> None:
        self._points[json.dumps(asdict(setting))] = samples
        if self._path is None:
            return
        line = json.dumps([asdict(setting), samples], default=lambda array: array.tolist())
        try:
            with self._path.open("a", encoding="utf-8") as file:
                print(line, file=file, flush=True)
                os.fsync(file.fileno())
        except OSError as error:
            warnings.warn(f"{self._path} keeps no further points: {error.strerror}", stacklevel=4)
            self._path = None

    def _adopt(self, lines: list[str], expected: dict) -> None:
        try:
            head, *points = map(json.loads, lines)
            before, self.seed = {name: head[name] for name in expected}, head["seed"]
            for setting, samples in points:
                own = [Sample(np.array(first), *others) for first, *others in samples]
                self._points[json.dumps(setting)] = own
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self._path} is no checkpoint of a grid, or is damaged; delete it to start afresh"
            ) from None
        for name, value in expected.items():
            if before[name] != value:
                raise InputError(
                    f"cannot resume from {self._path}: {name} changed ({before[name]} then, "
                    f"{value} now); restore that, or delete the checkpoint to start afresh"
                )
