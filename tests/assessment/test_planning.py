import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.stats import norm

import mistic_lab as ml
from mistic_lab.assessment.projection import project
from tests.assessment.cohorts import followed

QUICK = {"search": "none", "cv": 2}


def study(rows, seed=0, share=0.4, columns=3):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < share
    X = pd.DataFrame(rng.normal(size=(rows, columns)) + 1.3 / columns**0.5 * y[:, None])
    return X.add_prefix("x"), y


X, y = study(120, columns=20)


@pytest.fixture(scope="module")
def curve():
    return ml.learning_curve(ml.MisticClassifier(**QUICK), X, y, cv=3)


def test_the_curve_rises_to_the_nested_score_and_marks_what_lies_beyond(curve):
    table = curve.table
    assert table.index.tolist() == [30, 48, 72, 96, 120, 180, 240, 360]
    assert (table.projected == (table.index > 120)).all()
    nested = ml.assess(ml.MisticClassifier(**QUICK), X, y, cv=3, baseline=False).metrics
    assert table.loc[120, ["estimate", "low", "high"]].tolist() == nested.loc["roc_auc"].tolist()
    assert table.estimate[30] < table.estimate[120] <= table.estimate[360] < table.high[360] <= 1
    assert table.num_features[120] == 20 and table.stability[120] == 1
    assert table[table.projected].num_features.isna().all()
    assert [line.get_label() for line in curve.plot().lines] == ["Measured", "Projected"]


def test_smaller_studies_keep_subjects_whole_and_never_see_held_out_rows(monkeypatch):
    seen, fit = [], ml.MisticClassifier.fit

    def spy(model, data):
        seen.append(data.rows.groups)
        return fit(model, data)

    monkeypatch.setattr(ml.MisticClassifier, "fit", spy)
    visits = np.arange(120).repeat(2)
    rows = X.iloc[visits] + np.random.default_rng(0).normal(0, 0.1, (240, 20))
    ml.learning_curve(ml.MisticClassifier(**QUICK), rows, y[visits], visits, sizes=[120], cv=2)
    for whole, half in zip(seen[:2], seen[2:], strict=True):
        assert set(half) < set(whole) and len(half) == pytest.approx(len(whole) / 2, abs=4)
        assert set(pd.Series(half).value_counts()) == {2}


def test_every_task_has_a_curve():
    cells, outcome = followed(0)[:2]
    for model, table, truth, metric in [
        (ml.MisticRegressor(**QUICK), X, X.x0 + X.x1, "r2"),
        (ml.MisticNoveltyDetector(**QUICK), X, np.where(y, -1, 1), "roc_auc"),
        (ml.MisticClassifier(**QUICK), X, np.arange(120) % 3, "roc_auc_ovr"),
        (ml.MisticSurvival(**QUICK), cells, outcome, "concordance"),
    ]:
        count = len(table)
        found = ml.learning_curve(
            model, table, truth, sizes=[count // 2, count - 9, 2 * count], cv=2
        )
        low, estimate, high = found.table[["low", "estimate", "high"]].to_numpy().T
        assert (
            found.metric.startswith(metric) and (low <= estimate).all() and (estimate <= high).all()
        )


def test_it_reports_progress_stops_and_does_not_depend_on_the_workers(curve):
    model, heard = ml.MisticClassifier(**QUICK), []
    with model.subscribe(heard.append), parallel_config("threading"):
        pd.testing.assert_frame_equal(
            ml.learning_curve(model, X, y, cv=3, n_jobs=2).table, curve.table
        )
    assert [e.done for e in heard if isinstance(e, ml.Progress)] == list(range(16))
    model.subscribe(lambda e: isinstance(e, ml.Progress) and e.done == 2 and model.stop())
    with pytest.raises(ml.Stopped):
        ml.learning_curve(model, X, y)
    assert not hasattr(model, "fitted_")


def test_sizes_that_are_too_small_are_left_out_and_too_large_ones_refused():
    model = ml.MisticClassifier(**QUICK)
    with pytest.warns(ml.TableWarning, match="study of 3 rows is too small"):
        assert ml.learning_curve(model, X, y, sizes=[3, 60], cv=2).table.index.tolist() == [60, 120]
    with pytest.raises(ValueError, match="sizes must be a whole number from 2 to 360"):
        ml.learning_curve(model, X, y, sizes=[361])


@pytest.mark.parametrize("fall", [0, 0.03, 0.1])
def test_a_projection_holds_a_power_law_and_stays_nearly_as_narrow(fall):
    rows = np.array([25, 40, 60, 80, 100])
    scores = 0.9 - fall * (rows / 100) ** -0.7
    table = pd.DataFrame({"estimate": scores, "low": scores - 0.06, "high": scores + 0.05}, rows)
    _, low, high = project(table, [200], 0.8, (0, 1)).loc[200]
    assert low < 0.9 - fall * 2.5**-0.7 < high and 0.11 <= high - low + 1e-12 <= 0.11 * 1.5


@pytest.fixture(scope="module")
def model():
    return ml.MisticClassifier(**QUICK).fit(*study(200))


@pytest.fixture(scope="module")
def pilot(model):
    return ml.validate(model, *study(1500, 1))


def test_the_advised_size_for_a_rate_is_the_textbook_one(pilot):
    rate = pilot.metrics.estimate["sensitivity"]
    cases = (2 * norm.isf(0.025) / 0.05) ** 2 * rate * (1 - rate)
    for share in (0.5, 0.02):
        found = pilot.rows_needed(0.05, "sensitivity", prevalence=share)
        assert found == pytest.approx(cases / share, rel=0.15)


@pytest.mark.parametrize(
    ("width", "share", "visits"), [(0.1, None, 1), (0.2, 0.1, 1), (0.12, None, 3)]
)
def test_a_study_of_the_advised_size_gets_that_width(model, pilot, width, share, visits):
    def validated(subjects, seed, share):
        rows, labels = study(subjects, seed, share or 0.4)
        again = np.arange(subjects).repeat(visits)
        return ml.validate(model, rows.iloc[again], labels[again], again)

    rows = validated(500, 1, None).rows_needed(width, prevalence=share)
    ends = [validated(rows // visits, seed, share).metrics.iloc[0] for seed in range(2, 11)]
    assert np.median([own.high - own.low for own in ends]) == pytest.approx(width, rel=0.15)


def test_faulty_plans_are_refused(pilot):
    for options in [{"width": 0}, {"width": 10}, {"metric": "auc"}, {"prevalence": 1}]:
        with pytest.raises(ValueError, match=next(iter(options))):
            pilot.rows_needed(**options)
