import re
from base64 import b64decode
from html import unescape
from importlib.metadata import version
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.svm import SVC

import mistic_lab as ml

pytestmark = pytest.mark.slow

rng = np.random.default_rng(0)
LABELS = [f"patient-{number:03}" for number in range(80)]
X = pd.DataFrame(rng.uniform(1013, 1987, (80, 3)), LABELS, ["=1+1", "b", "noise"])
AMOUNT = X["=1+1"] + X.b + rng.normal(0, 200, 80)
Y = pd.Series(np.where(AMOUNT > 3000, "sick", "well"), LABELS)


@pytest.fixture(scope="module")
def model():
    return ml.MisticClassifier(max_features=2, random_state=0).fit(X[:60], Y[:60])


@pytest.fixture
def write(tmp_path):
    def write(*arguments, **options):
        path = ml.report(*arguments, path=tmp_path / "report.html", exports=tmp_path, **options)
        return path.read_text("utf-8")

    return write


def sheet(folder, name, levels=1):
    return pd.read_csv(folder / f"{name}.csv", index_col=list(range(levels)))


def methods(page):
    return unescape(re.search(r'id="methods">.*?<p>(.*?)</p>', page, re.DOTALL)[1])


def test_each_score_is_labelled_by_how_it_was_earned(model, write, tmp_path):
    assessment = ml.assess(model, X[:60], Y[:60], cv=2, positive="sick")
    page = write(model, X[30:], Y[30:], assessment=assessment)
    scores = sheet(tmp_path, "performance", 2).estimate
    for kind, rows in {"Training": slice(30, 60), "Held-out": slice(60, 80)}.items():
        auc = roc_auc_score(Y[rows], model.decision_function(X[rows]))
        assert scores[kind, "roc_auc"] == pytest.approx(auc)
        found = model.predict(X[rows][Y[rows] == "sick"]) == "sick"
        assert scores[kind, "sensitivity"] == pytest.approx(found.mean())
        assert f"<td>{auc:.3f} " in page
    assert "toward sick" in methods(page)
    assert scores["Nested"].tolist() == pytest.approx(assessment.metrics.estimate.tolist())

    assert sheet(tmp_path, "predictions").predicted.tolist() == model.predict(X[30:]).tolist()
    assert "'=1+1" in sheet(tmp_path, "evidence").index
    figures = {path.stem: ElementTree.parse(path).getroot().tag for path in tmp_path.glob("*.svg")}
    assert sorted(figures) == ["heatmap", "roc", "selection", "stability", "summary"]
    assert set(figures.values()) == {"{http://www.w3.org/2000/svg}svg"}


def test_nothing_of_the_other_rows_is_in_the_file(write, tmp_path):
    train, shown = X[:59].copy(), X[70:].copy()
    shown.iloc[0, 0] = np.nan  # It is filled with the median, which is another row's value.
    model = ml.MisticRegressor(search="none", random_state=0).fit(train, AMOUNT[:59])
    assessment = ml.assess(model, train, AMOUNT[:59], cv=2, baseline=False)
    # So high a target takes the counterfactuals to the ends of the training ranges.
    target = float(model.predict(train).max())
    plain = model.counterfactuals(shown, target=target).changes().counterfactual
    assert plain.max() > 0.98 * train.max().min()

    page = write(model, shown, AMOUNT[70:], assessment=assessment, target=target)
    blobs = [b64decode(blob) for blob in re.findall(r'(?:base64,|base64__": ")([^"]*)"', page)]
    text = page + "".join(blob.decode("latin-1") for blob in blobs)
    assert set(re.findall(r"patient-\d+", text)) == set(shown.index)
    numbers = np.array(re.findall(r"\b\d{4}\.\d+", text), float)
    secrets = np.append(train.to_numpy(), AMOUNT[:59])
    assert AMOUNT.iloc[71] in numbers
    assert np.abs(numbers[:, None] - secrets).min() > 1e-6
    assert not any(secret.tobytes() in blob for secret in secrets for blob in blobs)


