import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from boltzfield.cli import main
from boltzfield.plots.paper import draw_theory_against_simulation


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("figures")
    assert main(["figures", str(path), "--N", "100", "--samples", "4"]) == 0
    return path


def test_each_picture_comes_with_its_data(folder):
    pictures = sorted(folder.glob("*.png"))
    assert len(pictures) == 5
    for picture in pictures:
        assert imread(picture)[..., :3].std() > 0.05
        assert picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert len(pd.read_csv(picture.with_suffix(".csv"))) > 100


def test_the_data_holds_known_values(folder):
    capacity = pd.read_csv(folder / "fig2_critical_load.csv").query("C == 0 and along == 'n'")
    np.testing.assert_allclose(capacity.critical_load.iloc[[0, -1]], [0.13790557, 0.34462847])
    cold = pd.read_csv(folder / "fig3_maps_at_zero_T.csv").set_index(["load", "n", "C"])
    assert cold.m[0.5, 1, 1] == pytest.approx(0.8519904495)
    warm = pd.read_csv(folder / "fig4_maps_at_positive_T.csv").set_index(["T", "load", "n", "C"])
    assert warm.m[1, 0.2, 1, 1] == pytest.approx(0.9007272575)
    lines = pd.read_csv(folder / "phase_diagram.csv").query("case == 'free' and T == 0")
    np.testing.assert_allclose(lines.load, [2 * 0.1379055665, 2 * 0.0518543309])


def test_the_panel_puts_simulated_points_on_the_curves(folder):
    table, ax = pd.read_csv(folder / "fig5_theory_and_simulation.csv"), Figure().subplots()
    draw_theory_against_simulation(ax, table)
    drawn = np.vstack([bars.lines[0].get_xydata() for bars in ax.containers])
    points = table[table.source == "simulation"]
    np.testing.assert_array_equal(np.sort(drawn[:, 1]), np.sort(points.m))
    pairs = points.merge(table[table.source == "theory"], on=["load", "T"], suffixes=("", "_rs"))
    assert len(pairs) == 25
    assert np.abs(pairs.m - pairs.m_rs).mean() < 2 * pairs.m_error.mean()
