import warnings
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mistic_lab as ml
from mistic_lab.model.drift import compare_with_training
from mistic_lab.model.region import Region
from mistic_lab.model.reliance import reliance
from mistic_lab.model.trust import check
from mistic_lab.tables.notices import TableWarning
from tests.explain import models


def people(count, seed):
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 10, count)
    X = pd.DataFrame(
        {
            "height": height.round(),
            "span": (height + rng.normal(0, 1.5, count)).round(1),
            "marker": rng.lognormal(0, 1.5, count),
            "ward": rng.choice(["east", "west"], count),
        }
    )
    return X, height + 5 * np.log(X.marker) + rng.normal(0, 5, count) > 170


@pytest.fixture(scope="module")
def model():
    return ml.MisticClassifier(search="none").fit(*people(200, 0))


ODD = pd.DataFrame(
    [
        [170, 171, 1, "east"],
        [None, None, None, None],
        [1.7, 1.71, 1, "east"],
        [150, 190, 1, "east"],
        [170, 171, 1, "north"],
        [195, None, 1, "east"],
        [170, 171, 1e9, "east"],
    ],
    index=list("abcdefg"),
    columns=["height", "span", "marker", "ward"],
)


def test_each_reason_is_given_also_by_a_loaded_model(model, tmp_path):
    model.save(tmp_path / "model.mistic")
    for each in (model, ml.load(tmp_path / "model.mistic")):
        with warnings.catch_warnings(action="error"):
            table = each.check(ODD)
        assert table.reason.to_dict() == {
            "a": "",
            "b": "no panel value",
            "c": "far outside the training data: 'height' is 1.7",
            "d": "far outside the training data: an unlikely mix of values",
            "e": "unseen category: 'ward' is 'north'",
            "f": "",
            "g": "far outside the training data: 'marker' is 1e+09",
        }
        assert table.trusted.tolist() == [True, False, False, False, False, True, False]


def test_without_a_region_the_ranges_still_tell(model):
    table = check(replace(model.predictor_, region=None), ODD)
    assert table.index[~table.trusted].tolist() == list("bceg")


def test_a_sentinel_in_training_does_not_widen_the_region():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"glucose": rng.normal(5.5, 1, 300), "other": rng.normal(size=300)})
    y, X.loc[0, "glucose"] = X.glucose + rng.normal(size=300) > 5.5, 999
    model = ml.MisticClassifier(search="none").fit(X, y)
    new = pd.DataFrame({"glucose": [8.5, 20, 999], "other": 0.0})
    assert model.check(new).trusted.tolist() == [True, False, False]


def test_one_impossible_value_is_enough_and_gaps_count_by_what_they_carry():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(60, 200, size=(400, 12)).round()).add_prefix("f")
    model = ml.MisticClassifier(search="none").fit(X, X.f0 + X.f1 > 260)
    new = X[:7].assign(f0=[-9, 0, 300, 215, 100, np.nan, np.nan])
    new.iloc[4, 2:] = new.iloc[6, 1] = np.nan
    table = model.check(new)
    assert table.trusted.tolist() == [False, False, False, True, True, False, False]
    assert (
        table.reason[5].startswith("missing what the model relies on") and "f0" in table.reason[5]
    )
    assert table.reason[6].startswith("almost no panel value")


def test_a_failed_run_of_zeros_is_untrusted_but_a_count_of_zero_is_not():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(1e6 + rng.lognormal(17, 1.5, (200, 3))).add_prefix("f")
    y = X.f0 > X.f1
    assert not ml.MisticClassifier(search="none").fit(X, y).check(X[:1] * 0).trusted.any()
    counts = np.ceil(X / 2e6)
    assert ml.MisticClassifier(search="none").fit(counts, y).check(counts[:1] * 0).trusted.all()


def test_reliance_is_the_share_of_the_variance_of_a_linear_model():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=list("abc"))
    model = ml.MisticRegressor(kernel="linear", search="none").fit(X, 2 * X.a + X.b)
    assert_allclose(reliance(model.predictor_), [0.8, 0.2, 0], atol=0.04)


