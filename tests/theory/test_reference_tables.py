"""The theory against tables made by 30-digit quadrature."""

import csv
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from boltzfield import theory

QUANTITIES = ["m", "q", "p", "chi", "pressure", "free_energy", "energy", "entropy", "replicon"]


def read(name):
    with (Path(__file__).parent / name).open() as file:
        return list(csv.DictReader(file))


def parameters(row):
    return tuple(float(row[name]) for name in ("T", "lambda", "n", "C"))


def close(value):
    return pytest.approx(float(value), rel=1e-9, abs=1e-12)


POINTS = {point: list(rows) for point, rows in groupby(read("rs_points.csv"), parameters)}


@pytest.mark.parametrize("point", POINTS, ids=str)
def test_every_branch(point):
    found, rows = theory.branches(*point), POINTS[point]
    assert [state.branch for state in found] == [row["branch"] for row in rows]
    for state, row in zip(found, rows, strict=True):
        for name in QUANTITIES:
            assert getattr(state, name) == close(row[name] or "inf"), name
        assert state.rs_unstable == (float(row["replicon"]) < 0)


@pytest.mark.parametrize(
    ("branch", "chooses"),
    [
        ("reached", lambda row: True),
        ("equilibrium", lambda row: row["is_global"] == "1"),
        *[
            (name, lambda row, name=name: row["branch"] == name)
            for name in ("retrieval", "weak", "single", "reversed", "glass", "para")
        ],
    ],
)
def test_one_branch_over_arrays(branch, chooses):
    absent = {"branch": "", "m": "nan", "free_energy": "nan"}
    rows = [next(filter(chooses, rows), absent) for rows in POINTS.values()]
    found = theory.solve(*np.transpose(list(POINTS)), branch=branch)
    assert list(found.branch) == [row["branch"] for row in rows]
    for name in ("m", "free_energy"):
        expected = [float(row[name]) for row in rows]
        np.testing.assert_allclose(getattr(found, name), expected, rtol=1e-9, equal_nan=True)


@pytest.mark.parametrize("row", read("critical.csv"), ids=lambda r: f"{r['kind']}{parameters(r)}")
def test_critical_point(row):
    T, load, n, C = parameters(row)
    if row["kind"] == "glass_temperature":
        assert theory.glass_temperature(load) == close(T)
        return
    found = {
        "retrieval_spinodal": lambda: theory.spinodal(T, n, C),
        "weak_spinodal": lambda: theory.spinodal(T, n, C, branch="weak"),
        "reversed_spinodal": lambda: theory.spinodal(T, n, C, branch="reversed"),
        "first_order": lambda: theory.first_order(T, n, C),
        "end_point": lambda: theory.end_point(T, C),
        "reentrance_maximum": lambda: theory.capacity_peak(n, C),
        "at_line": lambda: theory.almeida_thouless(load, n, C),
    }[row["kind"]]()
    assert (found.T, found.load, found.n, found.m) == tuple(map(close, (T, load, n, row["m"])))
