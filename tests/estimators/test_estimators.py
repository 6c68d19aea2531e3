import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from boltzfield.estimators import RBMClassifier, RBMImputer, RBMTransformer

rng = np.random.default_rng(0)
LABELS = rng.integers(3, size=300)
GREYS = abs((np.arange(12) % 3 == LABELS[:, None]) - 0.3 * rng.random((300, 12)))
QUICK = {"n_components": 4, "method": "pcd", "updates": 300, "random_state": 0}


@pytest.mark.parametrize("kind", [RBMTransformer, RBMClassifier, RBMImputer])
def test_check_estimator(kind):
    check_estimator(kind(**QUICK), on_skip=None)


def test_in_the_place_of_bernoulli_rbm():
    rbm = RBMTransformer(n_components=4, n_iter=10, method="pcd", verbose=True, random_state=0)
    pipeline = make_pipeline(rbm, LogisticRegression()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"rbmtransformer__learning_rate": [1e-9, 0.06]}, cv=2)
    best = search.fit(GREYS, LABELS).best_estimator_[0]
    assert search.best_score_ > 0.99
    features = best.transform(GREYS)
    assert list(features) == [f"rbmtransformer{unit}" for unit in range(4)]
    logits = GREYS @ best.components_.T + best.intercept_hidden_
    np.testing.assert_allclose(features, 1 / (1 + np.exp(-logits)), atol=1e-5)


def test_partial_fit_learns_batch_by_batch():
    rbm = RBMTransformer(4, learning_rate=0.5, random_state=0).partial_fit(GREYS[:100])
    first = rbm.score_samples(GREYS).mean()
    for batch in np.split(GREYS, 3) * 30:
        rbm.partial_fit(batch)
    assert rbm.score_samples(GREYS).mean() > first / 2
    assert (rbm.gibbs(GREYS.round()) == GREYS.round()).mean() > 0.6


def test_tables_with_words_and_gaps():
    words = np.array(["ant", "bee", "cat"])[LABELS]
    whole = pd.DataFrame({"a": words, "b": np.char.upper(words), "c": words})
    gaps = whole.mask(np.arange(300)[:, None] % 7 == np.arange(3))
    imputer = RBMImputer(**QUICK).set_output(transform="pandas")
    pd.testing.assert_frame_equal(imputer.fit_transform(gaps), whole)
    assert RBMClassifier(**QUICK).fit(gaps, words).score(gaps, words) == 1
