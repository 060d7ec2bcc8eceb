import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mistic_lab as ml
from tests.browser import harness
from tests.calculators.programs import in_chromium, in_libreoffice, in_r

pytestmark = pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")

QUICK = {"search": "none", "cv": 3}
PROGRAMS = [
    pytest.param(".R"),
    pytest.param(".xlsx", marks=[pytest.mark.slow, pytest.mark.floors]),
    pytest.param(".html", marks=pytest.mark.browser),
]


def patients(count=40, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 80, count),
            "pain": rng.choice(["none", "mild", "severe"], count),
            "C-reactive protein": rng.lognormal(0, 1.5, count),
            "smoker": rng.random(count) < 0.4,
            "change": rng.normal(-1e-4, 1e-4, count),
        }
    )
    severity = (X.age - 55) / 10 + 2 * (X.pain == "severe") + np.log(X.iloc[:, 2]) + X.smoker
    return X, severity + rng.normal(0, 1, count)


X, SEVERITY = patients()
SICK = np.where(SEVERITY > 1, "disease", "healthy")
NEW = patients(12, seed=1)[0]


@pytest.fixture(scope="module")
def page():
    with harness.chromium() as browser, harness.watched_page(browser, width=390) as page:
        yield page


@pytest.fixture
def run(request, tmp_path):
    """Export some models, and return what their program makes of some rows."""

    def run(models, suffix, rows):
        paths = [
            m.export(tmp_path / f"{k}{suffix}", include_rows=True) for k, m in enumerate(models)
        ]
        if suffix == ".html":
            return [in_chromium(request.getfixturevalue("page"), path, rows)[0] for path in paths]
        return (in_r if suffix == ".R" else in_libreoffice)(paths, rows)

    return run


@pytest.fixture(scope="module")
def screening():
    aims = {"positive": "disease", "threshold": 0.3}
    grid = {"C": 1, "gamma": 0.1, "weight": 0.1}
    return ml.MisticClassifier(grid=grid, **aims, **QUICK).fit(X, SICK)


@pytest.fixture(scope="module")
def cases(screening):
    """Each task and each kernel, with the column, results and calls that Python gives."""
    stages = pd.qcut(SEVERITY, 3, labels=["I", "II", "III"])
    classifiers = [
        screening,
        screening.compact(),
        ml.MisticClassifier(kernel="laplacian", **QUICK).fit(X, stages),
        ml.MisticClassifier(kernel="linear", **QUICK).fit(X, stages),
        ml.MisticClassifier(kernel="cosine", **QUICK).fit(X, SEVERITY > 1),
        ml.MisticClassifier(kernel="sigmoid", max_features=1, cv=3).fit(X, 1 * (SEVERITY > 1)),
    ]
    found = []
    for model in classifiers:
        chances = pd.DataFrame(model.predict_proba(NEW), columns=model.classes_.tolist())
        own = chances.max(axis=1) if model.positive_ is None else chances[model.positive_]
        found.append((model, "probability", own, list(map(str, model.predict(NEW)))))
    regressor = ml.MisticRegressor(kernel="polynomial", **QUICK).fit(X, 100 * SEVERITY)
    found.append((regressor, "prediction", regressor.predict(NEW), [""] * len(NEW)))
    detector = ml.MisticNoveltyDetector(cv=3).fit(X)
    verdicts = np.where(detector.predict(NEW) == 1, "inlier", "outlier").tolist()
    found.append((detector, "prediction", detector.decision_function(NEW), verdicts))
    times = np.random.default_rng(0).exponential(np.exp(-SEVERITY / 2))
    outcome = pd.DataFrame({"years": times.clip(max=2), "died": times < 2})
    prognosis = ml.MisticSurvival(horizon=0.5, **QUICK).fit(X, outcome)
    risks = np.where(prognosis.predict_high_risk(NEW), "high risk", "low risk").tolist()
    found.append((prognosis, "risk", prognosis.predict_risk(NEW), risks))
    local = screening.adapt(X.assign(**{X.columns[2]: 2 * X.iloc[:, 2] + 0.1}), paired=X)
    local = local.adapt(prevalence=0.1)
    found.append(
        (local, "probability", local.predict_proba(NEW)[:, 0], local.predict(NEW).tolist())
    )
    return found


