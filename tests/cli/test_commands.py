import gzip
import io
import json
import os
import struct
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import boltzfield as bf
from boltzfield.cli import main
from boltzfield.data.encoding import Encoding

QUICK = "--hidden 4 --updates 500 --l2 0 --seed 0"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Grey 3 x 4 images whose label is their bright line, as IDX and CSV, with a model of each."""
    folder, rng = tmp_path_factory.mktemp("commands"), np.random.default_rng(0)
    labels = rng.integers(3, size=200, dtype=np.uint8)
    images = (150 * np.eye(3)[labels, :, None] + rng.integers(100, size=(200, 3, 4))).astype("u1")
    header = struct.pack(">4I", 0x803, *images.shape)
    (folder / "images.gz").write_bytes(gzip.compress(header + images.tobytes()))
    (folder / "labels").write_bytes(struct.pack(">2I", 0x801, 200) + labels.tobytes())
    np.save(folder / "labels.npy", labels)
    table = pd.DataFrame(images.reshape(200, 12) // 128, columns=list("abcdefghijkl"))
    table.insert(3, "line", np.array(["top", "=mid", "low"])[labels])
    table.to_csv(folder / "table.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run(f"train images.gz --labels labels --binarize {QUICK} --out images.h5")
        run(f"train table.csv --target line {QUICK} --out table.h5")
        yield folder


def run(command):
    assert main(command.split()) == 0


def test_predict(folder):
    run("predict images.h5 images.gz --out predicted.csv")
    table = pd.read_csv("predicted.csv")
    assert list(table) == ["prediction", "probability_0", "probability_1", "probability_2"]
    np.testing.assert_array_equal(table["prediction"], np.load("labels.npy"))
    np.testing.assert_allclose(table.iloc[:, 1:].sum(axis=1), 1)


def test_predict_finds_columns_by_name_and_writes_labels_as_text(folder):
    table = pd.read_csv("table.csv")
    table.iloc[:, ::-1].to_csv("reversed.csv", index=False, sep=";")
    run("predict table.h5 reversed.csv --out named.csv")
    expected = table["line"].replace("=mid", "'=mid")
    assert pd.read_csv("named.csv")["prediction"].tolist() == expected.tolist()


def test_impute_keeps_the_files_columns(folder):
    table = pd.read_csv("table.csv").query("line != '=mid'").assign(note="kept")
    gaps = table.copy()
    gaps.loc[::2, "a"] = gaps.loc[1::2, "line"] = np.nan
    gaps.to_csv("gaps.csv", index=False)
    run("impute table.h5 gaps.csv --out filled.csv")
    assert pd.read_csv("filled.csv").to_dict("list") == table.to_dict("list")


def test_sample_with_a_clamp(folder):
    (folder / "clamp.csv").write_text("NA," * 12 + "2\n")
    run("sample images.h5 -n 50 --clamp clamp.csv --seed 0 --out drawn.npy")
    drawn = np.load("drawn.npy")
    assert (drawn[:, 12] == 2).all()
    assert drawn[:, 8:12].mean() > 0.5 > drawn[:, :8].mean()
    run("sample table.h5 -n 50 --sweeps 10 --seed 0 --out drawn.csv")
    assert set(pd.read_csv("drawn.csv")["line"]) == {"top", "'=mid", "low"}


def test_score(folder, capsys):
    def score(options):
        run(f"score images.h5 images.gz --labels labels --json {options}")
        return json.loads(capsys.readouterr().out)

    exact, annealed = score("--out rows.npy"), score("--method ais")
    assert annealed == score("--method ais")
    assert (exact["method"], exact["error"], exact["reliable"]) == ("exact", 0, True)
    # Three equally likely lines leave ln 3 of uncertainty.
    assert -np.log(3) - 0.5 < exact["log_likelihood"] < -np.log(3) + 0.02
    assert np.load("rows.npy").mean() == pytest.approx(exact["log_likelihood"])
    assert abs(annealed["log_likelihood"] - exact["log_likelihood"]) < 5 * annealed["error"]
    assert score("--conditional")["log_likelihood"] > -0.01
    assert score("--method pseudo")["log_pseudolikelihood"] > exact["log_likelihood"]


def test_pictures(folder):
    run("info images.h5 --plots images --data images.gz")
    run("info table.h5 --plots table")
    for picture in ("images/weights", "images/training", "images/samples", "table/weights"):
        assert imread(folder / f"{picture}.png").std() > 0.02


def test_info(folder, capsys):
    run("info images.h5")
    text = capsys.readouterr().out
    assert all(fact in text for fact in ("Binary 3 x 4", "Potts 3", "above 124.5", "0, 1, 2"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.csv --out kept.csv", "No such file"),
        ("train images.gz --out nowhere/model.h5", "cannot write nowhere/model.h5"),
        ("train images.gz --out .", "folder"),
        ("train kept.csv --out kept.csv", "overwrite"),
        ("train kept.csv:x --out kept.csv", "overwrite"),
        ("train images.gz --visible-type spin --out kept.csv", "only -1 or 1"),
        ("train table.csv --type line=real --out kept.csv", "line 2, column line holds"),
        ("train table.csv --type line=word --out kept.csv", "two-valued, categorical"),
        ("train table.csv --drop lime --out kept.csv", "no column 'lime'"),
        ("sample table.h5 -n 1 --out drawn.fasta", "not sequences"),
        ("contacts table.h5 --out kept.csv", "Potts sites"),
        ("predict table.h5 table.csv --device tpu --out kept.csv", "cpu, gpu"),
        ("train table.csv --target lime --out kept.csv", "no column 'lime'"),
        ("train images.gz --hidden many --out kept.csv", "--hidden"),
        ("train images.gz", "--out"),
        ("predict cut.h5 images.gz --out kept.csv", "truncated"),
        ("predict images.gz images.h5 --out kept.csv", "not a model"),
        ("predict images.h5 labels --out kept.csv", "needs (rows, 3, 4)"),
        ("sample images.h5 -n 0 --out kept.csv", "at least 1"),
        ("sample images.h5 -n 1 --out drawn.xls", "format"),
        ("dream", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_harms_no_file(folder, capsys, command, message):
    (folder / "kept.csv").write_text("0,1\n")
    (folder / "cut.h5").write_bytes((folder / "images.h5").read_bytes()[:2000])
    assert main(command.split()) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert (folder / "kept.csv").read_text() == "0,1\n"


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from boltzfield.cli import main; main(['--help']);"
        "sys.exit(bool({'jax', 'numba', 'numpy', 'pandas'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert b"train" in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal():
    program = (
        "from boltzfield import progress as p; p.QUIET_SECONDS = -1\n"
        "with p.progress('Working', 2) as report: report(1)"
    )
    screen, terminal = os.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run([sys.executable, "-c", program], check=True, stderr=terminal, env=environment)
    os.close(terminal)
    assert b"Working" in os.read(screen, 4096)
    os.close(screen)


def test_demo(tmp_path, capsys):
    run(f"demo --out {tmp_path}")
    error = float(capsys.readouterr().out.split("Held-out error: ")[1].split("%")[0])
    assert error < 10
    assert all(imread(tmp_path / name).std() > 0.05 for name in ("digits.png", "theory.png"))
    assert bf.load(tmp_path / "digits.h5").output_encoding.classes == tuple(range(10))


def test_labels_print_on_a_console_that_lacks_their_letters(tmp_path, monkeypatch):
    encoding = Encoding(names=("größe",))
    bf.save(bf.RBM(bf.Spin([0.0]), bf.Spin([0.0]), [[0.0]], encoding=encoding), tmp_path / "m.h5")
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["info", str(tmp_path / "m.h5")]) == 0
    console.seek(0)
    assert r"gr\xf6\xdfe" in console.read()
