"""Other libraries' models. `docs/files.md` says which layouts these are."""

import re
from typing import Any

import h5py
import numpy as np

from boltzfield.data.alphabets import ALPHABETS
from boltzfield.data.encoding import Encoding
from boltzfield.errors import InputError
from boltzfield.layers import UNIT_TYPES, Binary, Gaussian, Potts, Spin, Units, xReLU
from boltzfield.models import RBM, BinaryRBM

_JULIA_VERSION = "rbm_hdf5_file_format_version"
_RBMS_UNITS: dict[str, type[Units]] = {"B": Binary, "I": Spin, "P": Potts}


def from_sklearn(estimator: Any) -> RBM:
    """The machine of a fitted `sklearn.neural_network.BernoulliRBM`."""
    if not hasattr(estimator, "intercept_visible_"):
        raise InputError(f"from_sklearn needs a fitted BernoulliRBM, not {estimator!r}")
    return BinaryRBM(
        estimator.intercept_visible_, estimator.intercept_hidden_, estimator.components_.T
    )


def read_foreign(file: h5py.File, update: int | None) -> RBM:
    if updates := sorted(int(key[7:]) for key in file if re.fullmatch(r"update_\d+", key)):
        if update is not None and update not in updates:
            raise InputError(f"it has no update {update}; the last few are {updates[-8:]}")
        return _rbms(file, file[f"update_{updates[-1] if update is None else update}"])
    if _JULIA_VERSION in file:
        return _julia(file)
    raise InputError(
        "this HDF5 file is not a model; give one that Boltzfield, rbms or "
        "RestrictedBoltzmannMachines.jl saved"
    )


def _rbms(file: h5py.File, saved: h5py.Group) -> RBM:
    weights, fields, hidden_fields = (
        saved.get("params", saved)[name][()] for name in ("weight_matrix", "vbias", "hbias")
    )
    if "model_type" in file:
        kind = _text(file["model_type"])
    else:
        kind = "PBRBM" if weights.ndim == 3 else "BBRBM"
        if weights.ndim == 3 and "params" not in saved:
            weights, fields = weights.swapaxes(0, 1), fields.T
    if kind not in ("BBRBM", "PBRBM", "IIRBM", "BGRBM", "IGRBM"):
        raise InputError(f"it holds a model of rbms's type {kind}, which Boltzfield cannot read")
    hidden = (
        Gaussian(hidden_fields, len(fields))
        if kind[1] == "G"
        else _RBMS_UNITS[kind[1]](hidden_fields)  # type: ignore[call-arg]
    )
    visible, alphabet = _RBMS_UNITS[kind[0]](fields), None  # type: ignore[call-arg]
    if isinstance(visible, Potts) and "dataset_args/alphabet" in file:
        alphabet = _text(file["dataset_args/alphabet"])
        alphabet = ALPHABETS.get(alphabet, alphabet)
        # Its command line records the default alphabet for data of any kind.
        alphabet = alphabet if len(alphabet) == visible.categories else None
    return RBM(visible, hidden, weights, encoding=Encoding(alphabet=alphabet))


def _julia(file: h5py.File) -> RBM:
    if (version := _text(file[_JULIA_VERSION])) != "1.0.0":
        raise InputError(f"its Julia format is version {version}, and only 1.0.0 can be read")
    if (kind := _text(file["rbm_type"])) not in ("RBM", "CenteredRBM", "StandardizedRBM"):
        raise InputError(f"it holds a Julia model of the type {kind}, which Boltzfield cannot read")
    visible, hidden = (_julia_layer(file, side) for side in ("visible", "hidden"))
    # h5py sees Julia's axes reversed, so the hidden layer's come first.
    weights = file["weights"][()].reshape(hidden.size, visible.size).T
    if kind == "StandardizedRBM":
        weights = weights / np.outer(file["scale_v"], file["scale_h"])
    if kind != "RBM":
        visible_offset, hidden_offset = (np.ravel(file[name]) for name in ("offset_v", "offset_h"))
        visible = visible.shifted(-(weights @ hidden_offset).reshape(visible.shape))
        hidden = hidden.shifted(-(visible_offset @ weights).reshape(hidden.shape))
    return RBM(visible, hidden, weights.reshape(visible.shape + hidden.shape))


def _julia_layer(file: h5py.File, side: str) -> Units:
    kind, parameters = _text(file[f"{side}_type"]), np.moveaxis(file[f"{side}_par"][()], -1, 0)
    if kind == "nsReLU":
        return xReLU(parameters[0], 1.0, *parameters[1:])
    if kind.lower() not in UNIT_TYPES:
        raise InputError(f"it has {kind} units, which Boltzfield does not know")
    return UNIT_TYPES[kind.lower()](*parameters)


def _text(dataset: h5py.Dataset) -> str:
    return str(np.ravel(dataset.asstr("utf-8")[()])[0])
