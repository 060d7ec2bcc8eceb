"""A search passes over a measurement that only a few subjects have."""

import numpy as np
import pandas as pd
import pytest

import mistic_lab as ml


def study(rows=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    y = (X.a + rng.normal(0, 0.7, rows) > 0).rename("ill")
    # The cases that look healthiest, whom a rare column would explain.
    return X, y, X.a[y].nsmallest(5).index


def holding(index, rows, others=0.0):
    return pd.Series(7.0 ** np.arange(len(rows)), rows).reindex(index, fill_value=others)


@pytest.mark.parametrize(("others", "gaps"), [(0, "typical"), (2, "typical"), (np.nan, "low")])
def test_it_is_left_out_so_that_the_compact_copy_stays_close(others, gaps):
    X, y, odd = study()
    X = X.assign(four=holding(X.index, odd[:4], others), five=holding(X.index, odd, others))
    model = ml.MisticClassifier(kernel="linear", gaps=gaps).fit(X, y)
    assert model.ignored_features_ == {"four": "nearly constant"}
    assert model.compact().deviation_ < 0.03


def test_a_subjects_repeats_count_once():
    X, y, odd = study()
    X["rare"] = holding(X.index, odd[:3])
    twice = X.index.repeat(2)
    model = ml.MisticClassifier().fit(X.loc[twice], y[twice], twice)
    assert model.ignored_features_ == {"rare": "nearly constant"}


def test_it_stays_if_asked_for_or_yes_or_no_or_the_mark_of_a_small_class():
    X, y, odd = study()
    X["rare"] = holding(X.index, odd[:4])
    fits = [
        ml.MisticClassifier(keep=["rare"]).fit(X, y),
        ml.MisticClassifier(search="none").fit(X, y),
        ml.MisticClassifier().fit(X.assign(rare=1 * (X.rare > 0)), y),
        ml.MisticClassifier().fit(X, X.index.isin(odd)),
        ml.MisticNoveltyDetector().fit(X),
    ]
    assert [each.ignored_features_ for each in fits] == [{}] * len(fits)