@pytest.mark.parametrize("suffix", PROGRAMS)
def test_every_task_and_kernel_gives_pythons_answers(cases, suffix, run):
    tables = run([model for model, *_ in cases], suffix, NEW)
    for table, (_, column, results, calls) in zip(tables, cases, strict=True):
        assert list(table) == [column, "call", "note"]
        np.testing.assert_allclose(table[column], results, rtol=0, atol=1e-9)
        assert table.call.tolist() == calls


@pytest.mark.parametrize("suffix", PROGRAMS)
def test_a_faulty_cell_gives_a_reason_and_no_result_and_a_far_one_is_marked(screening, suffix, run):
    rows = X.iloc[[0] * 8].astype(object).reset_index(drop=True)
    rows.loc[1, "age"], rows.loc[2, "age"], rows.loc[3, "age"] = None, "<LOD", 200
    rows.loc[4, ["pain", "change"]] = "ghastly", " "
    rows.loc[5] = None
    rows.loc[6, "pain"] = rows.pain[6] if suffix == ".html" else f" {rows.pain[6].upper()} "
    rows.loc[7, "age"] = "#N/A"
    [table] = run([screening], suffix, rows)
    assert table.probability.notna().tolist() == [1, 0, 0, 1, 0, 0, 1, 0]
    assert (table.call != "").equals(table.probability.notna())
    assert table.probability[3] == pytest.approx(screening.predict_proba(rows[3:4])[0, 0], abs=1e-9)
    assert table.probability[6] == table.probability[0]
    assert table.note[:3].tolist() == ["", "age is blank", "age is not a number"]
    assert table.note[3] == f"age is outside {X.age.min()} to {X.age.max()}"
    # The page's list offers no unknown category.
    pain = "pain is blank" if suffix == ".html" else "pain is not one of its categories"
    assert set(table.note[4].split("; ")) == {pain, "change is blank"}
    assert table.note[7] == "age is not a number"


@pytest.mark.parametrize("suffix", PROGRAMS)
def test_names_stay_text_and_categories_are_matched_as_python_does(suffix, run):
    rng = np.random.default_rng(0)
    kinds = ["=1+1", "a*", "ab", "Aa", "AA", 'say "é" \\', "</script><b>", "{0} {{1}}"]
    rows = pd.DataFrame(
        {
            '=HYPERLINK("x")': pd.Categorical(np.resize(kinds, 48)),
            "</script><img src=x> {{ 7 }} {0}": rng.normal(size=48),
            'β "2" \\\nstop("run")': pd.Categorical(rng.choice([1, 100000, 2.5], 48)),
            "ticked": rng.choice(["x", None], 48),
        }
    )
    y = np.where(rows.iloc[:, 1] + rng.normal(size=48) > 0, "=2+2", "<i>no</i>")
    model = ml.MisticClassifier(kernel="linear", positive="=2+2", **QUICK).fit(rows, y)
    new = rows[:16].astype(object)
    new.iloc[:, 2] = [f"{value:.10g}" for value in new.iloc[:, 2]]
    [table] = run([model], suffix, new)
    np.testing.assert_allclose(table.probability, model.predict_proba(rows[:16])[:, 1], atol=1e-9)
    assert table.call.tolist() == model.predict(rows[:16]).tolist()
    assert not table.note.any()


@pytest.mark.parametrize("suffix", PROGRAMS)
def test_a_blank_below_the_limit_is_a_value_but_a_code_and_an_empty_row_are_not(suffix, run):
    rows, severity = patients(100)
    rows = rows[["age", "C-reactive protein"]].set_axis(["age", "crp"], axis=1)
    rows.loc[rows.crp < 0.3, "crp"], rows.loc[::15, "age"] = np.nan, -9999
    options = {"gaps": {"crp": "low"}, "kernel": "linear", **QUICK}
    both = ml.MisticRegressor(**options).fit(rows, severity)
    alone = ml.MisticRegressor(**options).fit(rows[["crp"]], severity)
    new = pd.DataFrame({"age": [50, -9999, np.nan], "crp": [np.nan, 1, np.nan]})
    first, second = run([both, alone], suffix, new)
    assert first.prediction[0] == pytest.approx(both.predict(new[:1])[0], abs=1e-9)
    assert first.note[:2].tolist() == ["", "age is a code for a missing value"]
    assert first.prediction[1:].isna().all() and second.prediction.notna().tolist() == [0, 1, 0]


