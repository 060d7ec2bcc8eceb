"""Two-class problems for the quality benchmark. Each gives X, y, then blind X, y for a seed."""

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

BLIND_ROWS = 3000


def _split(X, y, rows, rng):
    X = X[:, rng.permutation(X.shape[1])]
    seed = int(rng.integers(2**31))
    X, X_blind, y, y_blind = train_test_split(X, y, train_size=rows, stratify=y, random_state=seed)
    return X, y.astype(int), X_blind, y_blind.astype(int)


def _normal(rng, rows, columns):
    return rng.normal(size=(rows + BLIND_ROWS, columns))


def linear(rng):
    """200 x 50; five columns of falling weight, and a little label noise."""
    X = _normal(rng, 200, 50)
    signal = X[:, :5] @ [1.0, -0.9, 0.8, -0.7, 0.6]
    return _split(X, signal + rng.normal(0, 0.6, len(X)) > 0, 200, rng)


def interacting(rng):
    """250 x 30; a product, a square and one linear term."""
    X = _normal(rng, 250, 30)
    signal = 1.5 * X[:, 0] * X[:, 1] + X[:, 2] ** 2 - 1 + X[:, 3]
    return _split(X, signal + rng.normal(0, 0.4, len(X)) > 0, 250, rng)


def correlated(rng):
    """150 x 60 in twelve blocks with correlation 0.8; three blocks' factors set the class."""
    factors = _normal(rng, 150, 12)
    X = np.repeat(factors, 5, axis=1) * 0.8**0.5 + _normal(rng, 150, 60) * 0.2**0.5
    return _split(X, factors[:, :3] @ [1.0, -1.0, 0.8] > 0, 150, rng)


def wide(rng):
    """80 x 500; eight columns differ by 1.2 deviations between the classes."""
    X = _normal(rng, 80, 500)
    y = rng.random(len(X)) < 0.5
    X[y, :8] += 1.2
    return _split(X, y, 80, rng)


def imbalanced(rng):
    """400 x 40 with a tenth positive; three linear terms and a square."""
    X = _normal(rng, 400, 40)
    signal = X[:, :3].sum(axis=1) + 0.7 * X[:, 3] ** 2 + rng.normal(0, 0.5, len(X))
    return _split(X, signal > np.quantile(signal, 0.9), 400, rng)


def clustered(rng):
    """200 x 50; two clusters a class, in five informative and three redundant columns."""
    X, y = datasets.make_classification(
        200 + BLIND_ROWS, 50, n_informative=5, n_redundant=3, random_state=int(rng.integers(2**31))
    )
    return _split(X, y, 200, rng)


def breast_cancer(rng):
    """200 rows of the Wisconsin table, with 30 columns of noise added to its 30."""
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return _split(np.hstack([X, rng.normal(size=X.shape)]), y, 200, rng)


def digits(rng):
    """200 handwritten digits of 64 pixels; odd against even."""
    X, y = datasets.load_digits(return_X_y=True)
    return _split(X, y % 2, 200, rng)


def diabetes(rng):
    """200 patients, 10 measurements and 20 columns of noise; progression above the median."""
    X, y = datasets.load_diabetes(return_X_y=True)
    return _split(np.hstack([X, rng.normal(size=(len(X), 20))]), y > np.median(y), 200, rng)


PROBLEMS = (
    linear,
    interacting,
    correlated,
    wide,
    imbalanced,
    clustered,
    breast_cancer,
    digits,
    diabetes,
)
