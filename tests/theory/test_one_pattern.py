"""The theory away from the tables, against quadrature, a plain iteration and closed forms."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest

from boltzfield import InputError, theory
from boltzfield.theory.curves import field_averages


@pytest.mark.parametrize(
    ("M", "s", "T"),
    [(0.3, 0.9, 0.01), (1.1, 0.4, 0.399), (1.1, 0.4, 0.4), (-0.2, 0.1, 2.0), (0.0, 1e-3, 1.0)],
)
def test_averages_match_adaptive_quadrature(M, s, T):
    def mean(function):
        cuts = sorted({-12, 12, *np.clip((np.array([-20, -2, 0, 2, 20]) * T - M) / s, -12, 12)})
        return float(mpmath.quad(lambda x: mpmath.npdf(x) * function((M + s * x) / T), cuts))

    tanh, sech = mpmath.tanh, mpmath.sech
    with mpmath.workdps(20):
        expected = [
            mean(tanh),
            mean(lambda w: tanh(w) ** 2),
            mean(lambda w: sech(w) ** 2) / T,
            mean(lambda w: -tanh(w) * sech(w) ** 2) * s / T**2,
            mean(lambda w: sech(w) ** 2 * (3 * tanh(w) ** 2 - 1)) * s**2 / T**3,
            mean(lambda w: sech(w) ** 4) / T,
            mean(lambda w: mpmath.log(2 * mpmath.cosh(w)) - w * tanh(w)),
        ]
    found = np.ravel(field_averages(np.array([M]), s, T))
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-18)


def attractors(T, load, n, C):
    """The values of m at which a plain iteration ends, from starts all over the plane."""
    x = np.linspace(-9, 9, 1801)
    weights = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
    m, s = np.array([(1, 0), (-1, 0), (0.5, 0.5), (0, 2)], float).T
    for _ in range(5000):
        t = np.tanh((m + n + s * x[:, None]) / T)
        q, before = weights @ t**2, np.array([m, s])
        m, s = weights @ t, s * (1 - q) / T + np.sqrt(load * (q + C))
        if np.abs(before - [m, s]).max() < 1e-13:
            ends = np.sort(m)
            return ends[np.append(True, np.diff(ends) > 1e-8)]
    raise AssertionError("the iteration did not converge")


def test_random_points_have_the_branches_that_iteration_finds():
    rng, counts = np.random.default_rng(0), set()
    for T, load, n, C in rng.uniform([0.1, 0.001, -0.15, 0], [0.6, 0.12, 0.15, 1], (40, 4)):
        found = sorted(state.m for state in theory.branches(T, load, n, C))
        np.testing.assert_allclose(found, attractors(T, load, n, C), atol=1e-9)
        counts.add(len(found))
    assert counts == {1, 2, 3}


@pytest.mark.parametrize(("T", "n", "C"), [(0, 0, 0), (0.37, 0.07, 0.6), (0.95, 1e-4, 0)])
def test_branches_end_exactly_at_their_spinodals(T, n, C):
    for branch in ("retrieval", "reversed", "weak") if n else ("retrieval",):
        load = theory.spinodal(T, n, C, branch=branch).load * np.array([1 - 1e-10, 1 + 1e-10])
        exists = theory.solve(T, load, n, C, branch=branch).branch == branch
        assert list(exists) == [branch != "weak", branch == "weak"]


def test_the_narrowest_folds_are_found():
    """At T = 0 the spinodals are known in closed form, by the parameter y."""
    for y in (1.3, 1.01, 1.0001):
        bell = 2 / mpmath.sqrt(mpmath.pi) * mpmath.exp(-(y**2))
        n = (y + 2 * y**3) * bell - mpmath.erf(y)
        load = ((mpmath.erf(y) + n) / y - bell) ** 2 / 2
        assert theory.critical_load(0, float(n), 0.5) == pytest.approx(float(load) / 1.5, rel=1e-12)
    assert np.isnan(theory.critical_load([0, 0, 1, 2], [0.40262171, -1, 0, 0.1])).all()


@pytest.mark.parametrize("C", [0, 1, 1000])
def test_heating_lowers_the_end_point_to_zero(C):
    """The search for folds relies on this, and skips large n and T ≥ 1."""
    n = theory.end_point([0, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.999], C).n
    assert (np.diff(n) < 0).all()
    assert n[-1] < 1e-4


def test_spinodals_merge_at_the_end_point_of_a_warm_machine():
    end = theory.end_point(T=0.4, C=1, kappa=2)
    short, beyond = theory.critical_load(0.4, end.n + np.array([-1e-8, 1e-8]), 1, kappa=2)
    assert short == pytest.approx(end.load, rel=1e-6)
    assert np.isnan(beyond)


@pytest.mark.parametrize(
    "machine", [{"n": 0.4, "C": 1, "kappa": 0.5}, {"mode": "free", "kappa": 2}]
)
def test_energy_is_the_derivative_of_the_pressure_in_physical_units(machine):
    beta, step = 1.6, 1e-5
    state = theory.solve(1 / (beta + step * np.array([-1, 0, 1])), 0.2, **machine)
    assert state.energy[1] == pytest.approx((state.pressure[0] - state.pressure[2]) / (2 * step))
    assert state.free_energy[1] == pytest.approx(-state.pressure[1] / beta)
    assert state.entropy[1] == pytest.approx(state.pressure[1] + beta * state.energy[1])


def test_free_mode_is_one_network_of_all_the_spins():
    capacity = theory.critical_load()
    assert theory.critical_load(mode="free", kappa=3) == pytest.approx(4 * capacity)
    assert theory.critical_load(kappa=0) == capacity
    T_g = theory.glass_temperature(0.3, mode="free", kappa=3)
    assert T_g == pytest.approx(4 * (1 + np.sqrt(0.3 / 4)))
    around = theory.solve(T_g + np.array([-1e-7, 1e-7]), 0.3, mode="free", kappa=3)
    assert list(around.branch) == ["glass", "para"]


def test_the_false_root_with_chi_above_1_is_not_returned():
    assert theory.solve(0.3, 0.05, branch="glass").p == pytest.approx(18.57, abs=0.005)


def test_the_curie_point_has_no_p():
    state = theory.solve(1, 0)
    assert (state.branch, state.m, state.free_energy) == ("para", 0, pytest.approx(-np.log(2)))
    assert np.isnan(state.p)


def test_rounding_about_the_curie_point_is_harmless():
    T = 1 + np.arange(-100, 101)[:, None, None] * 2.0**-53
    for branch in ("reached", "equilibrium"):
        state = theory.solve(T, [[0], [1e-20], [0.1]], C=[0, 1], branch=branch)
        assert np.abs(state.m).max() < 3e-7
        assert np.isfinite(state.free_energy).all()


def test_extreme_parameters_still_solve_the_equations():
    rng = np.random.default_rng(1)
    T, load, n, C = 10 ** rng.uniform(-12, 4, (4, 3000)) * (rng.random((4, 3000)) < 0.8)
    state = theory.solve(T, load, n, C, branch="equilibrium")
    at = field_averages(state.m + n, np.sqrt(load * state.p), T)
    np.testing.assert_allclose([at.m, at.q], [state.m, state.q], atol=1e-12)
    assert np.isfinite(state.free_energy).all()


def test_the_stability_line_is_absent_without_load_and_tiny_at_small_load():
    line = theory.almeida_thouless([0, 0.01, 0.2])
    assert np.isnan(line.T[0])
    # For T → 0 and m → 1, E sech⁴ = (4T/3) × the density of the field at 0.
    density = np.exp(-1 / 0.02) / np.sqrt(0.02 * np.pi)
    assert line.T[1] == pytest.approx(0.01 * 4 / 3 * density, rel=1e-9, abs=0)
    assert line.T[2] == pytest.approx(theory.glass_temperature(0.2))


def test_parameters_broadcast():
    state = theory.solve([[0.2], [0.7]], [0.05, 0.1, 0.3], 0.2, 1)
    assert state.m.shape == state.branch.shape == (2, 3)
    assert state.m[1, 2] == theory.solve(0.7, 0.3, 0.2, 1).m
    assert theory.solve([], 0.1).m.shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"T": -0.1}, "T must be at least 0"),
        ({"load": [0.1, -1]}, "load must be at least 0"),
        ({"C": -1}, "C must be at least 0"),
        ({"n": np.nan}, "n must be finite"),
        ({"mode": "free", "n": 0.5}, "clamped input"),
        ({"T": [1, 2], "load": [1, 2, 3]}, "broadcast"),
        ({"T": np.ones((10**6, 1)), "load": np.ones(10**6)}, "GB"),
        ({"branch": "best"}, "branch must be one of"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(InputError, match=message):
        theory.solve(**{"T": 0.5, "load": 0.1, **change})


def test_physics_imports_no_jax():
    script = (
        "import sys, boltzfield as bf, boltzfield.plots.figures;"
        "bf.theory.solve(0.5, 0.1); bf.Hopfield; bf.assess; bf.simulate;"
        "sys.exit('jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