@pytest.mark.parametrize("suffix", PROGRAMS)
def test_a_yes_or_no_number_is_a_choice_and_nothing_else_gets_a_result(suffix, run):
    rows = X[["age"]].assign(chf=1 * X.smoker, sex=np.resize([1, 2], len(X)))
    rows["band"] = np.resize([1, 1, 2, 2, np.nan], len(X))
    model = ml.MisticRegressor(gaps={"band": "low"}, **QUICK).fit(rows, SEVERITY)
    new = rows[:10].astype("Int64").astype(object)
    new.loc[8, "chf"], new.loc[9, "sex"] = 0.5, 0
    [table] = run([model], suffix, new)
    np.testing.assert_allclose(table.prediction[:8], model.predict(rows[:8]), atol=1e-9)
    assert table.prediction[8:].isna().all()
    fault = "is blank" if suffix == ".html" else "is not one of its categories"
    assert table.note.tolist() == [""] * 8 + [f"chf {fault}", f"sex {fault}"]


def test_a_count_that_seldom_passes_one_stays_a_number_in_a_compact_copy(tmp_path):
    rows = X[["age"]].assign(falls=np.where(X.index < 2, 3, X.smoker))
    small = ml.MisticRegressor(kernel="linear", **QUICK).fit(rows, SEVERITY).compact()
    [table] = in_r([small.export(tmp_path / "panel.R")], rows)
    np.testing.assert_allclose(table.prediction, small.predict(rows), atol=1e-9)


def test_a_title_names_the_result_in_every_file_and_stays_text(screening, tmp_path):
    title, small = '=1+1 <b>death</b>\nstop("run")', screening.compact()
    page, book, script = (
        small.export(tmp_path / f"panel{suffix}", title=title)
        for suffix in (".html", ".xlsx", ".R")
    )
    assert "<h1>=1+1 &lt;b&gt;death" in text_of(page) and "<b>" not in text_of(page)
    cell = openpyxl.load_workbook(book)["About"]["B2"]
    assert (cell.value, cell.data_type) == (title, "s")
    assert '# Title: =1+1 <b>death</b> stop("run")' in text_of(script)
    assert in_r([script], NEW)[0].probability.notna().all()
    with pytest.raises(TypeError, match="title must be text"):
        small.export(page, title=5)


def test_without_a_title_a_horizon_cannot_be_read_as_a_year(cases, tmp_path):
    [prognosis] = [model for model, column, *_ in cases if column == "risk"]
    text = text_of(prognosis.export(tmp_path / "panel.R", include_rows=True))
    assert "within 0.5 of the study's units of time" in text and "by 0.5" not in text


def test_export_warns_of_a_feature_whose_blanks_will_turn_many_rows_away(tmp_path):
    rows = X.assign(pain=X.pain.mask(X.index < 16), age=X.age.mask(X.index == 20))
    rows["crp"] = rows.pop("C-reactive protein").mask(lambda crp: crp < 0.5)
    model = ml.MisticClassifier(kernel="linear", gaps={"crp": "low"}, **QUICK).fit(rows, SICK)
    with pytest.warns(ml.TableWarning, match=r"rows, 'pain' was blank in 40%\. .*exclude="):
        model.compact().export(tmp_path / "panel.R")


def test_r_reads_what_read_csv_makes_of_headings_factors_and_a_lone_f(tmp_path):
    rows = X.assign(sex=np.resize(["F", "M"], len(X)))
    model = ml.MisticRegressor(kernel="linear", **QUICK).fit(rows, SEVERITY)
    script = model.export(tmp_path / "panel.r")
    [table] = in_r([script], rows[:1].iloc[:, ::-1], "stringsAsFactors = TRUE")
    assert table.prediction[0] == pytest.approx(model.predict(rows[:1])[0], abs=1e-9)
    assert in_r([script], rows[:0])[0].empty
    with pytest.raises(AssertionError, match="must have one column named 'age'"):
        in_r([script], rows.drop(columns="age"))


