"""The one statistical test that every sampler faces."""

import numpy as np
from scipy import stats

# A right sampler fails one test in a million, so no seed needs to be lucky.
SIGNIFICANCE = 1e-6
FEWEST_EXPECTED = 20


def assert_follows(cells, probabilities):
    """Chi-square test of independent draws, given as indices into their exact probabilities."""
    cells, probabilities = np.ravel(cells).astype(int), np.ravel(probabilities)
    np.testing.assert_allclose(probabilities.sum(), 1, atol=1e-6)
    observed = np.bincount(cells, minlength=len(probabilities))
    assert len(observed) == len(probabilities), "a draw fell outside the cells"
    assert not observed[probabilities == 0].any(), "a draw fell in an impossible cell"

    # Rare cells are pooled, rarest first, until the chi-square law holds for them.
    order = np.argsort(probabilities)
    expected = probabilities[order] / probabilities.sum() * len(cells)
    pools = np.unique(np.cumsum(expected) // (2 * FEWEST_EXPECTED), return_inverse=True)[1]
    if expected[pools == 0].sum() < FEWEST_EXPECTED:
        pools = np.maximum(pools - 1, 0)
    expected, observed = np.bincount(pools, expected), np.bincount(pools, observed[order])
    assert len(expected) > 1, "too few draws, or too sharp a law, for the test to tell anything"
    p_value = stats.chisquare(observed, expected).pvalue
    assert p_value > SIGNIFICANCE, f"the draws do not follow the law: p = {p_value:.1e}"
