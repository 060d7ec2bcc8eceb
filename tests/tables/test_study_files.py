"""Tables as a study's own files hold them: named samples, rounded exports and coded scales."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

import mistic_lab as ml
from mistic_lab.tables.notices import quietly
from mistic_lab.tables.reading import read_training


def noise(rows, columns=8, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("v"), rng.integers(0, 2, rows)


@pytest.mark.parametrize("in_index", [False, True])
@pytest.mark.parametrize("name", ["S{}_v{}", "{:03}-{}", "run1_P{}.{}", "P{}V{}_plasma"])
def test_subjects_are_found_in_the_names_of_their_samples(name, in_index):
    subjects, status = noise(40)
    who = np.repeat(np.arange(40), 4)
    X, y = subjects.iloc[who].reset_index(drop=True) + 0.3 * noise(160, seed=1)[0], status[who]
    y[3] ^= 1
    names = [name.format(k, row % 4) for row, k in enumerate(who)]
    X = X.set_axis(names) if in_index else X.assign(tube=names)
    found = []
    np.testing.assert_array_equal(read_training(X, y, tell=found.append).rows.subjects, who)
    advice = found[0].message.split("Pass groups=")[1].split(" to confirm")[0]
    np.testing.assert_array_equal(pd.factorize(eval(advice))[0], who)


@pytest.mark.parametrize("name", ["{kind}_{row}", "plate{plate}_{row}", "S{row}"])
def test_names_of_independent_samples_make_no_groups(name):
    X, y = noise(160)
    names = [name.format(kind=["case", "ctrl"][y[k]], plate=k // 8, row=k) for k in range(160)]
    with quietly():
        assert read_training(X.assign(tube=names), y).rows.subjects is None


@pytest.mark.parametrize(
    "saved", [lambda X: X.round(4), lambda X: X.round(2), lambda X: X.map("{:.3g}".format)]
)
def test_rounded_training_rows_are_no_validation(saved):
    def exported(X):
        return saved(X).astype(float).reset_index(drop=True)

    X, y = noise(160)
    model = ml.MisticClassifier(search="none").fit(X[:100], y[:100])
    assert ml.validate(model, exported(X[40:100]), y[40:100]).kind == "Training"
    assert ml.validate(model, exported(X[100:]), y[100:]).kind == "Validation"
    model.fit(exported(X[:100]), y[:100])
    assert ml.validate(model, X[40:100], y[40:100]).kind == "Training"


def test_score_reads_its_arguments_as_fit_does():
    X, y = noise(60)
    X, y = X.assign(w=1.0 + np.arange(60) % 5), pd.Series(y)
    model = ml.MisticClassifier(search="none").fit(X, y, sample_weight="w")
    expected = accuracy_score(y, model.predict(X), sample_weight=X.w)
    for weights in ("w", X[["w"]].to_numpy()):
        assert model.score(X, y, sample_weight=weights) == pytest.approx(expected)
    with pytest.raises(ValueError, match="negative"):
        model.score(X, y, sample_weight=X.w - 2)
    with pytest.raises(ValueError, match="sample_weight has the row labels of X in another order"):
        model.score(X, y, sample_weight=X.w[::-1])
    with pytest.raises(ValueError, match="y has the row labels of X in another order"):
        model.score(X, y[::-1])


@pytest.mark.parametrize(
    ("values", "code"),
    [([1, 2, 3, 4, 9], 9), ([-9, 1, 3, 5, 7, 8], -9), (range(1, 10), None), ([-1, 0, 1, 2], None)],
)
def test_screen_names_a_code_in_a_short_scale(values, code):
    X, y = noise(120)
    found = ml.screen(X.assign(grade=np.resize(values, 120)), y).columns.sentinel.dropna()
    assert found.get("grade") == code


def test_a_blank_category_is_not_said_to_be_below_a_detection_limit():
    X, y = noise(120)
    X["slope"] = pd.Series(np.resize(["up", "flat", "down"], 120)).mask((y == 1) & (X.v0 < 1))
    [message] = ml.screen(X, y).findings.query("level == 'warning'").message
    assert "gaps={'slope': 'typical'}" in message
    assert "detection" not in message
    assert ml.screen(X, y, gaps={"slope": "typical"}).findings.query("level == 'warning'").empty


def test_the_methods_describe_no_step_that_the_panel_did_not_get(tmp_path):
    def written(X):
        model = ml.MisticClassifier(search="none").fit(X, y)
        ml.report(model, X[:3], path=tmp_path / "report.html")
        return (tmp_path / "report.html").read_text("utf-8")

    X, y = noise(400, 2)
    plain, awkward = written(X), written(np.exp(X).assign(v1=X.v1.mask(X.index < 20)))
    for words in ("log-like scale", "with random values"):
        assert words in awkward
        assert words not in plain