@pytest.mark.browser
def test_the_page_shares_out_a_result_as_explain_does_and_fits_a_phone(cases, page, tmp_path):
    for model, *_ in cases:
        path = model.export(tmp_path / "panel.html", include_rows=True)
        shares = in_chromium(page, path, NEW[:3])[1]
        expected = model.explain(NEW[:3]).to_frame()[list(shares)]
        np.testing.assert_allclose(shares, expected, atol=1e-4 * expected.abs().max(axis=None))
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def text_of(path):
    if path.suffix != ".xlsx":
        return path.read_text("utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


@pytest.mark.parametrize("suffix", [".R", ".xlsx", ".html"])
def test_training_rows_are_refused_and_every_file_states_its_terms(screening, suffix, tmp_path):
    with pytest.raises(ValueError, match=r"compact\(\).*include_rows=True"):
        screening.export(tmp_path / f"panel{suffix}")
    assert not list(tmp_path.iterdir())
    linear = ml.MisticClassifier(kernel="linear", positive="disease", threshold=0.3, **QUICK)
    for model in (screening.compact(), linear.fit(X, SICK)):
        text = text_of(model.export(tmp_path / f"panel{suffix}"))
        for words in (*X, "research use only", ml.__version__, "above 0.3,", "mild, none, severe"):
            assert words in text
        numbers = np.array(re.findall(r"\d+\.\d+(?:e-\d+)?", text), float)
        for cells in (X.iloc[:, 2].to_numpy(), model.predictor_.encode(X)[:, 4]):
            assert not np.isclose(numbers[:, None], np.abs(cells), 1e-9, 0).any()


def test_a_file_says_how_its_model_was_adapted(screening, tmp_path):
    local = screening.compact().adapt(prevalence=0.02)
    assert local.adaptations_[0].description in text_of(local.export(tmp_path / "panel.xlsx"))


@pytest.mark.filterwarnings("ignore:The compact model strays")
def test_a_linear_model_whose_scale_is_one_patients_value_is_refused(tmp_path):
    rows = X.assign(titre=np.where(X.index == 7, 41737, 0))
    model = ml.MisticClassifier(kernel="linear", **QUICK).fit(rows, SICK)
    with pytest.raises(ValueError, match=r"'titre'.*compact\(\)"):
        model.export(tmp_path / "panel.R")
    small = model.compact()
    [table] = in_r([small.export(tmp_path / "panel.R")], rows)
    np.testing.assert_allclose(table.probability, small.predict_proba(rows)[:, 1], atol=1e-9)
    assert "titre is outside 0 to 0" in table.note[7]
    assert ml.report(small, rows[:9], path=tmp_path / "report.html").exists()


def test_what_cannot_be_exported_says_why(screening, tmp_path):
    class Own:
        def values(self, X, Y):
            return X @ Y.T

        def gradient(self, X, Y):
            return np.broadcast_to(Y, (len(X), *Y.shape))

    with pytest.raises(ValueError, match=r"\.html, \.xlsx or \.R"):
        screening.export(tmp_path / "panel.xls")
    with pytest.raises(TypeError, match="include_rows"):
        screening.export(tmp_path / "panel.R", include_rows="no")
    with pytest.raises(ValueError, match="'Own' exists only as Python code"):
        ml.MisticClassifier(kernel=Own(), **QUICK).fit(X, SICK).export(tmp_path / "panel.R")


@pytest.mark.slow
def test_a_wide_model_of_many_classes_stays_inside_excels_limits(tmp_path):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.lognormal(size=(300, 120))).add_prefix("a long name " * 25)
    wide["kind"] = pd.Categorical(np.resize(np.arange(100), 300))
    model = ml.MisticClassifier(grid={"C": 1, "gamma": 0.01, "weight": 0.1}, **QUICK)
    model.fit(wide, np.arange(300) // 10).export(tmp_path / "wide.xlsx", include_rows=True)
    book = openpyxl.load_workbook(tmp_path / "wide.xlsx", read_only=True)
    assert book.sheetnames[0] == "Samples" and book["Centres"].max_row > 250
    for sheet in book:
        cells = next(sheet.iter_rows(min_row=2, max_row=2))
        for formula in (cell.value for cell in cells if cell.data_type == "f"):
            depths = np.cumsum([(c == "(") - (c == ")") for c in formula])
            assert len(formula) < 8192 and depths.max() <= 64 and formula.count(",") < 255
            assert all(len(text) <= 255 for text in formula.split('"')[1::2])
    book.close()
