import numpy as np
import pandas as pd
import pytest

from mistic_lab import MisticClassifier, MisticRegressor, TableWarning
from tests.estimators.samples import QUICK, clinic, plain


def fit(X, y, groups=None, **params):
    return MisticClassifier(**{**QUICK, **params}).fit(X, y, groups)


def assert_same_model(one, other, X):
    assert one.selected_features_ == other.selected_features_
    np.testing.assert_allclose(one.decision_function(X), other.decision_function(X), atol=1e-9)


def test_a_mixed_table_gives_the_true_panel_and_needs_no_other_column():
    (X, y), (new, truth) = clinic(), clinic(400, seed=1)
    model = MisticClassifier(max_features=2).fit(X, y)
    assert sorted(model.selected_features_) == ["age", "pain"]
    assert model.score(new[["pain", "age"]], truth) > 0.85
    assert sorted(model.feature_table_.index) == sorted(X.columns)


def test_units_and_column_order_change_nothing():
    X, y = plain()
    other = (X * [1e-6, 1e6, 1, 30] + [0, 5e7, -3, 0]).iloc[:, ::-1]
    clean, scaled = MisticClassifier().fit(X, y), MisticClassifier().fit(other, y)
    assert scaled.selected_features_ == clean.selected_features_
    np.testing.assert_allclose(scaled.predict_proba(other), clean.predict_proba(X), atol=0.01)


def test_the_units_of_a_regression_target_change_nothing():
    X = plain()[0]
    y = X.a + np.sin(2 * X.b)
    small, large = MisticRegressor().fit(X, y), MisticRegressor().fit(X, 1e5 * y + 7)
    assert small.score(X, y) > 0.9
    np.testing.assert_allclose(large.predict(X), 1e5 * small.predict(X) + 7, atol=1)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("name", [f"case_{k}" for k in range(80)]),
        ("Unnamed: 0", np.arange(80)),
        ("ticket", np.random.default_rng(0).permutation(80) + 1000),
        ("patient_id", np.arange(80) ** 2),
        ("row", np.r_[80:10:-1, np.nan, 9:0:-1]),
        ("sample", [f"{k}A" if k % 9 == 0 else str(k) for k in range(80)]),
    ],
)
def test_an_identifier_is_left_out_by_name(name, column):
    X, y = plain()
    with pytest.warns(TableWarning, match=f"identifiers.*{name}"):
        model = fit(X.assign(**{name: column}), y)
    assert model.ignored_features_ == {name: "identifier"}
    assert_same_model(model, fit(X, y), X)


@pytest.mark.filterwarnings("error")
def test_keep_overrules_a_suspicion():
    X, y = plain()
    assert "day" in fit(X.assign(day=np.arange(80)), y, keep=["day"]).selected_features_


@pytest.mark.filterwarnings("error")
def test_constant_empty_and_group_columns_are_listed_last_and_change_nothing():
    X, y = plain()
    site = np.array(list("uvwx"))[np.arange(80) % 4]
    model = fit(X.assign(one=1, blank=None, site=site), y, "site")
    reasons = {"one": "constant", "blank": "empty", "site": "same as groups"}
    assert model.ignored_features_ == reasons
    assert model.feature_table_.index[-3:].tolist() == list(reasons)
    assert_same_model(model, fit(X, y, site), X)


def test_empty_rows_are_skipped_and_positions_still_point_into_the_table():
    X, y = clinic()
    index = X.index.insert(3, "spacer").append(pd.Index(["footer"]))
    model, clean = fit(X.reindex(index), y.reindex(index)), fit(X, y)
    assert_same_model(model, clean, X)
    support = model.support_vectors_
    assert support.index.tolist() == clean.support_vectors_.index.tolist()
    assert index[support.position].tolist() == support.index.tolist()
    assert support["class"].tolist() == y[support.index].tolist()


def test_duplicate_row_labels_are_kept():
    X, y = plain()
    labels = ["twin"] * 80
    model = fit(X.set_axis(labels), y.set_axis(labels))
    assert_same_model(model, fit(X, y), X)
    assert model.explain(X.set_axis(labels)[:3]).row_labels.tolist() == labels[:3]


@pytest.mark.parametrize(
    "labels",
    [
        (0, 1),
        (-1.5, 2.5),
        ("no", "yes"),
        (" no", " yes"),
        (1, "a"),
        pd.to_datetime(["2001", "2002"]),
    ],
)
def test_labels_of_any_type_come_back_as_they_were(labels):
    X, y = plain()
    expected = [labels[int(flag)] for flag in fit(X, y).predict(X)]
    assert fit(X, [labels[int(flag)] for flag in y]).predict(X).tolist() == expected


