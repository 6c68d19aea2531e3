"""The HDF5 model file. `docs/files.md` describes its layout."""

import dataclasses
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from boltzfield.data.encoding import Encoding, Threshold
from boltzfield.errors import InputError
from boltzfield.files import PathLike, replacing
from boltzfield.layers import UNIT_TYPES, Joined, Layer
from boltzfield.models import RBM, Model, ThreeLayerRBM
from boltzfield.models.history import History
from boltzfield.models.rows import checked_model
from boltzfield.storage.foreign import read_foreign

FORMAT, VERSION = "boltzfield", 1
_TYPES: dict[str, Any] = {"rbm": RBM, "threelayerrbm": ThreeLayerRBM, **UNIT_TYPES}


def save(model: Model, path: PathLike) -> None:
    """Write a model. An earlier file at `path` stays whole until the new one is complete."""
    checked_model(model)
    # Built in memory, since HDF5 does not recover from a full disk. This version of its format
    # has checksums on all that describes the data.
    image = io.BytesIO()
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        _label(file, format=FORMAT)
        file.attrs["version"] = VERSION
        _write_model(file, model)
    with replacing(path) as draft:
        draft.write_bytes(image.getbuffer())


def load(path: PathLike, update: int | None = None) -> Any:
    """Read a model that `save`, rbms or RestrictedBoltzmannMachines.jl wrote.

    Of the models in a file of rbms, `update` picks one; by default, the last.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError("load takes the path of a file; convert a BernoulliRBM with from_sklearn")
    try:
        stream = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    with stream:
        if stream.read(4) != b"\x89HDF":
            raise InputError(f"{path} is not a model file; give one that Boltzfield saved")
        try:
            with h5py.File(stream, "r") as file:
                return _model(file, update)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError):
            raise InputError(
                f"{path} is truncated or damaged; restore it from a copy, or train again"
            ) from None


def _model(file: h5py.File, update: int | None) -> Model:
    if "format" not in file.attrs or _text(file, "format") != FORMAT:
        return read_foreign(file, update)
    if (version := file.attrs["version"]) != VERSION:
        raise InputError(f"its format is version {version}, not {VERSION}; upgrade Boltzfield")
    return _read(file)


def _write(parent: h5py.Group, name: str, value: Any) -> None:
    if value is None:
        return
    if isinstance(value, History):
        _write_members(parent.create_group(name), "History", value.items())
    elif isinstance(value, Model):
        _write_model(parent.create_group(name), value)
    elif isinstance(value, tuple):
        _write_members(parent.create_group(name), "List", enumerate(value))
    elif isinstance(value, Encoding):
        # As a checksummed array of bytes: an attribute has a size limit, and a string no checksum.
        text = json.dumps(dataclasses.asdict(value), ensure_ascii=False)
        _write(parent, name, np.frombuffer(text.encode(), np.uint8))
        _label(parent[name], type="Encoding")
    elif isinstance(value, Layer):
        members = enumerate(value.parts) if isinstance(value, Joined) else vars(value).items()
        _write_members(parent.create_group(name), type(value).__name__, members)
    elif np.ndim(value) > 1 and not np.any(value):
        # The first rung's weights. Unwritten, they take no room and read as zeros.
        parent.create_dataset(name, value.shape, value.dtype, fillvalue=0, fletcher32=True)
    else:
        parent.create_dataset(name, data=np.asarray(value), fletcher32=np.ndim(value) > 0)


def _write_model(group: h5py.Group, model: Model) -> None:
    _write_members(group, type(model).__name__, vars(model).items())


def _write_members(group: h5py.Group, kind: str, members: Iterable[tuple[Any, Any]]) -> None:
    _label(group, type=kind)
    for key, member in members:
        _write(group, str(key), member)


def _read(node: Any) -> Any:
    if "type" not in node.attrs:
        return node[()]
    match _text(node, "type"):
        case "Encoding":
            fields = {name: _frozen(x) for name, x in json.loads(node[()].tobytes()).items()}
            threshold = fields.pop("threshold")
            return Encoding(**fields, threshold=threshold and Threshold(**threshold))
        case "History":
            return History({name: _read(node[name]) for name in node})
        case "Joined" | "List" as kind:
            members = tuple(_read(node[str(place)]) for place in range(len(node)))
            return Joined(*members) if kind == "Joined" else members
        case kind:
            return _TYPES[kind.lower()](**{name: _read(node[name]) for name in node})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _label(node: Any, **texts: str) -> None:
    node.attrs.update({name: np.bytes_(text) for name, text in texts.items()})


def _text(node: Any, name: str) -> str:
    return bytes(node.attrs[name]).decode()
