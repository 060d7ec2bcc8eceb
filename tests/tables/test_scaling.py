import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew
from sklearn.datasets import load_diabetes
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from mistic_lab import MisticClassifier, MisticNoveltyDetector, MisticRegressor, screen
from mistic_lab.tables.asinh import asinh
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.table import read_table
from tests.estimators.samples import plain


def learned(X, **options):
    table = read_table(pd.DataFrame(X))
    space = learn_space(table, **options)
    return space, space.encode_training(table)


def assays(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "intensity": rng.lognormal(12, 1.5, rows),
            "count": rng.negative_binomial(0.3, 0.01, rows),
            "level": rng.normal(5.5, 1, rows),
            "change": rng.standard_t(2, rows),
            "clock": 1e9 + rng.normal(0, 0.01, rows),
            "site": rng.choice(list("abc"), rows),
        }
    )
    return X.mask(rng.random(X.shape) < 0.05)


def test_standard_scaling_is_that_of_scikit_learn():
    X = assays().drop(columns="site")
    expected, known = StandardScaler().fit_transform(X), X.notna().to_numpy()
    np.testing.assert_allclose(learned(X, scaling="standard")[1][known], expected[known], atol=1e-3)


def test_only_skewed_columns_get_a_log_like_axis():
    X = assays()
    space, encoded = learned(X[["intensity", "count", "level", "clock"]])
    assert [item.knee > 0 for item in space.features] == [True, True, False, False]
    assert np.abs(skew(encoded)).max() < 0.6
    np.testing.assert_allclose(encoded.std(axis=0), 0.9, atol=0.1)
    steps = space.features[0].spaced(1e6, 1e9, 4)
    np.testing.assert_allclose(steps, [1e6, 1e7, 1e8, 1e9], rtol=0.02)
    assert steps[[0, -1]].tolist() == [1e6, 1e9]


@pytest.mark.parametrize("seed", range(3))
def test_every_map_rises_and_has_an_inverse_far_beyond_the_data(seed):
    for item in learned(assays(seed=seed).drop(columns="site"))[0].features:
        values = item.typical + (item.high - item.low) * np.sinh(np.linspace(-9, 9, 50))
        assert (np.diff(item.to_kernel(values)) > 0).all()
        np.testing.assert_allclose(item.from_kernel(item.to_kernel(values)), values, rtol=1e-9)
        assert item.to_kernel([-np.inf, np.inf]).tolist() == [-np.inf, np.inf]


def test_training_rows_encode_as_later_rows_do():
    X = assays(1200)
    space, encoded = learned(X)
    np.testing.assert_allclose(space.encode(space.read(X)), encoded, atol=1e-12)
    by_feature = [item.encode(X[item.name].to_numpy()) for item in space.features]
    np.testing.assert_allclose(np.hstack(by_feature), encoded, atol=1e-12)


def test_units_change_nothing():
    X = assays()[["intensity", "count", "level", "change"]]
    np.testing.assert_allclose(learned(X * [1e-90, 7, 1e90, 0.1])[1], learned(X)[1], atol=1e-9)


def test_rare_columns_gain_nothing_from_their_scale():
    rows = np.arange(200)
    X = {"taxon": (rows < 3) * 900.0, "flag": rows < 3, "common": (rows < 100) * 1.0}
    space, encoded = learned(X)
    taxon, flag, common = space.sum_by_feature(encoded.var(axis=0))
    assert max(taxon, flag) < 0.2 < 0.9 < common


def test_a_tall_table_is_scaled_by_a_sample_without_losing_a_rare_column(monkeypatch):
    X = assays(4000).assign(once=np.r_[5.0, np.zeros(3999)])
    whole = learned(X)[1]
    monkeypatch.setattr("mistic_lab.tables.learning._ENOUGH_ROWS", 500)
    space, sampled = learned(X)
    assert 0 < np.median(np.abs(sampled - whole)) < 0.1
    np.testing.assert_array_equal(sampled[:, -1], whole[:, -1])
    assert space.features[0].high == X.intensity.max()


@pytest.mark.parametrize(("count", "code"), [(1, 999), (15, 999), (15, -99)])
def test_a_sentinel_does_not_flatten_its_column(count, code):
    def glucose(rows, seed):
        X = plain(rows, seed)[0].assign(a=lambda X: X.a + 5.5)
        return X, X.a + np.random.default_rng(seed + 9).normal(0, 0.5, rows) > 5.5

    (X, y), (new, truth) = glucose(300, 0), glucose(1000, 1)
    X.loc[: count - 1, "a"] = code
    score = roc_auc_score(truth, MisticClassifier().fit(X, y).decision_function(new))
    assert score > roc_auc_score(truth, new.a) - 0.02


def test_a_wild_target_hardly_changes_a_regression():
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    clean, spoilt = (
        MisticRegressor(max_features=4).fit(X[:300], target[:300]).score(X[300:], y[300:])
        for target in (y, y.mask(y.index == 3, 9999))
    )
    assert spoilt > clean - 0.03 > 0.3


def test_columns_keep_their_own_units_for_a_skewed_target_only():
    X = np.exp(plain(300)[0])
    for y, bent in ((X.a + X.b, False), (np.log(X.a * X.b), True)):
        model = MisticRegressor(max_features=2).fit(X, y)
        assert [item.knee > 0 for item in model.predictor_.space.features] == [bent] * 2
        assert screen(X, y).columns.read_as.str.contains("log").tolist() == [bent] * 4


def test_novelty_sees_far_and_rare_values_undamped():
    X = plain(200)[0].assign(flag=lambda X: (X.index < 4) * 1.0)
    a, *_, flag = MisticNoveltyDetector().fit(X).predictor_.space.features
    assert a.to_kernel(30.0) > 25
    assert flag.to_kernel(1.0) > 6


def test_an_unknown_scaling_is_refused():
    with pytest.raises(ValueError, match="scaling must be 'auto' or 'standard', not 'log'"):
        MisticClassifier(scaling="log").fit(*plain())


def test_z_scores_that_are_skewed_by_chance_keep_their_shape():
    X = np.random.default_rng(0).normal(size=(80, 500))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    _, encoded = learned(X)
    assert min(np.corrcoef(*pair)[0, 1] for pair in zip(X.T, encoded.T, strict=True)) > 0.95


def test_asinh_is_numpys_at_every_magnitude():
    rng = np.random.default_rng(0)
    ends = [0, np.inf, np.nan, 1e9, np.finfo(float).max]
    values = np.concatenate([rng.normal(0, 3, 5000), 10 ** rng.uniform(-300, 308, 5000), ends])
    for signed in (values, -values):
        np.testing.assert_allclose(asinh(signed), np.arcsinh(signed), rtol=1e-15, atol=0)
