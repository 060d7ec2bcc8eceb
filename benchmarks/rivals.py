"""Other ways to choose k columns and predict from them, as their users would apply them."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LinearRegression, LogisticRegression, lars_path
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, l1_min_c


def prepared(X, *others):
    """Fill gaps, log the skewed non-negative columns and standardise, all by the rows ``X``."""
    X = X.loc[:, X.nunique() > 1]
    medians, shift = X.median(), X[X > 0].min() / 2
    skewed = X.columns[(X.min() >= 0) & (X.fillna(medians).skew() > 1)]
    tables = [table[X.columns].fillna(medians).astype(float) for table in (X, *others)]
    for table in tables:
        table[skewed] = np.log(table[skewed].clip(lower=0) + shift[skewed])
    scaler = StandardScaler().fit(tables[0].to_numpy())
    return [scaler.transform(table.to_numpy()) for table in tables]


def _first_reaching(weights, sizes):
    """From a path of weights, take the k largest where k are first non-zero."""
    panels = {}
    for each in weights:
        for size in set(sizes) - set(panels):
            if np.count_nonzero(each) >= size:
                panels[size] = np.argsort(-each)[:size]
        if len(panels) == len(sizes):
            break
    return [panels.get(size, np.argsort(-each)[:size]) for size in sizes]


def lasso(X, y, sizes):
    sides = [y == label for label in np.unique(y)]
    sides = sides[1:] if len(sides) == 2 else sides

    def weights(C):
        model = LogisticRegression(l1_ratio=1, C=C, solver="liblinear", random_state=0)
        return sum(np.abs(model.fit(X, side).coef_[0]) for side in sides)

    least = min(l1_min_c(X, side, loss="log") for side in sides)
    return _first_reaching(map(weights, least * np.geomspace(1.05, 300, 40)), sizes)


def regression_lasso(X, y, sizes):
    return _first_reaching(np.abs(lars_path(X, y - y.mean(), method="lasso")[2].T), sizes)


def best_subset(X, y, sizes):
    import abess

    models = (abess.LogisticRegression(support_size=[size], alpha=[0.01]) for size in sizes)
    return [np.flatnonzero(model.fit(X, y).coef_) for model in models]


def t_test(X, y, sizes):
    order = np.argsort(-np.nan_to_num(f_classif(X, y)[0]))
    return [order[:size] for size in sizes]


def mrmr(X, y, sizes):
    """Add the column with the highest F statistic over its mean correlation with those chosen."""
    relevance, chosen = np.nan_to_num(f_classif(X, y)[0]), []
    overlap = np.zeros(X.shape[1])
    while len(chosen) < min(max(sizes), X.shape[1]):
        merit = relevance / (overlap / len(chosen) if chosen else 1)
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        overlap += np.abs(X[:, chosen[-1]] @ X / len(X)).clip(1e-3)
    return [chosen[:size] for size in sizes]


def forest(X, y, sizes):
    order = np.argsort(-RandomForestClassifier(300, random_state=0).fit(X, y).feature_importances_)
    return [order[:size] for size in sizes]


def _logistic(size):
    return LogisticRegression(max_iter=500)


def _tuned_svm(size):
    grid = {"C": [1, 4, 16], "gamma": [factor / size for factor in (1 / 16, 1 / 4, 1)]}
    return GridSearchCV(SVC(), grid, scoring="roc_auc", cv=3)


# For each kind of target and each peer: what chooses the columns, and what is trained on them.
PEERS = {
    "two classes": {
        "lasso": (lasso, _logistic),
        "abess": (best_subset, _logistic),
        "mRMR": (mrmr, _tuned_svm),
        "t-test": (t_test, _tuned_svm),
        "forest": (forest, lambda size: RandomForestClassifier(100, random_state=0)),
    },
    "several classes": {"lasso": (lasso, _logistic)},
    "regression": {"lasso": (regression_lasso, lambda size: LinearRegression())},
}
