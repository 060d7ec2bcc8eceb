"""Codes, stray values, and far values that are real."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mistic_lab as ml
from mistic_lab.tables.reading import read_training
from mistic_lab.tables.strays import find_far
from tests.estimators.samples import QUICK, plain

pytestmark = pytest.mark.filterwarnings("error::mistic_lab.TableWarning")


def scored(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"score": rng.integers(1, 10, rows), "other": rng.normal(size=rows)})
    return X, X.score + rng.logistic(0, 1.4, rows) > 5


def costs(extra, rows=400):
    rng = np.random.default_rng(0)
    X = plain(rows)[0].assign(age=rng.integers(20, 90, rows), icu=1 * (np.arange(rows) % 33 == 0))
    return X, 2000 + 300 * X.age + extra * X.icu + rng.normal(0, 500, rows)


@pytest.mark.parametrize("code", [-9999, -2147483648, 999, 99, 888, -5000, [998, 999], [-999, 999]])
def test_a_code_is_a_gap_and_is_named(code, tmp_path):
    (X, y), (new, truth) = scored(300, 0), scored(1000, 1)
    coded = X.assign(score=np.r_[np.resize(code, 16), X.score[16:]])
    model = ml.MisticClassifier(search="none").fit(coded, y)
    assert (
        roc_auc_score(truth, model.decision_function(new)) > roc_auc_score(truth, new.score) - 0.02
    )
    (finding,) = ml.screen(coded, y).findings.itertuples()
    assert finding.columns == ("score",) and f"{np.max(code)} in 16 of the rows" in finding.message
    model.save(tmp_path / "model")
    read = ml.load(tmp_path / "model").predictor_.space.read(coded)
    assert read.score.isna().tolist() == (X.index < 16).tolist()


def test_a_code_is_one_whatever_predicts_it():
    X, y = scored(300, 0)
    result = ml.screen(X.assign(score=X.score.mask(y & (X.other > 0.5), 999)), y)
    assert result.findings.kind.tolist() == ["gaps follow the target", "code"]


@pytest.mark.parametrize("share", [0.15, 0.7])
@pytest.mark.parametrize("ceiling", [500, 1000.0, 99.9, ">500", ">90"])
def test_an_assays_ceiling_is_a_measurement(ceiling, share):
    rng, y = np.random.default_rng(0), np.arange(300) % 2 == 0
    saturated = y & (rng.random(300) < share)
    titre = pd.Series(rng.uniform(1, 5, 300).round(1), dtype=object).mask(saturated, ceiling)
    X = pd.DataFrame({"titre": titre, "other": rng.normal(size=300)})
    model = ml.MisticClassifier(search="none").fit(X, y)
    assert model.predict(X[saturated]).all() and model.check(X[saturated]).trusted.all()


def test_long_tails_and_designed_levels_hold_nothing_far():
    rng = np.random.default_rng(0)
    for table in (
        rng.lognormal(0, 2, (200, 500)),
        rng.lognormal(4, 1, (60, 500)).round(),
        rng.negative_binomial(0.1, 0.02, (100, 500)),
        rng.choice([0, 1, 10, 100], (100, 5)),
        rng.lognormal(4, 1, (40, 500)).round().repeat(5, axis=0),
    ):
        far = find_far(table.astype(float), np.arange(table.shape[1]))
        assert len(far) <= 0.01 * table.shape[1]


@pytest.mark.parametrize("extra", [40_000, 400_000])
def test_a_costly_subgroup_is_learned(extra):
    X, y = costs(extra)
    model, rows = ml.MisticRegressor().fit(X, y), X.icu == 1
    assert model.predict(X[rows]).mean() == pytest.approx(y[rows].mean(), rel=0.1)


@pytest.mark.parametrize("fee", [500_000, 365_000.5, -400_000])
def test_a_far_target_that_is_constant_is_no_code_unless_it_looks_like_one(fee):
    X, y = costs(0)
    model, rows = ml.MisticRegressor().fit(X, y.mask(X.icu == 1, fee)), X.icu == 1
    assert model.predict(X[rows]).mean() == pytest.approx(fee, rel=0.1)


@pytest.mark.parametrize("code", [-1, -9, 88, 98, 999, -999.9, 7777, -2147483648])
def test_a_usual_code_in_the_target_leaves_its_rows_out(code):
    X, y = costs(0)
    with pytest.warns(ml.TableWarning, match="code for a missing value"):
        read = read_training(X, (20 + y / 10_000).mask(X.icu == 1, code), classes=False)
    assert len(read.rows) == np.sum(X.icu == 0)


@pytest.mark.parametrize(
    ("scale", "code", "rows", "named"),
    [
        (range(1, 10), -1, 15, True),
        (range(1, 10), -1, 1, True),
        (range(6), -2, 15, True),
        (range(1, 3), -1, 15, True),
        (range(2), -1, 100, False),
        (range(3), -1, 15, False),
        (range(-3, 4), -4, 15, False),
    ],
)
def test_a_negative_code_in_a_short_scale_is_named(scale, code, rows, named):
    X, y = scored(300, 0)
    X["score"] = np.r_[[code] * rows, np.resize(scale, 300 - rows)]
    assert (ml.screen(X, y).columns.sentinel["score"] == code) == named


def test_a_typo_beyond_a_costly_subgroup_is_still_a_stray():
    X, y = costs(400_000)
    with pytest.warns(ml.TableWarning, match=r"999999999 in row\(s\) 33, far"):
        model = ml.MisticRegressor().fit(X, y.mask(y.index == 33, 999_999_999))
    assert model.score(X, y) > 0.95


def test_far_targets_that_nothing_explains_are_named_and_harmless():
    X, y = costs(0)
    with pytest.warns(ml.TableWarning, match=r"row\(s\) 5, 8, 9, far from"):
        model = ml.MisticRegressor().fit(X, y.mask(y.index.isin([5, 8, 9]), y * 100))
    assert model.score(X, y) > 0.98
    coded = y.mask(X.a > 1.5, -99999)
    with pytest.warns(ml.TableWarning, match="is -99999 in .* left out"):
        assert model.fit(X, coded).score(X, y) > 0.98
        assert ml.validate(model, X + 1e-3, coded).metrics.estimate["r2"] > 0.98


def test_a_log_normal_target_is_not_clipped_and_its_logarithm_is_advised():
    X = plain(300)[0]
    with pytest.warns(ml.TableWarning, match=r"so skewed.*np\.log\(y\)") as caught:
        model = ml.MisticRegressor().fit(X, np.exp(2 * X.a))
    assert len(caught) == 1 and model.score(X, np.exp(2 * X.a)) > 0.3


def test_far_values_are_trusted_where_the_target_explains_them():
    X, y = plain(200)
    rng = np.random.default_rng(0)
    for rows, real in ((y[y].index[:8], True), (y[y].index[:4].union(y[~y].index[:4]), False)):
        X["troponin"] = rng.normal(10, 2, 200)
        X.loc[rows, "troponin"] = rng.uniform(2000, 9000, 8)
        model = ml.MisticClassifier(keep=["troponin"], **QUICK).fit(X, y)
        assert model.check(X.loc[rows]).trusted.tolist() == [real] * 8
        assert ml.screen(X, y).findings.empty == real


def test_a_few_whole_values_stay_straight():
    X, y = plain(300)
    X["alleles"] = np.random.default_rng(0).binomial(2, 0.15, 300)
    model = ml.MisticClassifier(keep=["alleles"], **QUICK).fit(X, y)
    steps = np.diff(model.predictor_.space.features[-1].to_kernel([0, 1, 2]))
    assert steps[0] == pytest.approx(steps[1])


def test_renaming_one_of_two_equally_common_categories_changes_nothing():
    X, y = plain(120)
    X["ward"] = np.where(X.a.rank() > 60, "east", "west")
    X.loc[[*X.index[X.ward == "east"][:10], *X.index[X.ward == "west"][:10]], "ward"] = None
    model, renamed = ml.MisticClassifier(keep=["ward"], **QUICK), X.replace("east", "zulu")
    one, other = (model.fit(own.drop(columns="a"), y).predict_proba(own) for own in (X, renamed))
    np.testing.assert_allclose(one, other, atol=1e-3)


def test_a_changed_constant_or_a_new_category_is_novel(tmp_path):
    X = plain(200)[0].assign(ward=np.resize(["east", "west"], 200), volts=5.0, unit="mg")
    ml.MisticNoveltyDetector().fit(X).save(tmp_path / "model")
    model, row = ml.load(tmp_path / "model"), X[:1].assign(a=0, b=0, c=0, d=0)
    rows = [row, row.assign(volts=1000), row.assign(ward="north"), row.assign(unit="g")]
    with pytest.warns(ml.TableWarning, match="which the training rows lacked"):
        assert model.predict(pd.concat(rows)).tolist() == [1, -1, -1, -1]
