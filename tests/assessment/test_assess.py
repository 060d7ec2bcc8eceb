import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, cross_val_predict

import mistic_lab as ml
from mistic_lab import MisticClassifier, MisticNoveltyDetector, MisticRegressor, assess
from mistic_lab.selection.shuffles import shuffled_rows
from tests.estimators.samples import QUICK, clinic, plain, repeated

BRIEF = {**QUICK, "step": 0.7, "n_jobs": 1}


@pytest.fixture(scope="module")
def result():
    return assess(MisticClassifier(**BRIEF), *clinic(), cv=KFold(3), positive="disease")


def test_predictions_are_those_of_scikit_learns_own_outer_loop(result):
    X, y = clinic()
    model = MisticClassifier(**BRIEF)
    expected = cross_val_predict(model, X, y, cv=KFold(3), method="predict_proba")
    np.testing.assert_allclose(result.probabilities, expected)
    assert result.predictions.index.equals(X.index)
    assert result.predictions.observed.tolist() == y.tolist()
    full = cross_val_predict(clone(model).set_params(search="none"), X, y, cv=KFold(3))
    assert result.baseline.estimate["accuracy"] == pytest.approx((full == y).mean())


def test_the_positive_class_is_the_named_one(result):
    rows = result.predictions
    sick, called = rows.observed == "disease", rows.predicted == "disease"
    assert result.metrics.estimate["sensitivity"] == pytest.approx(called[sick].mean())
    assert result.metrics.estimate["specificity"] == pytest.approx(1 - called[~sick].mean())
    assert ((rows.score > 0) == called).all()


def test_the_auc_compares_rows_within_folds_and_is_the_area_of_the_curve(result):
    folds = [rows for _, rows in result.predictions.groupby("fold")]
    areas = [metrics.roc_auc_score(rows.observed == "disease", rows.score) for rows in folds]
    pairs = [rows.observed.value_counts().prod() for rows in folds]
    np.testing.assert_allclose(result.folds.score, areas)
    assert result.metrics.estimate["roc_auc"] == pytest.approx(np.average(areas, weights=pairs))
    assert metrics.auc(*result.roc_curve()) == pytest.approx(result.metrics.estimate["roc_auc"])


@pytest.mark.slow
def test_noise_is_assessed_at_chance_and_hardly_flatters_the_selection_score():
    selected, assessed = [], []
    for seed in range(10):
        X, y = np.random.default_rng(seed).normal(size=(80, 200)), np.arange(80) % 2
        model = MisticClassifier(cv=3, grid={"C": 1, "gamma": "scale"}, step=0.7, n_jobs=1)
        selected.append(model.fit(X, y).selection_score_)
        assessed.append(assess(model, X, y, cv=3, baseline=False).metrics.estimate["roc_auc"])
    assert np.mean(selected) < 0.65
    assert np.mean(assessed) == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow
def test_groups_remove_the_credit_for_recognising_subjects_and_widen_the_interval():
    X, y, groups = repeated(40)
    model = MisticClassifier(search="none", cv=3, grid={"C": 4, "gamma": 1})
    leaky, honest = (assess(model, X, y, g, baseline=False) for g in (None, groups))
    assert leaky.metrics.estimate["roc_auc"] > 0.95
    _, low, high = honest.metrics.loc["roc_auc"]
    assert low < 0.5 < high and high - low > 0.4
    assert (honest.predictions.groupby(groups).fold.nunique() == 1).all()


def test_a_models_listed_splits_are_cut_down_to_each_outer_fold():
    X, y, groups = repeated()
    seen = []

    def spy(probe):
        table = probe.study.problem.X
        for train, test in probe.study.splits:
            seen.append(np.linalg.norm(table[train][:, None] - table[test], axis=2).min())
        return probe.importance()

    model = MisticClassifier(cv=GroupKFold(4).split(X, y, groups), ranker=spy, search="none")
    assess(model.set_params(grid=QUICK["grid"]), X, y, groups, cv=KFold(3), baseline=False)
    # Rows of one subject lie within 0.5 of each other.
    assert min(seen) > 0.6


def test_a_perfect_score_on_few_rows_keeps_a_wide_interval():
    X, y = plain(20)
    table = assess(MisticClassifier(**BRIEF), X.assign(a=X.a + 50 * y), y, cv=2).metrics
    assert table.loc["accuracy"].tolist() == pytest.approx([1, 20 / (20 + 1.96**2), 1], abs=1e-3)
    assert not ((table.low > table.estimate) | (table.estimate > table.high)).any()


def test_leave_one_out_pools_its_folds_and_says_so():
    found = assess(MisticClassifier(**BRIEF), *plain(16), cv=LeaveOneOut(), baseline=False)
    assert "pools" in found.description
    rows = found.predictions
    pooled = metrics.roc_auc_score(rows.observed, rows.score)
    assert found.metrics.estimate["roc_auc"] == pytest.approx(pooled)


@pytest.mark.slow
def test_the_permutation_test_finds_a_real_effect():
    model = MisticClassifier(search="none", **QUICK)
    found = assess(model, *plain(), cv=2, permutations=19, baseline=False)
    assert found.p_value == 1 / 20
    assert len(set(found.permutation_scores)) > 15
    assert found.permutation_scores.mean() == pytest.approx(0.5, abs=0.07)


