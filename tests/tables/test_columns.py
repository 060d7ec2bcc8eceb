"""Columns as people type them."""

import io

import numpy as np
import pandas as pd
import pytest
import sklearn

import mistic_lab as ml
from mistic_lab.tables.reading import read_training
from tests.estimators.samples import QUICK, clinic, plain

pytestmark = pytest.mark.filterwarnings("error::mistic_lab.TableWarning")
RNG = np.random.default_rng(0)
AGES, LEVELS = RNG.integers(20, 90, 100), RNG.lognormal(size=100).round(2)
DAYS = pd.Timestamp("2020-03-05") + pd.to_timedelta(RNG.integers(900, size=100), "D")


def saved(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


def read(cells):
    return read_training(saved(plain(len(cells))[0].assign(odd=cells)))


@pytest.mark.parametrize(("mark", "other"), [("x", ""), (1, ""), ("Severe", "None"), (True, "")])
def test_one_value_and_blanks_is_a_yes_no_feature(mark, other, tmp_path):
    X, y = plain()
    X = saved(X[["c", "d"]].assign(smoker=[mark if flag else other for flag in y]))
    with pytest.warns(ml.TableWarning, match="'smoker' alone gives the target away"):
        model = ml.MisticClassifier(max_features=1, **QUICK).fit(X, y)
    model.save(tmp_path / "model")
    for own in (model, ml.load(tmp_path / "model")):
        assert own.predict(X).tolist() == y.tolist()
        assert not own.predict(X[~y]).any() and own.predict(X[y]).all()
    assert model.check(X).trusted.all()


def test_other_gaps_are_imputed_and_empty_rows_make_no_feature():
    X = pd.DataFrame({"same": [7, 7, 7, None], "two": [1, None, 2, None], "n": [1, 2, 2, None]})
    found = read_training(X, ["u", "v", "u", None])
    assert found.left_out == {0: "constant"} and not found.table.categories


@pytest.mark.parametrize("text", ["ND", "failed", "below range"])
@pytest.mark.parametrize("numbers", [AGES, LEVELS], ids=["whole", "fractional"])
@pytest.mark.parametrize("share", [1, 20, 60, 97])
def test_measurements_with_any_share_of_text_are_refused(text, numbers, share):
    with pytest.raises(ValueError, match=f"'odd' has '{text}' in row {100 - share}, but"):
        read([*numbers[share:], *[text] * share])


@pytest.mark.parametrize(
    "spell", ["age: {}", "age={}", "{} years old", "{}mg", "pH {}.5", "1{0}/{0}", "{}%", "{},5"]
)
def test_numbers_with_words_are_refused(spell):
    with pytest.raises(ValueError, match=r"'odd' has .* in row 0, but otherwise looks numeric"):
        read(list(map(spell.format, AGES)))


@pytest.mark.parametrize(
    "form",
    ["%d %b %Y", "%Y-%m", "%B %d, %Y", "%b-%y", "%m/%Y", "%d.%m.%y", "%d%b%Y", "%a %d %b %Y %H:%M"],
)
def test_dates_are_refused_however_they_are_written(form):
    with pytest.raises(ValueError, match=r"'odd' has .* in row 0, and holds dates"):
        read(DAYS.strftime(form))


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "3+"],
        ["0", "1", "2", ">2"],
        ["1", "2a", "2b", "3"],
        ["100", "200", "placebo"],
        ["<40", "40-60", ">60"],
        ["10 mg", "20 mg"],
        ["grade: 1", "grade: 2"],
        ["MARCH1", "SEPT2", "DEC1"],
        [*map(str, range(1, 23)), "X", "Y", "MT"],
        [f"chr{k}" for k in range(1, 23)],
        [f"plate {k}" for k in range(15)],
    ],
    ids=lambda levels: levels[-1],
)
def test_short_lists_of_codes_are_categories(levels):
    assert sorted(read(np.resize(levels, 100)).table.categories[4]) == sorted(levels)


@pytest.mark.parametrize("spell", ["P{:03}", "{}_1", "patient {}", "GSM10{}", "20S{}", "12-3{}"])
def test_identifiers_are_no_measurements(spell):
    with pytest.warns(ml.TableWarning, match="Left out as identifiers"):
        assert read(list(map(spell.format, range(100)))).left_out == {4: "identifier"}