def test_the_methods_paragraph_follows_the_settings(write):
    model = ml.MisticClassifier(kernel="linear", search="forward", grid={"C": [3]}, cv=4)
    model.fit(X, Y, groups=np.arange(80) // 2).set_num_features(2)
    page = write(model, X[:1], immutable="b", max_changes=1)
    for fact in [
        "linear kernel",
        "80 rows in 40 groups",
        "forward search",
        "4 validation splits",
        "set by hand",
        "2 features (C = 3",
        "leaving b unchanged, changing at most 1 feature",
        f"scikit-learn {version('scikit-learn')}",
    ]:
        assert fact in methods(page)
    assert "Not measured" in page


def test_a_loaded_model_still_notices_training_rows(model, write, tmp_path):
    model.save(tmp_path / "model.mistic")
    loaded = ml.load(tmp_path / "model.mistic")
    for rows, kind in [(slice(60), "Training"), (slice(60, 80), "Held-out")]:
        write(loaded, X[rows], Y[rows])
        assert set(sheet(tmp_path, "performance").index) == {kind}


def test_an_svm_set_is_reported_from_arrays(write, tmp_path):
    scaled = (X.to_numpy() - 1500) / 300
    cv = ml.cvSet(scaled[:60], Y.to_numpy()[:60])
    cv.classification(num_sets=3)
    model = ml.svmSet(SVC(kernel="precomputed"), cv, ml.score_svc().score)
    model.greedy_backward_selection([ml.paramSet({"C": 2}, {"gamma": 0.25})])
    page = write(model, scaled[55:], Y.to_numpy()[55:])
    assert "was fitted on: 20 of 25" in page
    assert all(
        fact in methods(page) for fact in ["3 validation splits", "backward", "C = 2, gamma = 0.25"]
    )
    assert sheet(tmp_path, "predictions").predicted.tolist() == model.predict(scaled[55:]).tolist()


def test_a_novelty_detectors_sensitivity_is_for_outliers(write, tmp_path):
    model = ml.MisticNoveltyDetector(inlier_label="well", search="none").fit(X[:60], Y[:60])
    write(model, X[60:], Y[60:])
    caught = model.predict(X[60:][Y[60:] == "sick"]) == -1
    scores = sheet(tmp_path, "performance", 2).estimate
    assert scores["Held-out", "sensitivity"] == pytest.approx(caught.mean())


def test_bad_input_is_named_and_leaves_the_old_report(model, write, tmp_path):
    (tmp_path / "report.html").write_text("old")
    for arguments, options, error, message in [
        ((ml.MisticClassifier(), X), {}, NotFittedError, "not fitted"),
        ((SVC(), X), {}, TypeError, "not SVC"),
        ((model, X, Y[:5]), {}, ValueError, "y has 5"),
        ((model, X, Y.str.upper()), {}, ValueError, "not one of the classes"),
        ((model, X[["noise"]]), {}, ValueError, "X lacks"),
        ((model, X), {"assessment": 0.9}, TypeError, "must come from assess"),
    ]:
        with pytest.raises(error, match=message):
            write(*arguments, **options)
    assert (tmp_path / "report.html").read_text() == "old"
    with pytest.raises(FileNotFoundError, match="nowhere' does not exist"):
        ml.report(model, X, path=tmp_path / "nowhere" / "report.html")


def test_an_assessment_of_another_recipe_is_not_passed_off_as_this_models(write, tmp_path):
    model = ml.MisticClassifier(kernel="poly", cv=KFold(2), grid={"C": [1]}).fit(X, Y)
    assessment = ml.assess(model, X, Y, cv=2, baseline=False)
    model.save(tmp_path / "saved")
    other = clone(model).set_params(max_features=1, n_jobs=1).fit(X, Y)

    def caveats(model):
        return re.findall("not those of.*?: (.*?)[.]", write(model, X[:2], assessment=assessment))

    assert caveats(ml.load(tmp_path / "saved")) == []
    # Once under the scores, and once in the methods.
    assert caveats(other) == ["it differs in max_features"] * 2
    assert caveats(model.set_num_features(1)) == ["its panel was set by hand afterwards"] * 2


@pytest.mark.parametrize(
    ("params", "fact"),
    [({"max_features": 1}, "a single ranking"), ({"refine": 2}, "simulated annealing")],
)
def test_a_panel_chosen_without_a_search_is_still_called_a_selection(write, params, fact):
    text = methods(write(ml.MisticClassifier(search="none", cv=2, **params).fit(X, Y), X[:2]))
    assert fact in text
    assert "No features were selected" not in text


def test_columns_with_two_header_rows(write, tmp_path):
    table = X.set_axis(pd.MultiIndex.from_product([["=blood"], X.columns]), axis=1)
    write(ml.MisticClassifier(cv=2).fit(table, Y), table[:2])
    assert sorted(sheet(tmp_path, "evidence").index) == sorted(map(str, table.columns))


def test_a_detector_reports_on_outliers_alone(write, tmp_path):
    detector = ml.MisticNoveltyDetector(inlier_label="well", cv=2).fit(X, Y)
    write(detector, X[Y == "sick"][:3], Y[Y == "sick"][:3])
    assert sheet(tmp_path, "predictions").observed.tolist() == [-1] * 3
    with pytest.raises(ValueError, match="No row has the inlier label"):
        write(detector, X[:2], [1, -1])
