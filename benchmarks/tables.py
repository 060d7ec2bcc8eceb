"""Bundled and seeded tables for the speed benchmarks, standardised."""

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale


def breast_cancer():
    """Return 455 training rows, 114 further rows, and the labels of each."""
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return train_test_split(scale(X), y, test_size=0.2, stratify=y, random_state=0)


def digits():
    """Threes against eights: 357 rows and 54 varying pixels."""
    X, y = datasets.load_digits(return_X_y=True)
    X, y = X[np.isin(y, (3, 8))], y[np.isin(y, (3, 8))] // 8
    return scale(X[:, X.std(axis=0) > 0]), y


def synthetic(rows, columns, seed=1):
    X, y = datasets.make_classification(rows, columns, n_informative=6, random_state=seed)
    return scale(X), y


def diabetes():
    X, y = datasets.load_diabetes(return_X_y=True)
    return scale(X), scale(y)


def benign_as_inliers():
    X, _, y, _ = breast_cancer()
    return X, 2 * y - 1