@pytest.mark.slow
def test_a_rare_code_reads_alike_in_every_fold_and_in_later_tables():
    X, y = plain()
    X["grade"] = ["3+", *np.resize(["1", "2"], 79)]
    model = ml.MisticClassifier(keep=["grade"], **QUICK)
    assert ml.assess(model, X, y, compare={"alone": ["grade"]}).num_rows == 80
    later = X[1:].astype({"grade": float})
    np.testing.assert_array_equal(model.fit(X, y).predict_proba(later), model.predict_proba(X[1:]))


def test_an_excluded_column_may_hold_anything():
    X, y = plain()
    model = ml.MisticClassifier(exclude=["seen"], **QUICK).fit(X.assign(seen=DAYS[:80]), y)
    assert model.ignored_features_ == {"seen": "excluded"}


@pytest.mark.parametrize("model", [ml.MisticClassifier(**QUICK), ml.MisticRegressor(**QUICK)])
def test_score_skips_empty_rows(model):
    X, y = clinic()
    y = y if hasattr(model, "predict_proba") else X.pop("age")
    index = X.index.insert(3, "spacer").append(pd.Index(["footer"]))
    assert model.fit(X, y).score(X.reindex(index), y.reindex(index)) == model.score(X, y)


def test_genes_in_rows_get_a_hint():
    X, y = plain()
    model = ml.MisticClassifier(**QUICK).fit(X, y)
    for call in (
        lambda: model.fit(X.T, y),
        lambda: model.fit(X.T.reset_index(), y),
        lambda: model.predict(X.T),
        lambda: model.predict(X.T.to_numpy()),
    ):
        with pytest.raises(ValueError, match="transpose"):
            call()


@pytest.mark.slow
def test_pandas_output_in_scikit_learn_has_no_effect():
    from mistic_lab.widgets import SupportVectorView

    X, y = clinic()
    plainly = ml.MisticClassifier(min_features=3, **QUICK).fit(X, y)
    with sklearn.config_context(transform_output="pandas"):
        model = ml.MisticClassifier(min_features=3, **QUICK).fit(X, y)
        assert SupportVectorView(model, X, y).figure().axes
        np.testing.assert_array_equal(model.predict_proba(X), plainly.predict_proba(X))


@pytest.mark.parametrize("seed", range(4))
def test_column_order_and_empty_rows_change_no_panel(seed):
    rng, (X, y) = np.random.default_rng(seed), clinic(90, seed)
    counts = pd.DataFrame(rng.negative_binomial(0.2, 0.05, (90, 12)), X.index).add_prefix("taxon")
    X = X.join(counts).assign(
        tick=np.where(rng.random(90) < 0.3, "x", None), one=1, patient_id=np.arange(90) // 2
    )
    index = X.index
    for number, place in enumerate(rng.integers(90, size=4)):
        index = index.insert(place, f"empty {number}")
    tables = (X, y), (X[rng.permutation(X.columns)], y), (X.reindex(index), y.reindex(index))
    with pytest.warns(ml.TableWarning, match="serves as the groups"):
        clean, *others = (ml.MisticClassifier().fit(*table) for table in tables)
    for other in others:
        assert other.selected_features_ == clean.selected_features_
        assert other.ignored_features_ == clean.ignored_features_
        np.testing.assert_allclose(other.predict_proba(X), clean.predict_proba(X), atol=0.01)


def test_score_skips_the_rows_of_gap_words_that_fit_skips():
    X, y = plain()
    padded = pd.concat([X, pd.DataFrame("NA", [80], X.columns)]), pd.Series(y).reindex(range(81))
    model = ml.MisticClassifier(**QUICK).fit(*padded)
    assert model.score(*padded) == model.score(X, y)


def test_a_few_conditions_in_many_replicates_are_no_identifiers():
    X = pd.DataFrame({"dose": [0, 5, 10, 20] * 20, "hours": [1, 2, 4, 8] * 20})
    assert read_training(X, RNG.normal(size=80), groups=False).left_out == {}


def test_a_mask_does_not_pass_for_the_columns_0_and_1():
    X = plain()[0].iloc[:, :4].set_axis(range(4), axis=1)
    with pytest.raises(ValueError, match="keep names False"):
        read_training(X, keep=[False, False, False, True])
