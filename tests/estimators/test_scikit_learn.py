import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from mistic_lab import MisticClassifier, MisticNoveltyDetector, MisticRegressor
from tests.estimators.samples import QUICK, clinic, plain

BRIEF = {"cv": 2, "step": 0.5, "n_jobs": 1}


@pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")
@parametrize_with_checks(
    [
        MisticClassifier(grid={"C": 1}, **BRIEF),
        MisticRegressor(grid={"C": 1}, **BRIEF),
        MisticNoveltyDetector(**BRIEF),
    ],
    expected_failed_checks=lambda estimator: {
        f"check_sample_weight_equivalence_on_{kind}_data": "Weights are for sampling, not counts."
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_as_a_selector_it_hands_on_the_panels_own_columns():
    X, y = plain()
    pipeline = make_pipeline(MisticClassifier(max_features=2, **QUICK), LogisticRegression())
    assert pipeline.fit(X, y).score(X, y) > 0.9
    selector = pipeline[0]
    assert selector.get_feature_names_out().tolist() == ["a", "b"]
    assert selector.get_support().tolist() == [True, True, False, False]
    assert selector.transform(X.iloc[:, ::-1]).equals(X[["a", "b"]])


def test_a_grid_search_tunes_the_panel_size_on_a_mixed_table():
    search = GridSearchCV(MisticClassifier(**QUICK), {"max_features": [1, 2]}, cv=3)
    assert search.set_params(scoring="roc_auc").fit(*clinic()).best_params_ == {"max_features": 2}


def test_routing_brings_groups_to_the_inner_splits_unasked():
    (X, y), groups = plain(), np.arange(80) // 4
    pipeline = make_pipeline(MisticClassifier(**QUICK))
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_validate(
            pipeline, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    assert [fitted[-1].recipe_["groups"] for fitted in scores["estimator"]] == [10, 10]


def test_copies_leave_subscribers_behind_and_a_pickle_can_still_resize():
    X, y = plain()
    model, heard = MisticClassifier(**QUICK), []
    model.subscribe(lambda event: heard.append(event))
    count = len(model.fit(X, y).history_)
    assert clone(model).history_ == ()
    copy = pickle.loads(pickle.dumps(model)).set_num_features(3)
    assert len(copy.selected_features_) == 3
    assert len(heard) == count