def test_a_column_that_a_site_lacks_or_measures_otherwise_is_named(model, tmp_path):
    model.save(tmp_path / "model.mistic")
    X = people(100, 5)[0]
    for each in (model, ml.load(tmp_path / "model.mistic")):
        assert not compare_with_training(each.predictor_, X).message.any()
        other = X.assign(height=np.nan, marker=X.marker * 30)
        table = compare_with_training(each.predictor_, other)
        assert table.index[table.gaps_differ].tolist() == ["height"]
        assert table.index[table.level_differs].tolist() == ["marker"]
        assert table.loc["marker", "shift"] == pytest.approx(np.log(30) / 1.5, rel=0.25)
        assert each.check(other).reason.str.contains("'height'").mean() > 0.9


def test_predict_names_the_rows(model):
    with pytest.warns(TableWarning, match="'b', 'c', 'd', 'g'. Row 'b' is marked \"no panel value"):
        model.predict(ODD.drop("e"))


@pytest.mark.parametrize("count", [25, 200])
def test_ordinary_new_rows_raise_next_to_no_alarm(count):
    model = ml.MisticClassifier(search="none").fit(*people(count, 1))
    assert model.check(people(5000, 2)[0]).trusted.mean() > (0.995 if count < 100 else 0.9995)


def test_one_of_hundreds_of_sparse_columns_raises_no_alarm():
    counts = np.random.default_rng(0).negative_binomial(0.1, 0.05, size=(200, 400))
    model = ml.MisticClassifier(search="none").fit(counts[:60], np.arange(60) % 2)
    assert model.check(counts[60:]).trusted.mean() > 0.97
    assert not model.check(counts[:3] + 500).trusted.any()


def test_a_novelty_detector_is_trusted_on_far_rows_and_svmset_checks_too():
    far = pd.DataFrame({"a": [0.0, 90.0], "b": 0.0, "c": 0.0, "d": 0.0})
    assert ml.MisticNoveltyDetector().fit(models.table_b()[0]).check(far).trusted.all()
    assert models.member_set().check(far).trusted.tolist() == [True, False]


@pytest.mark.parametrize("shape", [(400, 3), (400, 12), (60, 200)])
def test_the_region_holds_the_share_of_new_rows_that_it_says(shape):
    rng, (count, width) = np.random.default_rng(0), shape
    rows = rng.normal(size=(count + 2000, 3)) @ rng.normal(size=(3, width))
    rows += rng.normal(size=rows.shape) / 2 + 4 * rng.integers(2, size=(len(rows), 1))
    region = Region.of(rows[:count])
    distances, gradients = region.slopes(rows[count:])
    assert np.mean(distances < region.rare) > 0.93
    assert np.mean(distances < 0.6 * region.rare) < 0.7
    assert_allclose(gradients[:5], models.slopes(region.distances, rows[count:][:5]), atol=1e-5)


def test_the_region_holds_no_row_even_of_a_lone_outlier():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    rows[0] = 40.123
    region = Region.of(rows)
    means = region.means @ region.axes * region.scale + region.centre
    assert np.abs(means).max() < 10
    numbers = [np.ravel(part) for part in asdict(region).values() if isinstance(part, np.ndarray)]
    assert not np.isin(np.concatenate(numbers), rows).any()


def test_precision_levels_and_dummies_are_learned():
    X, y = people(200, 0)
    rng = np.random.default_rng(0)
    X = X.assign(code=rng.choice([3, 6, 7], 200), pain=rng.choice(["a", "b_c", "d"], 200))
    X = X.assign(has_x=rng.random(200) < 0.3, has_y=rng.random(200) < 0.3)
    X = pd.get_dummies(X.astype({"span": np.float32}), columns=["pain"])
    region = ml.MisticClassifier(search="none").fit(X, y).predictor_.region
    assert region.decimals == {"height": 0, "span": 1, "code": 0}
    assert region.levels == {"code": (3, 6, 7)}
    assert list(map(set, region.dummies)) == [{"pain_a", "pain_b_c", "pain_d"}]
    unnamed = ml.MisticClassifier(search="none").fit(X.drop(columns="ward").to_numpy(float), y)
    assert list(map(set, unnamed.predictor_.region.dummies)) == [{"x6", "x7", "x8"}]


def test_a_value_near_zero_on_a_straight_axis_is_ordinary():
    X = pd.DataFrame({"hour": np.linspace(1.5, 24, 40) + np.random.default_rng(0).random(40) / 9})
    model = ml.MisticRegressor().fit(X, np.sin(X.hour / 9))
    assert model.check(pd.DataFrame({"hour": [0.01]}))["trusted"].all()