def test_shuffles_keep_the_group_structure():
    rng, groups = np.random.default_rng(0), np.arange(40) % 10
    per_subject = (groups < 3) * 1.0
    moved = per_subject[shuffled_rows(per_subject[None], groups, rng)]
    assert (moved != per_subject).any() and (moved == moved[groups]).all() and moved.sum() == 12
    order = shuffled_rows(np.arange(40.0)[None], groups, rng)
    assert (groups[order] == groups).all() and sorted(order) == list(range(40)) != list(order)


def test_stability_names_the_twin_that_can_stand_in():
    X, y = plain()
    X["twin"] = X.a + 0.01 * X.d
    found = assess(MisticClassifier(max_features=3, **QUICK), X, y, cv=3, baseline=False)
    table = found.stability
    assert table.stand_ins.to_dict() == {"a": ("twin",), "twin": ("a",), "b": (), "c": (), "d": ()}
    assert table.with_stand_ins[["a", "twin"]].tolist() == [1, 1]
    for name, share in table.selection_frequency.items():
        assert share == np.mean([name in panel for panel in found.folds.panel])


@pytest.mark.filterwarnings("ignore:.*gives the target away")
@pytest.mark.slow
def test_regression_novelty_and_several_classes_have_their_own_headline():
    X = plain(90)[0]
    regression = assess(MisticRegressor(**BRIEF), X, 1e3 * X.a, cv=2)
    rows = regression.predictions
    assert regression.metrics.estimate["r2"] == pytest.approx(
        metrics.r2_score(rows.observed, rows.predicted)
    )
    several = assess(MisticClassifier(**BRIEF), X, pd.qcut(X.a, 3, list("lmh")), cv=2)
    assert several.metrics.estimate["roc_auc_ovr"] > 0.9 and several.positive is None
    y = np.where(np.arange(90) < 20, "odd", "usual")
    detector = MisticNoveltyDetector(inlier_label="usual", cv=3)
    novelty = assess(detector, X.assign(c=X.c + 6 * (y == "odd")), y, cv=2)
    assert novelty.positive == -1 and novelty.metrics.estimate["sensitivity"] > 0.9


def test_a_table_is_questioned_once_not_in_every_fold():
    X, y = plain()
    X = X.assign(row=np.arange(80), kind=["rare"] + ["u", "v", "v"] * 26 + ["u"])
    with pytest.warns(ml.TableWarning) as caught:
        found = assess(MisticClassifier(**BRIEF), X, y, cv=2)
    assert len(caught) == 1
    assert "row" not in {name for panel in found.folds.panel for name in panel}


def test_subscribers_hear_each_fold_and_the_model_stays_unfitted():
    model, heard = MisticClassifier(**BRIEF), []
    model.subscribe(heard.append)
    found = assess(model, *plain(), cv=3, permutations=1)
    assert (heard[0].kind, heard[-1].status) == ("assess", "done")
    scores = [event.score for event in heard if isinstance(event, ml.FoldCompleted)]
    assert scores == found.folds.score.tolist()
    assert not hasattr(model, "predictor_")


def test_a_stop_ends_the_fit_that_is_under_way():
    calls = []

    def stopping(probe):
        calls.append(len(probe.groups))
        model.stop()
        return probe.importance()

    model = MisticClassifier(ranker=stopping, **QUICK)
    with pytest.raises(ml.Stopped):
        assess(model, *plain())
    assert set(calls) == {4}
    assert model.history_[-1].status == "stopped" and not model.busy


def test_the_result_cannot_be_changed_and_shows_names_as_text(result):
    table = result.metrics
    table.iloc[0, 0] = -1
    assert result.metrics.iloc[0, 0] > 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.metric = "other"
    assert pickle.loads(pickle.dumps(result)).metrics.equals(result.metrics)
    X, y = plain()
    X, y = X.rename(columns={"a": "<img src=x>"}), y.map({False: "<a>", True: "<img>"})
    page = assess(MisticClassifier(**BRIEF), X, y, cv=2)._repr_html_()
    assert "<img" not in page and "&lt;img src=x&gt;" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "ill"}, "positive must be one of 'disease', 'healthy'"),
        ({"permutations": -1}, "permutations"),
        ({"baseline": ["age"]}, "use compare="),
        ({"compare": ["age"]}, "compare must give each model a name"),
        ({"compare": {"clinical": ["ages"]}}, r"compare\['clinical'\] names 'ages'"),
        ({"unit": "group"}, "needs groups="),
        ({"unit": "group", "groups": np.arange(120) // 3}, "y differs within"),
        ({"confidence": 95}, "confidence"),
        ({"groups": np.arange(120) % 2}, "3 or more groups to be assessed"),
    ],
)
def test_faulty_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        assess(MisticClassifier(**BRIEF), *clinic(), **options)


@pytest.mark.parametrize("limit", ["8", -1])
def test_a_faulty_memory_limit_is_refused_before_any_fold(limit):
    model = ml.MisticClassifier(memory_limit=limit)
    with pytest.raises((TypeError, ValueError), match="memory_limit"):
        ml.assess(model, np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2)
    assert not model.history_
