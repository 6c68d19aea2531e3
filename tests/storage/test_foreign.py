"""Files laid out as the other libraries write them, against energies written out by hand."""

import h5py
import numpy as np
import pytest
from scipy.special import expit
from sklearn.neural_network import BernoulliRBM

import boltzfield as bf

rng = np.random.default_rng(0)
WEIGHTS, FIELDS, HIDDEN_FIELDS = (
    rng.normal(size=(3, 5, 2)),
    rng.normal(size=(3, 5)),
    rng.normal(size=2),
)
CODES = rng.integers(5, size=(6, 3))
ONE_HOT = np.eye(5)[CODES].reshape(6, -1)


def loaded(tmp_path, datasets, **options):
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file.update(datasets)
    return bf.load(tmp_path / "model.h5", **options)


def rbms_update(group, weights, fields, factor=1):
    arrays = {"weight_matrix": factor * weights, "vbias": fields, "hbias": HIDDEN_FIELDS}
    return {f"{group}/{name}": array for name, array in arrays.items()}


def test_rbms_potts_in_both_layouts(tmp_path):
    inputs = HIDDEN_FIELDS + ONE_HOT @ WEIGHTS.reshape(15, 2)
    expected = -ONE_HOT @ FIELDS.ravel() - np.logaddexp(0, inputs).sum(1)
    new = {"model_type": "PBRBM", "dataset_args/alphabet": "rna"}
    new |= rbms_update("update_9/params", WEIGHTS, FIELDS, 0) | rbms_update(
        "update_10/params", WEIGHTS, FIELDS
    )
    old = rbms_update("update_5", WEIGHTS.swapaxes(0, 1), FIELDS.T)
    for datasets in (old, new):
        np.testing.assert_allclose(loaded(tmp_path, datasets).free_energy(CODES), expected)
    assert loaded(tmp_path, new).encoding.alphabet == "-ACGU"
    assert not loaded(tmp_path, new, update=9).weights.any()
    with pytest.raises(bf.InputError, match="no update 8"):
        loaded(tmp_path, new, update=8)


def test_rbms_gaussian_units_have_the_visible_count_as_gamma(tmp_path):
    update = rbms_update("update_1/params", WEIGHTS[:, 0], FIELDS[:, 0])
    model = loaded(tmp_path, {"model_type": "IGRBM"} | update)
    assert (type(model.visible), model.hidden.gamma.tolist()) == (bf.Spin, [3, 3])
    with pytest.raises(bf.InputError, match="type IBM"):
        loaded(tmp_path, {"model_type": "IBM"} | update)


@pytest.mark.parametrize("kind", ["RBM", "CenteredRBM", "StandardizedRBM"])
@pytest.mark.parametrize("hidden", ["dReLU", "nsReLU"])
def test_julia(tmp_path, kind, hidden):
    own = np.array([[0.3, -0.2, -1.5, 2.0], [0.1, 0.4, 0.7, 1.1]])
    own = own if hidden == "dReLU" else own[:, :3]
    offsets, scales = (expit(FIELDS), HIDDEN_FIELDS), (1 + FIELDS**2, 1 + HIDDEN_FIELDS**2)
    words = {"rbm_hdf5_file_format_version": "1.0.0", "rbm_type": kind}
    words |= {"visible_type": "Potts", "hidden_type": hidden}
    datasets = {name: np.bytes_(word) for name, word in words.items()}
    datasets |= {
        "visible_par": FIELDS[..., None],
        "hidden_par": own,
        "weights": WEIGHTS.transpose(2, 0, 1),
    }
    v, h = ONE_HOT, np.random.default_rng(1).normal(size=(6, 2))
    layer = bf.dReLU(*own.T) if hidden == "dReLU" else bf.xReLU(own[:, 0], 1.0, *own.T[1:])
    states, potentials = (CODES, h), layer.energy(h) - v @ FIELDS.ravel()
    if kind != "RBM":
        datasets |= {"offset_v": offsets[0], "offset_h": offsets[1]}
        v, h = v - offsets[0].ravel(), h - offsets[1]
    if kind == "StandardizedRBM":
        datasets |= {"scale_v": scales[0], "scale_h": scales[1]}
        v, h = v / scales[0].ravel(), h / scales[1]
    expected = potentials - (v @ WEIGHTS.reshape(15, 2) * h).sum(1)
    assert np.ptp(loaded(tmp_path, datasets).energy(*states) - expected) < 1e-12


def test_bernoulli_rbm():
    peer = BernoulliRBM(3, learning_rate=1, random_state=0).fit(ONE_HOT)
    model = bf.from_sklearn(peer)
    np.testing.assert_allclose(model.free_energy(ONE_HOT), peer._free_energy(ONE_HOT))
    np.testing.assert_allclose(model.hidden_mean(ONE_HOT), peer.transform(ONE_HOT))
    with pytest.raises(bf.InputError, match="fitted"):
        bf.from_sklearn(BernoulliRBM())
