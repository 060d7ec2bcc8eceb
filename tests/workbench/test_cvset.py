import mistic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mistic_lab as ml
from tests.workbench.support import build, grid, table


@pytest.mark.parametrize(
    ("task", "method"), [("svc", "classification"), ("svr", "k_fold"), ("ocsvm", "one_class")]
)
@pytest.mark.parametrize("holdout", [0.0, 0.21])
def test_splits_reproduce_mistic_svm(task, method, holdout):
    options = {"ensemble_validation_size": holdout, "ensemble_validation_stratify": task == "svc"}
    ours, theirs = (tool.cvSet(*table(task), **options) for tool in (ml, mistic))
    for cv in (ours, theirs):
        getattr(cv, method)(4)
    assert ours.type == theirs.type
    assert_array_equal(ours.ensemble_validation_indices_, theirs.ensemble_validation_indices_)
    for one, other in zip(ours.train + ours.test, theirs.train + theirs.test, strict=True):
        assert_array_equal(one, other)


def test_independent_sets_share_no_row_and_are_near_equal():
    cv = ml.cvSet(*table(rows=103))
    cv.independent(num_sets=4, validation_size=0.25)
    parts = [np.concatenate(pair) for pair in zip(cv.train, cv.test, strict=True)]
    assert sorted(np.concatenate(parts)) == list(range(103))
    assert np.ptp([len(part) for part in parts]) <= 2
    assert all(len(set(cv.y[test])) == 2 for test in cv.test)


@pytest.mark.parametrize("method", ["classification", "independent", "k_fold", "one_class"])
def test_no_split_or_holdout_cuts_a_group(method):
    groups = np.random.default_rng(0).permutation(np.arange(240) // 4)
    X, y = table(rows=240)[0], np.where(groups % 3, 1, -1)
    cv = ml.cvSet(X, y, ensemble_validation_size=0.2, groups=[f"patient {g}" for g in groups])
    getattr(cv, method)(2)
    held = set(groups[cv.ensemble_validation_indices_])
    assert len(held) == 12
    for train, test in zip(cv.train, cv.test, strict=True):
        assert not set(groups[train]) & set(groups[test])
        assert not held & set(groups[np.concatenate([train, test])])


def test_a_class_of_four_rows_is_named():
    with pytest.raises(ValueError, match="Class 'rare' has 4 rows"):
        ml.cvSet(table()[0], ["rare"] * 4 + ["common"] * 76).classification()


def test_continuous_targets_have_no_classes():
    with pytest.raises(ValueError, match="continuous"):
        ml.cvSet(*table("svr")).classification()


def test_one_class_with_k_fold_never_trains_on_outliers():
    model = build("ocsvm")
    model.cv.k_fold(3)
    model.tune_models(grid("ocsvm"))
    inliers = model.cv.y == 1
    assert [m.shape_fit_[0] for m in model.models] == [inliers[t].sum() for t in model.cv.train]
    assert model.unified_model_.shape_fit_[0] == inliers.sum()


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (range(40), [], "is empty"),
        (range(40), range(30, 60), "also trains on"),
        (range(40), [50, 99], "row positions from 0 to 79"),
        (range(40), [50], "all of one class"),
        ([0], range(40, 80), "lack a class"),
    ],
)
def test_bad_assigned_splits_are_named(train, test, message):
    model = build()
    model.cv.train, model.cv.test = [list(train)], [list(test)]
    with pytest.raises(ValueError, match=message):
        model.tune_models(grid())


@pytest.mark.parametrize(
    ("cell", "message"),
    [(np.nan, "NaN in column 'b', row 1"), (np.inf, "infinity in column 'b'"), ("x", "column 'b'")],
)
def test_bad_cells_are_named(cell, message):
    with pytest.raises(ValueError, match=message):
        ml.cvSet(pd.DataFrame({"a": [1, 2], "b": [3, cell]}), [0, 1])


def test_bad_shapes_and_labels_are_named():
    X, y = table()
    with pytest.raises(ValueError, match="2-D"):
        ml.cvSet(X[:, 0], y)
    with pytest.raises(ValueError, match="each of the 80 rows"):
        ml.cvSet(X, y[1:])
    with pytest.raises(ValueError, match="missing"):
        ml.cvSet(X, [None, *y[1:]])
    with pytest.raises(ValueError, match="another order"):
        ml.cvSet(pd.DataFrame(X), pd.Series(y)[::-1])
