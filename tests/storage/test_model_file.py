import dataclasses
import errno
import os

import h5py
import jax
import numpy as np
import pytest

import boltzfield as bf
from boltzfield.data.encoding import Encoding, Threshold
from exact import KINDS, random_layer, random_rbm


def assert_same(found, model):
    shapes = [jax.tree.structure((m.unchecked(ladder=()), m.ladder)) for m in (found, model)]
    assert shapes[0] == shapes[1]
    pairs = zip(*(jax.tree.leaves((m, m.ladder)) for m in (found, model)), strict=True)
    for a, b in pairs:
        np.testing.assert_array_equal(a, b, strict=True)


@pytest.fixture
def machine():
    rng = np.random.default_rng(0)
    inputs = bf.Joined(*(random_layer(kind, rng) for kind in [*KINDS, *KINDS]))
    layers = inputs, bf.Binary(0.5), bf.Potts(np.zeros(2))
    return bf.ThreeLayerRBM(
        *layers,
        rng.normal(size=(inputs.size, 1)),
        np.ones(2),
        encoding=Encoding(
            tuple(f"é{i}" for i in range(20_000)),
            (None, (False, True), (1.5, 7)),
            (2, 0, 1),
            Threshold(1.5, 0, 3, False),
            "-AC",
        ),
        output_encoding=Encoding(categories=(("=a", "β"),)),
        ladder=(random_rbm(bf.Joined(inputs, layers[2]), layers[1]),),
    )


def test_round_trips(machine, tmp_path):
    for model in (machine, random_rbm(bf.Potts, bf.xReLU).astype(np.float32)):
        bf.save(model, tmp_path / "model.h5")
        assert_same(bf.load(tmp_path / "model.h5"), model)
    assert [path.name for path in tmp_path.iterdir()] == ["model.h5"]


def test_damage_is_refused_and_never_misread(machine, tmp_path):
    path, machine = tmp_path / "model.h5", dataclasses.replace(machine, encoding=Encoding())
    bf.save(machine, path)
    whole = path.read_bytes()
    for size in (0, 3, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(bf.InputError, match=r"truncated|not a model"):
            bf.load(path)
    refused = 0
    for place in np.random.default_rng(0).integers(len(whole), size=60):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            assert_same(bf.load(path), machine)
        except bf.InputError:
            refused += 1
    assert refused


def test_other_files_are_named_for_what_they_are(machine, tmp_path):
    path = tmp_path / "model.h5"
    with pytest.raises(bf.InputError, match="No such file"):
        bf.load(path)
    h5py.File(path, "w").close()
    with pytest.raises(bf.InputError, match="not a model"):
        bf.load(path)
    bf.save(machine, path)
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 99
    with pytest.raises(bf.InputError, match=r"version 99.*upgrade"):
        bf.load(path)


def test_a_full_disk_leaves_the_earlier_file_whole(machine, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "")

    path = tmp_path / "model.h5"
    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(bf.InputError, match="No space left"):
        bf.save(machine, path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])
