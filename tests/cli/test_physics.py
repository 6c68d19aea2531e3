import json

import pandas as pd
import pytest

import boltzfield as bf
from boltzfield.cli import main


def output(capsys, command):
    assert main(command.split()) == 0
    return capsys.readouterr().out


def test_theory_prints_every_branch(capsys):
    lines = output(capsys, "theory --T 0 --load 0.1 --n 0.1").splitlines()
    assert [line.split()[:2] for line in lines[1:4]] == [
        ["retrieval", "0.999449"],
        ["weak", "0.274711"],
        ["reversed", "-0.990219"],
    ]
    assert lines[4] == "critical load: 0.175862"


def test_theory_prints_strict_json(capsys):
    text = output(capsys, "theory --T 0 --load 0.2 --mode free --json")
    retrieval, glass = json.loads(text, parse_constant=pytest.fail)
    assert retrieval["m"] == pytest.approx(0.9979992663472992, rel=1e-12)
    assert (glass["equilibrium"], glass["replicon"], glass["rs_unstable"]) == (True, None, True)


def test_theory_of_correlated_patterns(capsys):
    command = "theory --T 0.5 --load 0.1 --overlaps 0.3,0.6"
    assert "0.012593,0.985003" in output(capsys, command)
    assert json.loads(output(capsys, f"{command} --json"))[0]["m"][1] == pytest.approx(0.98500256)


def test_simulate_writes_a_tidy_table(capsys, tmp_path):
    command = "simulate --N 200 --P 10,20 --T 0.5:1.5:3 --samples 3 --sweeps 20 --seed 5"
    assert len(output(capsys, f"{command} --out {tmp_path / 'grid.csv'}").splitlines()) == 7
    table = pd.read_csv(tmp_path / "grid.csv").set_index(["P", "T"])
    expected = bf.simulate(200, 20, T=1.0, samples=3, sweeps=20, seed=5)
    assert table.m[20, 1.0] == pytest.approx(expected.m.value, rel=1e-12)
    assert json.loads(output(capsys, f"{command} --json"))[4]["m"] == expected.m.value


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("theory --T -1 --load 0.1", "T must be at least 0"),
        ("theory --T 1 --load -0.1", "load must be at least 0"),
        ("theory --T 1 --load 0.1 --C -1", "C must be at least 0"),
        ("theory --T 1 --load 0.1 --n 0.2 --overlaps 0.1,0.2", "replaces --n"),
        ("simulate --N 1e8 --P 1e7 --T 1", "GB"),
        ("simulate --N 10.5 --P 2 --T 1", "whole numbers"),
        ("simulate --N 10 --P 2 --T 0:1", "FIRST:LAST:COUNT"),
        ("simulate --N 10 --P 2 --T 1 --out .", "cannot write"),
        ("figures unused --samples 1", "samples must be at least 2"),
    ],
)
def test_bad_input_ends_in_one_line(capsys, command, message):
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