def test_a_label_with_stray_spaces_joins_its_class():
    X, y = clinic()
    typed = y.where(np.arange(len(y)) > 3, y + " ")
    assert fit(X, typed).predict(X).tolist() == fit(X, y).predict(X).tolist()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, y.mask(X.index == "patient 7")), "'diagnosis'.*missing.*'patient 7'"),
        (lambda X, y: (X, y.mask(X.age > 70, y.str.upper())), "'diagnosis'.*both"),
        (lambda X, y: (X, y[::-1]), "another order"),
        (lambda X, y: (X, y[1:]), "120 rows, but y has 119"),
        (lambda X, y: (X.join(y), y), "'diagnosis' of X is the target"),
        (lambda X, y: (X.assign(copy=y), y.to_numpy()), "'copy' of X is the target"),
        (lambda X, y: (X, X.marker.fillna(0.5)), "continuous.*MisticRegressor"),
        (lambda X, y: (X, y.mask(X.index == "patient 7", "typo")), "only one row of 'typo'"),
        (lambda X, y: (X, ["same"] * len(y)), "one class"),
        (lambda X, y: (X, y, X.pain), "groups.*'pain'.*missing"),
        (lambda X, y: (X, y, y), "2 or more groups"),
        (lambda X, y: (X[["age"]] * 0, y), "no usable column: 'age'"),
    ],
)
def test_a_doubtful_target_or_group_is_refused_with_the_cause(spoil, message):
    with pytest.raises(ValueError, match=message):
        fit(*spoil(*clinic()))


def test_a_column_derived_from_the_target_is_pointed_out():
    X, y = clinic()
    with pytest.warns(TableWarning, match="'ward' alone gives the target away"):
        fit(X.assign(ward=y.str[0] + X.smoker.astype(str)), y)


def test_editing_the_table_after_the_fit_changes_nothing():
    X, y = plain()
    array, labels = X.to_numpy(copy=True), y.to_numpy(copy=True)
    model, untouched = fit(array, labels), fit(X.to_numpy(), y)
    array[:], labels[:] = 0, False
    assert_same_model(model.set_num_features(3), untouched.set_num_features(3), X.to_numpy())


def test_values_that_overflow_the_kernel_are_refused():
    X, y = plain()
    with pytest.raises(ValueError, match="overflows in row"):
        fit(X, y, kernel="polynomial", scaling="standard").predict(X * 1e300)


def test_blocks_of_a_long_table_join_up(monkeypatch):
    X, y = clinic()
    model = fit(X, y)
    whole = model.predict_proba(X)
    monkeypatch.setattr("mistic_lab.model.trust._CELLS_AT_ONCE", 50)
    np.testing.assert_allclose(model.predict_proba(X), whole, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "argument"),
    [("explain", "target"), ("explain", "toward"), ("counterfactuals", "target")],
)
def test_values_for_each_row_are_refused_in_another_order(method, argument):
    X, y = plain()
    with pytest.raises(ValueError, match=f"{argument} has the row labels of X in another order"):
        getattr(fit(X, y), method)(X, **{argument: y[::-1]})


def test_a_name_in_place_of_the_target_says_what_to_pass():
    X, y = plain()
    with pytest.raises(ValueError, match=r"pass X\['sick'\]"):
        fit(X.assign(sick=y), "sick")


def test_a_scorer_that_cannot_read_the_labels_is_named():
    with pytest.raises(ValueError, match=r"scoring=.*f1_score.* cannot score this y"):
        fit(*clinic(), scoring="f1")


def test_the_target_in_other_numbers_is_pointed_out():
    X, y = clinic()
    sick = y == "disease"
    with pytest.warns(TableWarning, match="Each of 'code', 'grade' alone gives"):
        fit(X.assign(code=1 * sick, grade=sick * (1 + X.age % 4), visits=X.age % 3), y)
    X, _ = plain()
    kilograms = 70 + 10 * (X.a + X.b)
    with pytest.warns(TableWarning, match="Column 'pounds' alone gives"):
        MisticRegressor(**QUICK).fit(X.assign(pounds=(2.2046 * kilograms).round(1)), kilograms)


@pytest.mark.filterwarnings("error")
def test_a_measurement_that_merely_separates_the_classes_is_no_suspect():
    X, _ = plain()
    assert fit(X, X.a > 0).selected_features_[0] == "a"
