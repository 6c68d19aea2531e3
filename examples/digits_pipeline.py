"""For ML engineers: learnt features in a scikit-learn pipeline, in the place of `BernoulliRBM`.

python examples/digits_pipeline.py [UPDATES]
"""

import sys

from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from boltzfield.estimators import RBMTransformer

images, labels = load_digits(return_X_y=True)
x, x_test, y, y_test = train_test_split(images / 16, labels, random_state=0)
features = RBMTransformer(100, updates=int(sys.argv[1]) if sys.argv[1:] else None, random_state=0)
pipeline = make_pipeline(features, StandardScaler(), LogisticRegression(max_iter=2000)).fit(x, y)
print(f"Accuracy on held-out digits: {pipeline.score(x_test, y_test):.1%}")
