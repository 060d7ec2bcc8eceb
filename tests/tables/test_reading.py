import datetime
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from mistic_lab import TableWarning
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.reading import read_training
from tests.estimators.samples import clinic, plain


def space_of(X):
    return learn_space(read_training(X).table, scaling="standard")


def encoded(X, space=None):
    space = space or space_of(X)
    return space.encode(space.read(X))


def test_numbers_are_scaled_as_scikit_learn_scales_them():
    X = plain()[0] * [1e-9, 1, 1e9, 3] + [0, 1e6, 0, -2]
    np.testing.assert_allclose(encoded(X), StandardScaler().fit_transform(X), atol=1e-9)


def test_gaps_take_the_training_median_and_commonest_category():
    space = space_of(pd.DataFrame({"n": [1, 2, 90, None], "c": ["u", "v", "v", None]}))
    filled = space.decode(encoded({"n": np.nan, "c": None}, space))
    assert filled.iloc[0].tolist() == [pytest.approx(2), "v"]


def test_a_categorical_feature_has_the_variance_of_a_numeric_one():
    X = clinic()[0][["age", "pain", "smoker"]]
    variances = space_of(X).sum_by_feature(encoded(X).var(axis=0))
    np.testing.assert_allclose(variances, 1)


def test_decoding_undoes_encoding():
    X = clinic()[0].dropna()
    back = space_of(X).decode(encoded(X)).set_axis(X.index)
    pd.testing.assert_frame_equal(back.astype(object), X.astype(object), check_exact=False)


RETYPED = {
    "nullable": lambda X: X.convert_dtypes(),
    "objects": lambda X: X.astype(object),
    "category": lambda X: X.astype({"pain": "category", "smoker": "category"}),
    "uint8": lambda X: X.astype({"age": np.uint8}),
    "numbers as text": lambda X: X.assign(age=X.age.map(" {} ".format)),
    "gaps as text": lambda X: X.astype(object).where(X.notna(), "?"),
    "stray spaces": lambda X: X.assign(pain=X.pain.where(X.age < 50, " " + X.pain + "\xa0")),
    "csv": lambda X: pd.read_csv(io.StringIO(X.to_csv(index=False))),
    "records": lambda X: X.to_dict("records"),
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
}


@pytest.mark.parametrize("retype", RETYPED.values(), ids=RETYPED)
def test_other_dtypes_read_alike_in_training_and_later(retype):
    X = clinic()[0]
    np.testing.assert_allclose(encoded(retype(X)), encoded(X), atol=1e-12)
    np.testing.assert_allclose(encoded(retype(X), space_of(X)), encoded(X), atol=1e-12)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.iloc[:, ::-1],
        lambda X: X.rename(columns=lambda name: f" {name.upper()} "),
        lambda X: X.assign(seen=pd.Timestamp("2020-01-01")),
        lambda X: X.assign(pain=X.pain.str.title()),
        lambda X: X.assign(smoker=X.smoker.astype(int)),
        lambda X: X.assign(smoker=X.smoker.map({True: "TRUE", False: "FALSE"})),
    ],
)
def test_later_tables_are_matched_by_name_and_spelling(change):
    X = clinic()[0]
    np.testing.assert_array_equal(encoded(change(X), space_of(X)), encoded(X))


def test_one_row_can_be_a_series_or_a_mapping():
    X = clinic()[0]
    for row in (X.iloc[1], X.iloc[1].to_dict()):
        np.testing.assert_array_equal(encoded(row, space_of(X)), encoded(X)[1:2])


def test_numbered_columns_are_names_too():
    X = pd.DataFrame(plain()[0].to_numpy())
    np.testing.assert_array_equal(encoded(X.iloc[:, ::-1], space_of(X)), encoded(X))


def test_a_missing_column_is_not_replaced_by_its_twin_in_another_case():
    X = plain()[0].set_axis(["ab", "AB", "c", "d"], axis=1)
    with pytest.raises(ValueError, match="lacks 'AB'"):
        space_of(X).subset(np.array([1])).read(X.drop(columns="AB"))


def test_an_unseen_category_is_reported_and_counts_as_none():
    X = clinic()[0][["pain"]]
    with pytest.warns(TableWarning, match="'pain' has 'dull'") as caught:
        assert not encoded({"pain": "dull"}, space_of(X)).any()
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="b"), "lacks 'b'"),
        (lambda X: X.assign(e=1).to_numpy(), "5 features.*expecting 4"),
        (lambda X: X.assign(b=np.inf), "'b' has inf in row 0"),
        (lambda X: X.assign(b="high"), "'b' has 'high' in row 0"),
        (lambda X: X.assign(b=1j), "Complex.*'b'"),
        (lambda X: pd.concat([X, X.b], axis=1), "More than one column could be 'b'"),
        (lambda X: X.to_numpy()[0], "Reshape"),
        (lambda X: [[1, 2, 3, 4], [1]], "differ in length"),
        (lambda X: X[:0], "0 sample"),
    ],
)
def test_an_unreadable_later_table_is_refused_with_the_cause(change, message):
    X = plain()[0]
    with pytest.raises((TypeError, ValueError), match=message):
        space_of(X).read(change(X))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "<0.1", "ND"], "'ND' in row 2.*gaps=.low"),
        (["1,5", "2,5", "3"], "'1,5' in row 0"),
        ([f"{k} mmHg" for k in range(12)], "'0 mmHg'"),
        (["1", "2", "#DIV/0!"], "'#DIV/0!'"),
        (["Aa", "AA", "aa"], "both 'Aa' and 'AA'"),
        (["AaBb", "AABB"], "both"),
        (pd.Categorical([*range(20, 60), "Refused"]), "'Refused' in row 40"),
        (["2021-03-04", "2021-03-04", "04/03/2021"], "dates"),
        (pd.date_range("2020", periods=3), "dates"),
        ([datetime.date(2020, 1, 1)] * 3, "dates"),
        ([1.0, np.inf], "inf in row 1"),
        ([1.0, 1e200], "too large"),
        ([[1], [2]], "holds a list"),
    ],
)
def test_an_ambiguous_training_column_is_refused_by_name(cells, message):
    with pytest.raises((TypeError, ValueError), match=f"'odd'.*{message}"):
        space_of(pd.DataFrame({"odd": cells}))


def test_declared_categories_may_differ_in_case_or_look_like_numbers():
    X = pd.DataFrame({"gene": ["AA", "Aa", "aa"], "stage": ["1.5", "1.5", "3a"]}, dtype="category")
    with pytest.warns(TableWarning, match="'gene'"):
        space = space_of(X)
    assert space.read(X).to_dict("list") == X.to_dict("list")


@pytest.mark.parametrize("other", ["male", "MALE", "male."])
def test_words_that_differ_only_in_case_are_one_category(other):
    X = {"sex": [other, "Male", "Male", "Female"], "smokes": ["no", "No", "yes", "no"]}
    sex, smokes = space_of(X).features
    assert (sex.categories, smokes.categories) == (("Female", "Male"), ("no", "yes"))


def test_composed_and_decomposed_accents_are_one_category():
    (feature,) = space_of({"town": ["Bogot\xe1", "Bogota\u0301", "Lima"]}).features
    assert feature.categories == ("Bogot\xe1", "Lima")


def test_duplicate_column_names_are_refused():
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        space_of(plain()[0].set_axis(list("abca"), axis=1))
