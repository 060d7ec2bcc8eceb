"""Blanks, and cells that lie beyond an assay's limits."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mistic_lab as ml
from mistic_lab.tables.notices import quietly
from tests.estimators.samples import QUICK, plain

pytestmark = pytest.mark.filterwarnings("error::mistic_lab.TableWarning")


def telling_gaps(rows, seed):
    """Noise, in which three numbers, a category and a constant are mostly blank in one class."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    X = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("f")
    X = X.assign(ward=rng.choice(list("abc"), rows), zero=0.0)
    for name in ("f0", "f1", "f2", "ward", "zero"):
        X[name] = X[name].mask((y == 1) & (rng.random(rows) < 0.8))
    return X, y


def assay(rows=200, seed=0):
    """A marker that is low in controls, 40% of which lies under a limit of 2.4."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    marker = 1.5 * rng.lognormal(1.5 * y, 1)
    return pd.DataFrame({"marker": marker, "other": rng.normal(size=rows)}), y, marker < 2.4


def spelled(X, rows, cell):
    return X.assign(marker=X.marker.astype(object).mask(rows, cell))


def test_gaps_that_follow_the_class_earn_nothing_and_are_named():
    scores, (new, truth) = [], telling_gaps(600, 99)
    for seed in range(6):
        with pytest.warns(ml.TableWarning, match="follow the target.*gaps=") as caught:
            model = ml.MisticClassifier().fit(*telling_gaps(160, seed))
        assert all(name in str(caught[0].message) for name in ("f0", "f1", "f2", "ward", "zero"))
        assert model.ignored_features_ == {"zero": "constant"}
        with quietly():
            scores.append(roc_auc_score(truth, model.decision_function(new)))
    assert abs(np.mean(scores) - 0.5) < 0.08


@pytest.mark.parametrize(
    ("cell", "gaps"), [("<LOD", "typical"), ("<2.4", "typical"), ("ND", "low")]
)
def test_cells_below_a_limit_keep_the_markers_worth(cell, gaps, tmp_path):
    (X, y, low), (new, truth, new_low) = assay(), assay(1000, 1)
    model = ml.MisticClassifier(gaps=gaps, max_features=1).fit(spelled(X, low, cell), y)
    model.save(tmp_path / "model")
    for own in (model, ml.load(tmp_path / "model")):
        score = roc_auc_score(truth, own.decision_function(spelled(new, new_low, cell)))
        assert score > roc_auc_score(truth, new.marker.clip(2.4)) - 0.01
    value = 1.2 if cell == "<2.4" else X.marker[~low].min() / 2
    read = model.predict_proba(X[low].assign(marker=cell))
    np.testing.assert_allclose(read, model.predict_proba(X[low].assign(marker=value)))


def test_cells_above_a_limit_are_high_though_training_had_none():
    X, y, _ = assay()
    model = ml.MisticClassifier(max_features=1, **QUICK).fit(X, y)
    read = model.predictor_.space.read({"marker": [">20", "> ULOQ", "<0.5"]}).marker
    assert 20 < read[0] < 25 and read[1] > X.marker.max() and read[2] == 0.25


@pytest.mark.parametrize(
    "kind", [ml.MisticClassifier, ml.MisticRegressor, ml.MisticNoveltyDetector]
)
@pytest.mark.parametrize("gaps", ["low", {"marker": "low", "other": "typical"}])
def test_a_low_blank_is_half_the_least_value_or_a_step_below(kind, gaps):
    X, y, low = assay()
    X = X.assign(marker=X.marker.mask(low), other=X.other.mask(X.index < 5))
    y = None if kind is ml.MisticNoveltyDetector else y
    model = kind(gaps=gaps, search="none", cv=3).fit(X, y)
    marker, other = model.predictor_.space.features
    assert marker.fill == X.marker.min() / 2
    assert other.fill < X.other.min() if gaps == "low" else other.fill == X.other.median()
    assert model.check(X[5:]).trusted.all()


def test_not_detected_and_a_faulty_option_name_their_cure():
    X, y, low = assay()
    model = ml.MisticClassifier(**QUICK).fit(X, y)
    for call in (model.predict, lambda table: model.fit(table, y)):
        with pytest.raises(ValueError, match=r"""'marker' has 'ND'.*gaps="low\""""):
            call(spelled(X, low, "ND"))
    for gaps, message in [("lowest", "gaps must be"), ({"crp": "low"}, "gaps names 'crp'")]:
        with pytest.raises(ValueError, match=message):
            model.set_params(gaps=gaps).fit(X, y)


def test_blanks_in_the_faintest_columns_are_pointed_out_and_random_ones_are_not():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = pd.DataFrame(rng.lognormal(np.linspace(0, 5, 40), 1, (80, 40)))
    assert ml.screen(X.mask(X < 1.5), y).findings.kind.tolist()[0] == "non-detects"
    assert ml.screen(X.mask(X < 1.5), y, gaps="low").findings.empty
    assert ml.screen(X.mask(rng.random(X.shape) < 0.1), y).findings.empty


def test_an_analyte_that_was_never_detected_is_left_out():
    X, y = plain()
    X = X.assign(never="<0.5", seldom=np.where(X.c > 0, "<LOD", None))
    assert ml.screen(X, y).columns.read_as.tolist()[4:] == ["left out: empty"] * 2


@pytest.mark.slow
def test_a_rival_may_read_gaps_otherwise():
    X, y, low = assay()
    rivals = {"low": ml.MisticClassifier(gaps="low", **QUICK)}
    with pytest.warns(ml.TableWarning, match="follow the target"):
        result = ml.assess(
            ml.MisticClassifier(**QUICK),
            X.assign(marker=X.marker.mask(low)),
            y,
            cv=3,
            compare=rivals,
        )
    assert result.comparison.estimate["low", "roc_auc"] < -0.05
