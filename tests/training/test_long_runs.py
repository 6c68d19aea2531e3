"""Trainings that are interrupted, or whose data does not fit in memory."""

import contextlib
import errno
import os
import signal
import subprocess
import sys
import time

import h5py
import jax
import numpy as np
import pytest
from scipy import sparse

import boltzfield as bf
from boltzfield import stream
from boltzfield.cli import main
from boltzfield.training import feed, loop

rng = np.random.default_rng(0)
# Sorted by cluster, which a window of consecutive rows would never get past.
CLUSTERS = np.repeat([0, 1, 2], 400)
X = ((np.arange(12) % 3 == CLUSTERS[:, None]) ^ (rng.random((1200, 12)) < 0.05)).astype(np.uint8)
GAPS = np.where(rng.random(X.shape) < 0.1, np.nan, X)
OPTIONS = {"hidden": 4, "updates": 600, "seed": 0}


def assert_identical(found, expected):
    arrays = (jax.tree.leaves((m, m.ladder, dict(m.history))) for m in (found, expected))
    for a, b in zip(*arrays, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)


@pytest.fixture
def small_memory(monkeypatch):
    monkeypatch.setattr(stream, "MOST_LOADED_CELLS", 100)
    monkeypatch.setattr(stream, "_PIECE_CELLS", 12 * 500)
    monkeypatch.setattr(feed, "_BLOCK_CELLS", 12 * 10)
    monkeypatch.setattr(feed, "WINDOW_BYTES", 12 * 300)


def interrupt_every(calls, monkeypatch):
    """Ctrl-C just after a stretch has been computed, and before anything has taken note of it."""
    run_updates, count = loop.run_updates, 0

    def interrupted(*arguments):
        nonlocal count
        result, count = run_updates(*arguments), count + 1
        if count % calls == 0:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(loop, "run_updates", interrupted)


@pytest.mark.parametrize("streamed", [False, True])
def test_resuming_again_and_again_gives_the_identical_model(
    streamed, tmp_path, monkeypatch, small_memory
):
    x, path = sparse.csr_array(GAPS) if streamed else GAPS, tmp_path / "checkpoint"
    options = OPTIONS | {"settings": bf.Settings(exact=False), "learning_rate": 0.1}
    expected, stops = bf.train(x, **options).model, 0
    interrupt_every(3, monkeypatch)
    while True:
        try:
            found = bf.train(x, checkpoint=path, resume=stops > 0, **options).model
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops > 2
    assert_identical(found, expected)


def test_resuming_names_what_changed(tmp_path):
    options = OPTIONS | {"checkpoint": tmp_path / "checkpoint", "seed": None}
    first = bf.train(X, **options).model
    assert_identical(bf.train(X, resume=True, **options).model, first)
    for change, message in [
        ({"resume": False}, "earlier run"),
        ({"x": X[::-1]}, "the data changed"),
        ({"x": X[1:]}, r"number of rows changed \(1200 then, 1199 now"),
        ({"hidden": 5}, "hidden layer changed"),
        ({"sweeps": 7}, "sweeps changed"),
        ({"seed": 1}, "seed changed"),
        ({"settings": bf.Settings(l2=0.1)}, "l2 changed"),
    ]:
        with pytest.raises(bf.InputError, match=message):
            bf.train(**{"x": X, "resume": True} | options | change)
    options["checkpoint"].write_bytes(options["checkpoint"].read_bytes()[:-30])
    with pytest.raises(bf.InputError, match="damaged"):
        bf.train(X, resume=True, **options)


def test_a_full_disk_costs_neither_the_last_checkpoint_nor_the_training(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "")

    options = OPTIONS | {"checkpoint": tmp_path / "checkpoint", "checkpoint_every": 0}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        interrupt_every(3, patch)
        bf.train(X, **options)
    before = options["checkpoint"].read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(UserWarning, match="No space left"):
        found = bf.train(X, resume=True, **options).model
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
    assert_identical(found, bf.train(X, **OPTIONS).model)


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_the_command_survives_signals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    words = "train x.npy --hidden 4 --updates 12000 --method pcd --seed 0 --out".split()
    assert main([*words, "whole.h5"]) == 0
    model, checkpoint = tmp_path / "model.h5", tmp_path / "model.h5.checkpoint"
    model.write_text("an earlier model")
    words += ["model.h5", "--resume"]

    def stamp():
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    # Saving after every stretch, the process spends much of its time writing when it is hit.
    for number, status in [(signal.SIGKILL, -9), (signal.SIGTERM, 143)]:
        command = [sys.executable, "-m", "boltzfield", *words, "--checkpoint-every", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            for _ in range(3):
                before = stamp()
                while stamp() == before and process.poll() is None:
                    time.sleep(0.002)
            process.send_signal(number)
            assert process.wait() == status
            assert (b"add --resume" in process.stderr.read()) == (number == signal.SIGTERM)
        assert model.read_text() == "an earlier model"
    assert main(words) == 0
    assert_identical(bf.load(model), bf.load("whole.h5"))
    assert not checkpoint.exists()


def test_streams_train_and_score_as_arrays_do(tmp_path, small_memory):
    np.save(tmp_path / "x.npy", 255 * X)
    plain = bf.train(X, **OPTIONS).model
    scores = bf.log_likelihood(plain, X)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        grey = np.load(tmp_path / "x.npy", mmap_mode="r")
        for x in (sparse.csc_matrix(X), file.create_dataset("x", data=X), grey):
            model = bf.train(x, binarize=x is grey, **OPTIONS).model
            assert bf.log_likelihood(model, x).value == pytest.approx(scores.value, abs=0.1)
        np.testing.assert_allclose(bf.log_likelihood(plain, file["x"]).per_row, scores.per_row)
        np.testing.assert_allclose(
            plain.hidden_mean(sparse.csr_array(X)), plain.hidden_mean(X), 1e-5
        )
        file["x"][1100, 2] = 7
        with pytest.raises(bf.InputError, match="7 in row 1101, column 3"):
            bf.train(file["x"], visible_type="binary")
    machine = bf.train(sparse.csr_array(X), CLUSTERS, method="pcd", **OPTIONS).model
    assert (bf.predict(machine, sparse.csr_array(X)).values == CLUSTERS).mean() > 0.99


def test_resuming_works_in_both_stages(tmp_path, monkeypatch):
    options = OPTIONS | {"updates": 2000, "settings": bf.Settings(exact=False, chains=100)}
    expected, stops, path = bf.train(X, **options).model, 0, tmp_path / "checkpoint"
    assert expected.history["update"][0] > 1500
    interrupt_every(7, monkeypatch)
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            found = bf.train(X, checkpoint=path, resume=stops > 0, **options).model
            break
        stops += 1
    assert stops > 2
    assert_identical(found, expected)
