import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mistic_lab as ml
from mistic_lab.assessment.provenance import key_of
from tests.estimators.samples import QUICK, clinic, plain

X, y = clinic(200, seed=1)


def classifier(**options):
    return ml.MisticClassifier(**{**QUICK, "search": "none", "positive": "disease", **options})


@pytest.fixture(scope="module")
def model():
    return classifier(threshold=0.3).fit(*clinic())


@pytest.fixture(scope="module")
def result(model):
    return ml.validate(model, X, y)


def test_a_frozen_model_scores_as_it_predicts_and_so_does_its_file(model, result, tmp_path):
    found = result.metrics.estimate
    assert found["accuracy"] == model.score(X, y)
    risk = model.predict_proba(X)[:, 0]
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(y == "disease", risk))
    assert result.folds.threshold[0] == 0.3 and result.kind == "Validation"
    model.save(tmp_path / "m")
    loaded = ml.load(tmp_path / "m")
    pd.testing.assert_frame_equal(ml.validate(loaded, X, y).metrics, result.metrics)
    assert result.mismatch(loaded) == "" and "threshold" in result.mismatch(
        loaded.set_threshold(0.4)
    )
    with pytest.raises(ValueError, match="another fitted model"):
        result.mismatch(classifier().fit(X, y))


def test_training_rows_are_not_called_a_validation(model):
    rows, labels = clinic()
    assert ml.validate(model, rows[::-1], labels[::-1]).kind == "Training"


def test_the_auc_interval_is_about_delongs(model):
    rows, labels = clinic(400, seed=2)
    labels = labels.where(np.arange(400) % 6 > 0, labels.to_numpy()[::-1])
    risk, sick = model.predict_proba(rows)[:, 0], (labels == "disease").to_numpy()
    wins = risk[sick][:, None] > risk[~sick]
    error = np.sqrt(sum(own.var(ddof=1) / len(own) for own in (wins.mean(0), wins.mean(1))))
    _, low, high = ml.validate(model, rows, labels).metrics.loc["roc_auc"]
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.12)


def test_repeats_of_a_subject_add_no_certainty(model, result):
    again = np.tile(np.arange(200), 4)
    found = ml.validate(model, X.iloc[again], y.iloc[again], groups=again)
    assert (found.num_rows, found.num_groups) == (800, 200)
    np.testing.assert_allclose(
        found.metrics.loc["roc_auc"], result.metrics.loc["roc_auc"], atol=0.01
    )


def test_net_benefit_follows_its_formula(model, result):
    risk, sick = model.predict_proba(X)[:, 0], y == "disease"
    for level, row in result.decision_curve([0, 0.1, 0.65]).iterrows():
        worth = np.where(sick, 1, -level / (1 - level))
        assert row.tolist() == pytest.approx([(worth * (risk >= level)).mean(), worth.mean(), 0])


@pytest.mark.slow
@pytest.mark.floors
def test_net_benefit_equals_that_of_dcurves(model, result):
    dcurves = pytest.importorskip("dcurves")
    table = pd.DataFrame({"sick": 1 * (y == "disease"), "risk": model.predict_proba(X)[:, 0]})
    ours = result.decision_curve()
    theirs = dcurves.dca(table, "sick", ["risk"], thresholds=ours.index.tolist())
    for name, own in {"model": "risk", "treat all": "all", "treat none": "none"}.items():
        np.testing.assert_allclose(ours[name], theirs.net_benefit[theirs.model == own], atol=1e-12)


def test_a_subgroup_scores_as_it_would_alone(model, result):
    table = result.by(X.pain)
    assert table.index.names == ["pain", "metric"]
    assert (
        table.rows.xs("accuracy", level=1).to_dict()
        == X.pain.fillna("missing").value_counts().to_dict()
    )
    mild = X.pain == "mild"
    alone = ml.validate(model, X[mild], y[mild]).metrics
    pd.testing.assert_frame_equal(table.loc["mild"][list(alone)], alone)
    with pytest.raises(ValueError, match="Bin numbers"):
        result.by(X.marker)


def test_a_group_gets_the_mean_of_its_log_odds(model):
    subject = y + (pd.Series(range(200), y.index) % 20).astype(str)
    found = ml.validate(model, X, y, subject, unit="group")
    expected = pd.Series(-model.decision_function(X), y.index).groupby(subject).mean()
    np.testing.assert_allclose(found.predictions.score[expected.index], expected)
    assert (
        (found.probabilities["disease"] > 0.3) == (found.predictions.predicted == "disease")
    ).all()
    assert (found.num_rows, found.num_groups) == (200, len(expected))
    nested = ml.assess(classifier(), X, y, subject, unit="group", cv=2, permutations=1)
    assert len(nested.predictions) == len(expected)


