"""A measurement that only a few subjects have is passed over, or else never written out."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import mistic_lab as ml
from mistic_lab.model import storage
from mistic_lab.model.disclosure import rarely_varying
from tests.model.test_formats import OLD_FILES


def study(rows=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    y = (X.a + rng.normal(0, 0.7, rows) > 0).rename("ill")
    # The cases that look healthiest, whom a rare column would explain.
    return X, y, X.a[y].nsmallest(5).index


def holding(index, rows, others=0.0):
    return pd.Series(7.0 ** np.arange(len(rows)), rows).reindex(index, fill_value=others)


@pytest.mark.parametrize(("others", "gaps"), [(0, "typical"), (2, "typical"), (np.nan, "low")])
def test_it_is_left_out_so_that_the_compact_copy_stays_close(others, gaps):
    X, y, odd = study()
    X = X.assign(four=holding(X.index, odd[:4], others), five=holding(X.index, odd, others))
    model = ml.MisticClassifier(kernel="linear", gaps=gaps).fit(X, y)
    assert model.ignored_features_ == {"four": "nearly constant"}
    assert model.compact().deviation_ < 0.03


def test_a_subjects_repeats_count_once():
    X, y, odd = study()
    X["rare"] = holding(X.index, odd[:3])
    twice = X.index.repeat(2)
    model = ml.MisticClassifier().fit(X.loc[twice], y[twice], twice)
    assert model.ignored_features_ == {"rare": "nearly constant"}


def test_it_stays_if_asked_for_or_yes_or_no_or_the_mark_of_a_small_class():
    X, y, odd = study()
    X["rare"] = holding(X.index, odd[:4])
    fits = [
        ml.MisticClassifier(keep=["rare"]).fit(X, y),
        ml.MisticClassifier(search="none").fit(X, y),
        ml.MisticClassifier().fit(X.assign(rare=1 * (X.rare > 0)), y),
        ml.MisticClassifier().fit(X, X.index.isin(odd)),
        ml.MisticNoveltyDetector().fit(X),
    ]
    assert [each.ignored_features_ for each in fits] == [{}] * len(fits)


def reopened(model, path, forget=False):
    """Save and load. With ``forget``, the file is as those that said nothing of subjects."""
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries["manifest.json"])
    if forget:
        del manifest["summary"]["rarely_varying"], manifest["summary"]["most_repeats"]
    entries["manifest.json"] = json.dumps(manifest).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (entries | {"sha256": storage.checksum(entries)}).items():
            archive.writestr(name, content)
    return ml.load(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("count", "others", "gaps"), [(1, 0, "typical"), (4, 2, "typical"), (3, np.nan, "low")]
)
def test_no_route_writes_out_the_values_of_one_that_was_kept(count, others, gaps, tmp_path):
    X, y, odd = study()
    X["rare"] = holding(X.index, odd[:count], others) + 0.31
    fitted = ml.MisticClassifier(kernel="linear", keep=["rare"], gaps=gaps).fit(X, y)
    loaded, older = (reopened(fitted, tmp_path / "m", forget) for forget in (False, True))
    adapted = [each.adapt(2 * X + 1) for each in (fitted, loaded, older)]
    for model in (fitted, loaded, older, *adapted, reopened(older, tmp_path / "m")):
        with pytest.raises(ValueError, match=r"few subjects differ in 'rare'.*compact"):
            model.export(tmp_path / "panel.R")
        with pytest.raises(ValueError, match="few subjects differ in 'rare'"):
            model.formula()
        assert "rare" in model.formula(include_rows=True)
    assert "rare" in reopened(fitted.compact(), tmp_path / "m", forget=True).formula()


def test_a_file_remembers_subjects_and_a_report_leaves_the_formula_out(tmp_path):
    X, y, odd = study()
    X = X.assign(one=holding(X.index, odd[:1]), five=holding(X.index, odd))
    visits = X.index.repeat(np.where(X.one > 0, 12, 1))
    model = ml.MisticClassifier(kernel="linear", keep=["one", "five"])
    model.fit(X.loc[visits] * 7.31, y[visits], visits)
    assert rarely_varying(reopened(model, tmp_path / "m").fitted_) == ("one",)
    ml.report(model, X[:20], y[:20], tmp_path / "report.html", groups=False)
    assert "<h3>Formula" not in (tmp_path / "report.html").read_text("utf-8")


def test_older_files_of_ordinary_and_of_sparse_numbers_are_not_refused(tmp_path):
    X, y, _ = study()
    X["sparse"] = np.where(X.index % 8 == 0, X.b**2 + 1, 0)
    model = ml.MisticClassifier(kernel="linear", keep=["sparse"]).fit(X, y)
    older = [reopened(model, tmp_path / "m", forget=True), *map(ml.load, OLD_FILES)]
    assert not any(rarely_varying(each.fitted_) for each in older)


@pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")
@pytest.mark.parametrize("grouped", [False, True], ids=["copies", "visits"])
def test_a_large_tables_centres_are_not_exported_if_they_are_single_subjects(grouped, tmp_path):
    X, y, _ = study(510)
    visits, path = X.index.repeat(8), tmp_path / "panel.R"
    model = ml.MisticClassifier(search="none", grid={"C": 1, "gamma": 0.5}, kernel="rbf")
    model.fit(X.loc[visits].to_numpy(), y[visits].to_numpy(), visits if grouped else None)
    centres, patients = model.predictor_.machines[0].support, model.predictor_.encode(X.to_numpy())
    assert np.isclose(centres[:, None], patients, atol=1e-5).all(axis=2).any()
    for each in (model, reopened(model, tmp_path / "m", forget=grouped)):
        with pytest.raises(ValueError, match=r"one subject's rows.*compact"):
            each.export(path)
        assert "holds the values of training" in each.export(path, include_rows=True).read_text()
    assert "holds no training row" in model.compact().export(path).read_text()
