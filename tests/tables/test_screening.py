import numpy as np
import pandas as pd
import pytest

import mistic_lab as ml
from tests.estimators.samples import QUICK, clinic, plain

pytestmark = pytest.mark.filterwarnings("error::mistic_lab.TableWarning")


def found(result):
    return {(row.level, row.kind, *row.columns) for row in result.findings.itertuples()}


def hospitals():
    X, y = clinic(200)
    site, rng = np.resize(["Oslo", "Lima", "Pune", "Graz"], 200), np.random.default_rng(1)
    return X.assign(
        site=site,
        cholesterol=np.where(site == "Graz", 0, rng.normal(240, 40, 200).round()),
        vessels=np.where(site == "Oslo", rng.integers(4, size=200), np.nan),
        batchy=rng.normal(size=200) + 20 * (site == "Lima"),
        biopsy=np.where(y == "disease", rng.normal(size=200), np.nan),
    ), y


@pytest.mark.parametrize("seed", range(5))
def test_a_clean_table_has_no_finding(seed):
    X, y = clinic(seed=seed)
    counts = np.random.default_rng(seed).negative_binomial(0.3, 0.02, (120, 200))
    result = ml.screen(X.join(pd.DataFrame(counts, X.index)), y, np.arange(120) % 3)
    assert result.findings.empty


def test_each_column_is_described():
    X, y = clinic()
    X = X.assign(level=np.exp(X.age / 5), tick=np.where(X.age % 2, "x", None), one=1)
    columns = ml.screen(X, y).columns
    assert columns.read_as.tolist() == [
        *("number", "category", "number", "category"),
        *("number, log axis", "yes/no", "left out: constant"),
    ]
    assert columns.gaps[:5].tolist() == X.isna().sum()[:5].tolist()
    assert columns.distinct[:5].tolist() == X.nunique()[:5].tolist()


def test_sentinels_and_what_gives_away_the_site_or_target_are_found():
    X, y = hospitals()
    X.loc["patient 3", ["age", "pain"]] = 999, "sevre"
    result = ml.screen(X, y, "site")
    assert found(result) == {
        ("note", "sentinel", "age"),
        ("note", "stray category", "pain"),
        ("note", "sentinel", "cholesterol"),
        ("note", "gives away the target", "biopsy"),
        ("warning", "gaps follow the target", "biopsy"),
        *(("note", "gives away the group", k) for k in ("cholesterol", "vessels", "batchy")),
    }
    assert "'cholesterol' is 0 in 100% of the rows of group 'Graz', and in 0%" in repr(result)
    assert result.columns.sentinel.dropna().to_dict() == {"age": 999, "cholesterol": 0}
    assert result.classes.stack().to_dict() == pd.crosstab(X.site, y).stack().to_dict()


def test_a_site_of_one_class_is_pointed_out():
    X, y = plain()
    site = np.where(y & (X.c > 0), "clinic", "town")
    assert found(ml.screen(X, y, site)) == {("note", "lopsided group")}


def test_everything_that_fit_would_refuse_is_listed_at_once_in_its_words():
    X, y = clinic()
    X = X.assign(seen="05 Mar 2020", dose=["ND", *np.linspace(1, 9, 119)], size=np.inf, copy=y)
    rows = np.r_[:120, :10]
    result = ml.screen(X.iloc[rows], y.iloc[rows])
    assert found(result) == {
        ("error", "dates", "seen"),
        ("error", "text among numbers", "dose"),
        ("error", "infinity", "size"),
        ("error", "gives away the target", "copy"),
        ("warning", "copied rows"),
    }
    with pytest.raises(ValueError) as refusal:
        ml.MisticClassifier().fit(X, y)
    assert str(refusal.value) == result.findings.message[0]
    assert found(ml.screen(X[["age"]], y.shift())) == {("error", "target")}


def test_a_quantity_or_no_target_has_no_class_counts():
    X, _ = plain()
    assert ml.screen(X, X.a + X.b).classes is None and ml.screen(X).classes is None


def test_a_fitted_model_has_the_findings_of_its_table(tmp_path):
    X, y = hospitals()
    with pytest.warns(ml.TableWarning, match="gaps in 'biopsy'"):
        model = ml.MisticClassifier(**QUICK).fit(X, y, "site")
    assert repr(model.fitted_.screening) == repr(ml.screen(X, y, "site"))
    model.save(tmp_path / "model")
    assert ml.load(tmp_path / "model").fitted_.screening is None


def test_names_and_cells_stay_text_in_a_notebook():
    X, y = plain()
    page = ml.screen(X.assign(**{"<img>": np.where(y, "<hr>", "x")}), y)._repr_html_()
    assert "&lt;img&gt;" in page and "<img>" not in page and "<hr>" not in page


@pytest.mark.parametrize(
    ("column", "kind"),
    [(np.arange(80) * 1e200, "too large"), (pd.Categorical([None] * 80, ["u"]), "keep")],
)
def test_a_kept_column_that_cannot_be_encoded_is_listed(column, kind):
    X, y = plain()
    assert found(ml.screen(X.assign(odd=column), y, keep=["odd"])) == {("error", kind, "odd")}


def test_a_blank_target_is_listed_beside_sites():
    X, _ = plain()
    assert found(ml.screen(X, [None] * 80, np.arange(80) // 20)) == {("error", "target")}


def plates(shift):
    """Noise on two plates, with 80% and 20% cases, that ``shift`` a third of the columns."""
    rng, plate = np.random.default_rng(0), np.arange(160) % 2
    X = pd.DataFrame(rng.normal(size=(160, 60))).add_prefix("f")
    X.iloc[:, :20] += shift * plate[:, None]
    return X.assign(plate=plate, smoker=rng.random(160) < 0.4), rng.random(160) < 0.2 + 0.6 * plate


@pytest.mark.parametrize("exclude", [None, ["plate"]])
def test_a_confounder_is_named_until_it_is_given_as_the_batches(exclude):
    X, y = plates(1.0)
    result = ml.screen(X, y, exclude=exclude)
    assert found(result) == {("note", "confounder", "plate")}
    assert "batches='plate'" in result.findings.message[0]
    assert ml.screen(X, y, batches="plate").findings.empty
    assert ml.screen(*plates(0.0), exclude=exclude).findings.empty


def test_a_confounder_may_show_in_the_gaps_alone_and_blank_columns_are_named():
    X, y = plates(0.0)
    X.loc[(X.plate == 1) | (X.f59 > 1), ["f1", "f2", "f3", "f4"]] = np.nan
    assert ("note", "confounder", "plate") in found(ml.screen(X, y))
    assert found(ml.screen(X.drop(columns="plate"))) == {
        ("note", "mostly blank", "f1", "f2", "f3", "f4")
    }


def test_genes_are_no_follow_up_times():
    X, y = plain()
    assert ml.screen(np.exp(X).rename(columns={"a": "FUT8", "b": "OST4"}), y).findings.empty


@pytest.mark.parametrize("name", ["t", "T", "%T", "Mo", "TTR"])
def test_a_markers_symbol_is_no_follow_up_time(name):
    X, y = plain()
    markers = np.exp(X)
    assert ml.screen(markers.rename(columns={"a": name}), y).findings.empty
    assert found(ml.screen(markers.rename(columns={"a": "OS"}), y)) == {
        ("warning", "follow-up time", "OS")
    }
