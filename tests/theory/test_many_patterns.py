import numpy as np
import pytest

from boltzfield import InputError, theory


def test_a_stronger_second_pattern_takes_over():
    state = theory.solve_correlated(0.5, 0.1, [0.3, 0.6])
    found = [*state.m, state.q, state.pressure]
    expected = [0.0125925588, 0.9850025602, 0.9716015021, 2.7570719872]
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_either_of_two_close_patterns_can_be_retrieved():
    first, second = theory.correlated_branches(0.5, 0.05, [0.6, 0.5])
    np.testing.assert_allclose([first.m[0], *second.m], [0.9777, 0.0745, 0.9247], atol=5e-5)


@pytest.mark.parametrize(
    ("T", "load", "n", "C", "kappa"),
    [
        (0, 0.1, 0.1, 0, 1),
        (0.3, 0.03, 0.05, 1, 1),
        (0.2, 0.16341, 0.1, 0, 1),
        (0.2, 0.16342, 0.1, 0, 1),
        (0.5, 0, 0.1, 1, 1),
        (1.2, 0.4, 0.8, 1, 2),
        (1.5, 0.1, 0, 0, 1),
    ],
)
def test_one_marked_pattern_is_the_plain_theory(T, load, n, C, kappa):
    found = theory.correlated_branches(T, load, [n], C, kappa=kappa)
    for state in found:
        (twin,) = (
            plain
            for plain in theory.branches(T, load, n, C, kappa=kappa)
            if abs(plain.m - state.m[0]) < 1e-9
        )
        for name in ("q", "p", "free_energy", "entropy", "replicon"):
            assert getattr(state, name) == pytest.approx(getattr(twin, name), abs=1e-9)
    reached = theory.solve_correlated(T, load, [n], C, kappa=kappa)
    assert reached.m[0] == pytest.approx(theory.solve(T, load, n, C, kappa=kappa).m, abs=1e-9)


def test_the_mixture_of_three_is_stable_only_below_its_known_temperature():
    """It loses stability at T = 0.46 (Amit, Gutfreund and Sompolinsky, 1985)."""
    cold, warm = (theory.solve_correlated(T, 0, [0] * 3, start=[0.5] * 3).m for T in (0.45, 0.47))
    assert np.ptp(cold) < 1e-9 < cold[0]
    assert np.count_nonzero(np.abs(warm) > 1e-9) == 1


@pytest.mark.parametrize("overlaps", [[], [0.1] * 40, [[0.1]], [np.nan]])
def test_refusals(overlaps):
    with pytest.raises(InputError, match="overlaps"):
        theory.solve_correlated(0.5, 0.1, overlaps)