def test_few_rows_one_class_and_empty_rows_are_scored_as_far_as_they_can_be(model):
    assert ml.validate(model, X[:1], y[:1]).metrics.estimate["accuracy"] in (0, 1)
    well = y == "healthy"
    table = ml.validate(model, X[well], y[well], groups=np.zeros(well.sum())).metrics
    assert table.loc["roc_auc"].isna().all() and table.loc["specificity"].notna().all()
    padded = X.reindex([*X.index, "blank"])
    assert ml.validate(model, padded, y.reindex(padded.index)).num_rows == 200
    with pytest.raises(ValueError, match="'ill', but the model knows only"):
        ml.validate(model, X, y.replace("disease", "ill"))


def test_fitted_rivals_and_pipelines_are_scored_on_the_same_rows():
    (train, labels), (rows, truth) = plain(), plain(seed=1)
    pipeline = make_pipeline(StandardScaler(), classifier(positive=True)).fit(train, labels)
    rival = LogisticRegression().fit(train[["a"]], labels)
    found = ml.validate(pipeline, rows, truth, compare={"a": rival})
    ahead = pipeline.score(rows, truth) - rival.score(rows[["a"]], truth)
    assert found.comparison.estimate["a", "accuracy"] == pytest.approx(ahead)
    with pytest.raises(ValueError, match="must be a fitted model"):
        ml.validate(pipeline, rows, truth, compare={"a": ["a"]})


def test_one_split_counts_only_the_rows_that_it_scored():
    found = ml.assess(classifier(), X, y, cv=ShuffleSplit(1, test_size=60, random_state=0))
    assert (
        found.num_rows == 60 and "60 rows" in found.description and "200" not in found.description
    )


def test_an_assessment_knows_its_table_and_settings(tmp_path):
    model, heard = classifier().fit(X, y), []
    model.subscribe(heard.append)
    found = ml.assess(model, X, y, cv=2, baseline=False)
    assert found.mismatch(model) == "" and key_of(model) == found.key == heard[-2].key
    assert found.model is model and pickle.loads(pickle.dumps(found)).model is None
    assert found.mismatch(classifier().fit(X.iloc[::-1, ::-1], y[::-1])) == ""
    assert "'smoker'" in found.mismatch(classifier().fit(X.drop(columns="smoker"), y))
    assert "threshold" in found.mismatch(classifier(threshold=0.2).fit(X, y))
    model.save(tmp_path / "m")
    assert "saved model" in found.mismatch(ml.load(tmp_path / "m"))
    assert "by hand" in found.mismatch(model.set_num_features(2))
    for other in (clinic(), clinic(200, seed=2), (X, y.to_numpy()[::-1])):
        with pytest.raises(ValueError, match="another table"):
            found.mismatch(classifier().fit(*other))


def test_columns_and_unfitted_rivals_learn_from_the_models_own_table(model):
    compare = {"age": ["age"], "bare": LogisticRegression()}
    found, (rows, labels) = ml.validate(model, X, y, compare=compare), clinic()
    alone = ml.validate(classifier(threshold=0.3).fit(rows[["age"]], labels), X, y)
    pd.testing.assert_frame_equal(found.compared.loc["age"], alone.metrics)
    encode = model.predictor_.encode
    risk = LogisticRegression().fit(encode(rows), labels).predict_proba(encode(X))[:, 0]
    assert found.compared.estimate["bare", "sensitivity"] == (risk > 0.3)[y == "disease"].mean()
    assert not hasattr(compare["bare"], "coef_")


def test_rivals_take_an_array_where_the_model_had_a_frame_and_the_reverse():
    (train, labels), (rows, truth) = plain(), plain(seed=1)
    found = [
        ml.validate(
            classifier(positive=True).fit(seen, labels), new, truth, compare={"a": [0]}
        ).compared.estimate["a", "roc_auc"]
        for seen, new in ((train, rows), (train.to_numpy(), rows), (train, rows.to_numpy()))
    ]
    assert found == pytest.approx([found[0]] * 3)


def test_a_threshold_for_the_other_class_is_another_recipe(model):
    found = ml.assess(model, *clinic(), positive="healthy", cv=2, baseline=False)
    assert "positive" in found.mismatch(model)


def test_a_cohort_of_one_class_is_warned_of_even_if_weights_made_it(model):
    well = np.asarray(y != "disease")
    with pytest.warns(ml.TableWarning, match="roc_auc is NaN, because these rows have"):
        alone = ml.validate(model, X[well], y[well]).metrics.estimate
    with pytest.warns(ml.TableWarning, match=f"{sum(~well)} rows whose sample_weight is 0"):
        weighted = ml.validate(model, X, y, sample_weight=1.0 * well).metrics.estimate
    pd.testing.assert_series_equal(alone, weighted)
    assert alone["specificity"] == pytest.approx(np.mean(model.predict(X[well]) != "disease"))
