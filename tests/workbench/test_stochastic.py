from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import mistic_lab as ml
from tests.workbench.support import build, events, grid, searched

both = pytest.mark.parametrize("name", ["stochastic", "ensemble_stochastic"])


def anneal(name, model=None, task="svc", **options):
    if model is None:
        model = searched(task, separate_feature_sets=True)
        model.set_num_features(4, grid(task))
    options = {"n_iterations": 12, "random_seed": 0, "convergence_patience": None, **options}
    assert getattr(model, f"{name}_feature_selection")(grid(task), **options) is model
    return model, getattr(model, f"{name}_performance_")


def blend(y, values):
    return (roc_auc_score(y, values) + f1_score(y, values > 0)) / 2


def pooled_score(model, change=None):
    parts = [
        pd.Series(model.decision_function(model.cv.X[test], k), test)
        for k, test in enumerate(model.cv.test)
    ]
    if change:
        parts[change[0]] -= change[1]
    pooled = pd.concat(parts).groupby(level=0).mean()
    return blend(model.cv.y[pooled.index], pooled)


@both
@pytest.mark.parametrize("task", ["svc", "svr", "ocsvm"])
@pytest.mark.slow
def test_a_seed_fixes_the_run_and_the_best_accepted_state_is_kept(name, task):
    (model, rows), (_, again) = anneal(name, task=task), anneal(name, task=task)
    other = anneal(name, task=task, random_seed=1)[1]

    def moves(log):
        return [(row.model_index, row.features_changed.tolist()) for row in log]

    assert len(rows) == 12
    assert moves(rows) == moves(again) != moves(other)
    best = getattr(model, f"{name}_best_score_")
    assert best >= max(row.score for row in rows if row.accepted)
    assert events(model, ml.MoveProposed)[-1].best_score == best
    for panel, order in zip(model.features, model.sorted_features, strict=True):
        assert set(panel) == set(order[: len(panel)])


@both
def test_temperature_cools_and_decides_whether_losses_pass(name):
    _, hot = anneal(name, temperature=1e6, cooling_rate=0.5)
    assert all(row.accepted for row in hot)
    assert [row.temperature for row in hot[:3]] == [1e6, 5e5, 2.5e5]
    _, cold = anneal(name, temperature=0, n_iterations=25)
    assert not all(row.accepted for row in cold)
    assert all(a <= b for a, b in pairwise(row.score for row in cold if row.accepted))


@both
@pytest.mark.parametrize(("chance", "operation"), [(0, "remove"), (1, "add")])
@pytest.mark.slow
def test_add_probability(name, chance, operation):
    _, rows = anneal(name, add_probability=chance, n_iterations=3)
    assert {row.operation for row in rows} == {operation}


@both
def test_patience_counts_only_gains_above_min_delta(name):
    assert len(anneal(name, convergence_patience=4, convergence_min_delta=1.0)[1]) == 4


@both
def test_swaps_pair_groups_of_equal_size(name):
    model = searched(separate_feature_sets=True, perturbation_sets=[[0, 2], [3, 4]])
    model.set_num_features(3, grid())
    before = [len(panel) for panel in model.features]
    _, rows = anneal(name, model, preserve_feature_count=True, temperature=10)
    assert {row.operation for row in rows} == {"swap"}
    assert all([len(panel) for panel in row.features] == before for row in rows)


@both
@pytest.mark.parametrize("options", [{}, {"probability": True}])
def test_an_untuned_model_with_shared_features_starts_from_all(name, options):
    _, rows = anneal(name, build(**options), n_iterations=2)
    assert (rows[0].operation, rows[0].model_index) == ("remove", None)


def test_how_many_members_and_groups_move():
    assert {len(row.moves) for row in anneal("stochastic")[1]} == {1}
    assert {len(row.moves) for row in anneal("stochastic", update_all_models=True)[1]} == {3}
    assert max(row.num_changes for row in anneal("stochastic", expected_changes_per_model=3)[1]) > 1


@pytest.mark.slow
def test_removals_are_drawn_with_weight_n_minus_rank():
    def frozen_score(view, k):
        return {"score": len(view.features)}

    def by_column(view, k, rows):
        assert rows == "test"
        return np.arange(8)

    model = build(scorer=frozen_score)
    options = {"feature_ranker": by_column, "set_for_rank": "test", "convergence_patience": None}
    model.stochastic_feature_selection(grid()[:1], 360, temperature=0, random_seed=0, **options)
    counts = np.bincount([row.features_changed[0] for row in model.stochastic_performance_])
    assert np.abs(counts - 10 * np.arange(8, 0, -1)).max() < 20


def test_the_holdout_can_judge_moves():
    model, _ = anneal("stochastic", searched(holdout=0.25), use_ensemble_validation=True)
    X, y = (data[model.cv.ensemble_validation_indices_] for data in (model.cv.X, model.cv.y))
    expected = np.mean([blend(y, model.decision_function(X, k)) for k in range(3)])
    assert model.stochastic_best_score_ == pytest.approx(expected)
    with pytest.raises(ValueError, match="ensemble_validation_size"):
        anneal("stochastic", use_ensemble_validation=True)


def test_the_pooled_search_scores_and_estimates_the_mean_out_of_fold_prediction():
    start, _ = anneal("ensemble_stochastic", n_iterations=0)
    model, rows = anneal("ensemble_stochastic", add_probability=0)
    assert model.ensemble_stochastic_best_score_ == pytest.approx(pooled_score(model))
    member, column = rows[0].model_index, rows[0].features_changed.tolist()
    changes = start.decision_perturbation_(member, start.cv.X[start.cv.test[member]])
    change = changes[:, start.active_groups(member).index(column)]
    assert rows[0].estimated_score == pytest.approx(pooled_score(start, (member, change)))
    assert rows[0].pool_size == 12


def test_diversity_is_rewarded():
    weights = {"feature_diversity_weight": 2.0, "prediction_diversity_weight": 0.5}
    _, rows = anneal("ensemble_stochastic", **weights)
    for row in filter(lambda row: row.accepted, rows):
        pairs = combinations(map(set, row.features), 2)
        distance = np.mean([1 - len(a & b) / len(a | b) for a, b in pairs])
        assert 0 < row.prediction_diversity < 1
        assert row.objective == pytest.approx(
            row.score + 2 * distance + row.prediction_diversity / 2
        )


def test_limits_reject_what_the_temperature_would_pass():
    _, rows = anneal("ensemble_stochastic", temperature=1e6, performance_tolerance=0.0)
    assert [row.accepted for row in rows] == [row.meets_performance_tolerance for row in rows]
    assert not all(row.accepted for row in rows)
    with pytest.warns(UserWarning, match="No proposal met"):
        _, rows = anneal("ensemble_stochastic", temperature=1e6, max_feature_similarity=0.01)
    assert not any(row.accepted for row in rows)


def test_the_pooled_search_honours_a_custom_scorer():
    model = build(
        scorer=lambda view, k: {"score": -len(view.features[k])}, separate_feature_sets=True
    )
    anneal("ensemble_stochastic", model, add_probability=0, n_iterations=6)
    assert model.ensemble_stochastic_best_score_ == -6
