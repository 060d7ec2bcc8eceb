import json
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
from sklearn.linear_model import LogisticRegression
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


def section(page, name):
    return re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)[0]


def cells(page, name, line):
    """Return the texts of the first table row with this heading in a section."""
    row = re.search(f">{re.escape(line)}</th>(.*?)</tr>", section(page, name), re.DOTALL)[1]
    return [" ".join(re.sub("<.*?>", "", td).split()) for td in re.findall("(?s)<td>.*?</td>", row)]


def kinds(folder):
    return list(dict.fromkeys(sheet(folder, "performance").index))


def methods(page):
    return unescape(section(page, "methods"))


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
    curves = {"roc", "calibration", "decision_curve"}
    own = {f"{kind}_{name}" for kind in ("held_out", "training") for name in curves}
    assert set(figures) == {"heatmap", "selection", "stability", "summary", *curves, *own}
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
    bounds = {"=1+1": (np.float64(1200), None), "noise": "increase"}
    page = write(model, X[:1], immutable="b", max_changes=1, bounds=bounds)
    for fact in [
        "linear kernel",
        "80 rows in 40 groups",
        "forward search",
        "4 validation splits",
        model.formula(),
        "set by hand",
        "2 features (C = 3",
        "leaving b unchanged, with =1+1 at least 1200, with noise allowed only to increase",
        "changing at most 1 feature",
        f"scikit-learn {version('scikit-learn')}",
    ]:
        assert fact in methods(page)
    assert "Not measured" in page


def test_a_loaded_model_gets_no_heading_that_it_cannot_know(model, write, tmp_path):
    model.save(tmp_path / "model.mistic")
    loaded = ml.load(tmp_path / "model.mistic")
    for rows, held_out, kind in [
        (slice(60, 80), None, "These rows"),
        (slice(60, 80), True, "Held-out"),
        (slice(5), None, "These rows"),
        (slice(60), False, "Training"),
        (slice(60), True, "These rows"),  # Its support vectors are among them.
    ]:
        page = write(loaded, X[rows], Y[rows], held_out=held_out)
        assert kinds(tmp_path) == [kind]
    assert cells(page, "data", "sick")[0].startswith(f"{(Y[:60] == 'sick').sum()} (")


def test_training_rows_are_not_held_out_on_anybodys_word(model, write, tmp_path):
    write(model, X[50:].reset_index(drop=True), Y[50:].to_numpy(), held_out=True)
    assert kinds(tmp_path) == ["Held-out", "Training"]


def test_new_samples_of_training_patients_are_not_called_held_out(write, tmp_path):
    patients = np.arange(80) // 2
    model = ml.MisticClassifier(search="none", cv=2).fit(X[:60:2], Y[:60:2], patients[:60:2])
    for rows, kind in [(slice(1, 60, 2), "These rows"), (slice(60, 80), "Held-out")]:
        write(model, X[rows], Y[rows], groups=patients[rows])
        assert kinds(tmp_path) == [kind]


@pytest.mark.parametrize("seed", range(3))
def test_rows_of_yes_no_columns_that_agree_by_chance_are_scored_whole(write, tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((280, 7)) < 0.4, columns=list("abcdefg"))
    y = table.a * 1 + table.b + rng.normal(0, 0.5, 280) > 0.8
    model = ml.MisticClassifier(search="none").fit(table[:200], y[:200])
    for held_out, kind in [(None, "These rows"), (True, "Held-out")][: 2 - bool(seed)]:
        rows = table[200:].reset_index(drop=True) if seed else table[200:]
        write(model, rows, y[200:].to_numpy(), held_out=held_out)
        assert kinds(tmp_path) == [kind]
        accuracy = sheet(tmp_path, "performance", 2).estimate[kind, "accuracy"]
        assert accuracy == pytest.approx(model.score(table[200:], y[200:]))


def test_the_positive_class_sets_one_direction_everywhere(model, write, tmp_path):
    assessment = ml.assess(model, X[:60], Y[:60], cv=2, positive="well", baseline=False)
    page = write(model, X[60:], Y[60:], assessment=assessment, positive="sick")
    scores, sick = sheet(tmp_path, "performance", 2).estimate, Y[60:] == "sick"
    assert scores["Nested", "sensitivity"] == pytest.approx(
        assessment.metrics.estimate["specificity"]
    )
    found = model.predict(X[60:][sick]) == "sick"
    assert scores["Held-out", "sensitivity"] == pytest.approx(found.mean())
    toward_sick = -model.decision_function(X[60:])
    assert sheet(tmp_path, "attributions").sum(axis=1).tolist() == pytest.approx(toward_sick)
    state = json.loads(re.search('json">(.*?)</script>', section(page, "counterfactuals"))[1])
    starts = [row["output"][0] for row in state["state"]["_data"]["rows"]]
    assert starts == pytest.approx(toward_sick, abs=1e-3)
    assert "toward well" not in page

    write(model, X[60:], Y[60:])
    assert "sensitivity" not in sheet(tmp_path, "performance", 2).loc["Held-out"].index


@pytest.mark.floors
@pytest.mark.filterwarnings("ignore:Left out as identifiers")
@pytest.mark.filterwarnings("error::DeprecationWarning:mistic_lab")
def test_a_supplement_has_counts_gaps_rivals_subgroups_and_doubts(write, tmp_path):
    table = X.assign(sex=["f", "m"] * 40, site=np.repeat(list("wxyz"), 20), same=1.0)
    table["sample_id"] = [f"S{number}" for number in range(80)]
    table.iloc[[3, 4, 70], 1] = np.nan
    table.iloc[71, 1] = 1e9
    rule = {"sensitivity": 0.9}
    model = ml.MisticClassifier(positive="sick", threshold=rule, keep=["sex", "b"], max_features=3)
    model.fit(table[:60], Y[:60], groups="site")
    assessment = ml.assess(model, table[:60], Y[:60], "site", cv=3, compare={"<sex>": ["sex"]})
    page = write(
        model, table[60:], Y[60:], assessment=assessment, subgroups="sex", reference="median"
    )

    sick = [(own == "sick").sum() for own in (Y[:60], Y[60:])]
    assert cells(page, "data", "sick") == [
        f"{sick[0]} ({sick[0] / 60:.0%})",
        f"{sick[1]} ({sick[1] / 20:.0%})",
    ]
    assert cells(page, "data", "missing") == ["2 (3%)", "1 (5%)"]
    assert all(
        fact in section(page, "data")
        for fact in ["same (constant)", "sample_id (identifier)", "patient-071"]
    )
    assert (
        sheet(tmp_path, "predictions").trusted.tolist() == model.check(table[60:]).trusted.tolist()
    )

    shown = cells(page, "performance", "difference")
    for text, metric in zip(shown, ["roc_auc", "sensitivity", "specificity"], strict=False):
        lead = assessment.metrics.estimate[metric] - assessment.compared.estimate["<sex>", metric]
        assert text.replace("−", "-").startswith(f"{lead:+z.3f} [")
    parts, women = sheet(tmp_path, "subgroups", 4).estimate, table[60:].sex == "f"
    auc = roc_auc_score(Y[60:][women] == "well", model.decision_function(table[60:][women]))
    assert parts["Held-out", "sex", "f", "roc_auc"] == pytest.approx(auc)
    nested = assessment.by(table.sex[:60]).estimate["m", "roc_auc"]
    assert parts["Nested", "sex", "m", "roc_auc"] == pytest.approx(nested)

    assert cells(page, "panel", "sex")[:3] == ["forced", "untested", "–"]
    assert cells(page, "panel", "=1+1")[0] == "1"
    for fact in [
        "forced to hold sex and b",
        "at most 3 features",
        f"from the {model.recipe_['path']} path",
        f"sick from a probability of {model.threshold_:.3g}",
        "a sensitivity of 90%",
        "weighed equally",
        "up to twelve features",
        "within each fold",
        "“<sex>” is the same kind of model on just 'sex'",
        "median",
        *(f"<code>{name}=" for name in model.get_params()),
    ]:
        assert fact in methods(page)


def test_a_nested_result_and_two_validations_stand_side_by_side(model, write, tmp_path):
    nested = ml.assess(model, X[:60], Y[:60], cv=2, baseline=False)
    first = ml.validate(model, X[60:70], Y[60:70], confidence=0.8)
    second = ml.validate(model, X[70:], Y[70:], positive="sick")
    page = write(model, X[:2], assessment=[first, nested, second])
    results = {"Nested": nested, "Validation 1": first, "Validation 2": second}
    assert kinds(tmp_path) == list(results)
    scores = sheet(tmp_path, "performance", 2)
    for kind, result in results.items():
        assert scores.estimate[kind, "neg_log_loss"] == pytest.approx(
            result.metrics.estimate["neg_log_loss"]
        )
    # One sentence gives the level of all intervals.
    at_80 = ml.validate(model, X[70:], Y[70:], confidence=0.8).metrics.low["accuracy"]
    assert scores.low["Validation 2", "accuracy"] == pytest.approx(at_80)
    assert "80% intervals" in page
    assert len({path.read_bytes() for path in tmp_path.glob("*calibration.svg")}) == 3


def test_a_validation_of_the_reports_own_rows_is_shown_once(model, write, tmp_path):
    rivals = {"new": LogisticRegression(C=0.3), "old": LogisticRegression().fit(X[:60], Y[:60])}
    result = ml.validate(model, X[60:], Y[60:], compare=rivals)
    rows = X[60:].assign(half=[0, 1] * 10).reset_index(drop=True)
    page = write(model, rows, Y[60:].to_numpy(), assessment=result, subgroups="half")
    assert kinds(tmp_path) == ["Held-out"]
    assert sheet(tmp_path, "comparison", 3).loc["Held-out"].index.equals(result.comparison.index)
    assert "“new” is LogisticRegression(C=0.3) on all features" in methods(page)
    assert "“old” is LogisticRegression(), fitted beforehand" in methods(page)

    page = write(model, X[50:], Y[50:], assessment=ml.validate(model, X[50:], Y[50:]))
    assert kinds(tmp_path) == ["Partly training", "Held-out", "Training"]
    assert "It was trained on 10 of them, so the scores are optimistic" in page


@pytest.mark.parametrize("estimator", [ml.MisticClassifier(positive="sick"), ml.MisticRegressor()])
def test_scores_by_group_count_groups_and_say_so(write, tmp_path, estimator):
    order = np.argsort(AMOUNT.to_numpy())
    order = np.concatenate([order[Y.iloc[order] == own][:30] for own in ("sick", "well")])
    patients, classifies = np.arange(60) // 3, hasattr(estimator, "positive")
    table = X.iloc[order].assign(sex=np.where(patients % 4, "m", "f"))
    y = (Y if classifies else AMOUNT).iloc[order]
    model = clone(estimator).set_params(search="none", cv=2).fit(table, y, patients)
    result = ml.assess(model, table, y, patients, cv=2, unit="group", baseline=False)
    page = write(model, table, y, assessment=result, subgroups="sex")
    assert cells(page, "data", "Groups") == ["20", "20"]
    assert cells(page, "performance", "Scored") == ["20 groups" + " (10 positive)" * classifies] * 2
    counts = sheet(tmp_path, "subgroups", 4).groups
    assert [counts[kind, "sex", "f"].iloc[0] for kind in ("Nested", "Training")] == [5, 5]


def test_a_score_that_the_rows_leave_undefined_is_called_so(model, write):
    cleared = X[60:].index[model.predict(X[60:]) == "well"]
    page = write(model, X.loc[cleared], Y[cleared], positive="sick")
    assert cells(page, "performance", "Precision (PPV)") == ["undefined"]


def test_an_assessment_of_another_table_is_refused(model, write):
    other = ml.assess(model, X[20:], Y[20:], cv=2, baseline=False)
    with pytest.raises(ValueError, match="another table"):
        write(model, X[:2], assessment=other)


def test_empty_rows_are_skipped(model, write, tmp_path):
    padded = [*LABELS[60:70], "blank", *LABELS[70:]]
    for y in (Y.reindex(padded), None):
        write(model, X.reindex(padded), y)
        assert sheet(tmp_path, "predictions").index.tolist() == LABELS[60:]


def test_an_exports_folder_holds_only_the_last_models_files_and_the_users(model, write, tmp_path):
    (tmp_path / "roc.svg").write_text("mine")
    write(model, X[60:], Y[60:])
    assert (tmp_path / "held_out_roc.svg").exists()
    write(model, X[60:])
    assert not [*tmp_path.glob("held_out*"), *tmp_path.glob("performance*")]
    assert (tmp_path / "roc.svg").read_text() == "mine"


@pytest.mark.floors
@pytest.mark.filterwarnings("error:Glyph")
def test_names_in_any_script_are_text_in_the_figures(write, tmp_path):
    table = X.set_axis(["血糖値", "年齢\x07", "c"], axis=1)
    write(ml.MisticClassifier(search="none", cv=2).fit(table, Y), table[:9])
    for name in ("summary", "heatmap"):
        assert "血糖値" in ElementTree.parse(tmp_path / f"{name}.svg").getroot().itertext()


def test_a_tall_tables_model_is_said_to_rest_on_centres(write):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(4500, 2)), columns=["a", "b"])
    model = ml.MisticClassifier(search="ridge").fit(rows, rows.a > 0)
    text = methods(write(model, rows[:3]))
    assert "compact copy" not in text and "compact copy" in methods(
        write(model.compact(), rows[:3])
    )
    assert "centres" in text and f"sample of {model.recipe_['search_rows']:,} rows" in text


def test_an_svm_set_is_reported_from_arrays(write, tmp_path):
    scaled = (X.to_numpy() - 1500) / 300
    cv = ml.cvSet(scaled[:60], Y.to_numpy()[:60])
    cv.classification(num_sets=3)
    model = ml.svmSet(SVC(kernel="precomputed"), cv, ml.score_svc().score)
    model.greedy_backward_selection([ml.paramSet({"C": 2}, {"gamma": 0.25})])
    page = write(model, scaled[55:], Y.to_numpy()[55:])
    assert "20 of this report&#39;s 25 rows" in page
    assert all(
        fact in methods(page) for fact in ["3 validation splits", "backward", "C = 2, gamma = 0.25"]
    )
    assert "used as given" in methods(page) and "standardised" not in methods(page)
    assert sheet(tmp_path, "predictions").predicted.tolist() == model.predict(scaled[55:]).tolist()


def test_a_novelty_detectors_sensitivity_is_for_outliers(write, tmp_path):
    model = ml.MisticNoveltyDetector(inlier_label="well", search="none").fit(X[:60], Y[:60])
    page = write(model, X[60:], Y[60:])
    caught = model.predict(X[60:][Y[60:] == "sick"]) == -1
    scores = sheet(tmp_path, "performance", 2).estimate
    assert scores["Held-out", "sensitivity"] == pytest.approx(caught.mean())
    table = sheet(tmp_path, "predictions")
    assert table.observed.tolist() == Y[60:].tolist()
    assert table.predicted.tolist() == np.where(model.predict(X[60:]) > 0, "well", "sick").tolist()
    assert "positive class is sick" in methods(page)
    assert not re.search(r"toward (in|out)lier|is -1", page)


def test_bad_input_is_named_and_leaves_the_old_report(model, write, tmp_path):
    (tmp_path / "report.html").write_text("old")
    for arguments, options, error, message in [
        ((ml.MisticClassifier(), X), {}, NotFittedError, "not fitted"),
        ((SVC(), X), {}, TypeError, "not SVC"),
        ((model, X, Y[:5]), {}, ValueError, "y has 5"),
        ((model, X, Y.str.upper()), {}, ValueError, "knows only"),
        ((model, X[["noise"]]), {}, ValueError, "X lacks"),
        ((model, X), {"assessment": 0.9}, TypeError, "must come from assess"),
        ((model, X), {"assessment": [0.9]}, TypeError, "must come from assess"),
        ((model, X), {"positive": "ill"}, ValueError, "positive must be one of"),
        ((model, X), {"held_out": "yes"}, ValueError, "held_out must be"),
        ((model, X, Y), {"subgroups": "sex"}, ValueError, "subgroups names 'sex'"),
        ((model, X, Y), {"groups": "site"}, ValueError, "groups names 'site'"),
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
        return re.findall(
            "not be those of.*?: (.*?)[.]", write(model, X[:2], assessment=assessment)
        )

    assert caveats(model) == []
    assert "does not hold its table" in caveats(ml.load(tmp_path / "saved"))[0]
    # Once under the scores, and once in the methods.
    assert caveats(other) == ["it differs in the setting max_features"] * 2
    by_hand = "its panel was set by hand, whereas an assessment repeats the search"
    assert caveats(model.set_num_features(1)) == [by_hand] * 2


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
    assert sheet(tmp_path, "predictions").observed.tolist() == ["sick"] * 3
    with pytest.raises(ValueError, match="No row has the inlier label"):
        write(detector, X[:2], [1, -1])


@pytest.mark.parametrize("decimals", [0, 6])
def test_counterfactuals_are_the_models_unless_they_stop_at_a_ranges_end(write, tmp_path, decimals):
    table = (X / 20).round(decimals) + 3
    model = ml.MisticRegressor(search="none").fit(table[:60], AMOUNT[:60])
    target = float(np.quantile(model.predict(table), 0.95))
    write(model, table, target=target)
    own, shown = (
        model.counterfactuals(table, target=target).changes(),
        sheet(tmp_path, "counterfactuals"),
    )
    ends = table[:60].agg(["min", "max"])
    at_end = own.index[[row.counterfactual in set(ends[row.feature]) for row in own.itertuples()]]
    assert bool(len(at_end)) == (decimals == 0)
    same = own.drop(at_end).counterfactual
    assert len(same) > 5
    assert shown.drop(at_end, errors="ignore").counterfactual.tolist() == same.tolist()
    assert (shown.counterfactual.max() > ends.max().max()) == (decimals == 0)


def test_exports_never_replace_a_file_of_the_users(model, write, tmp_path):
    (mine := tmp_path / "predictions.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"predictions\.csv"):
        write(model, X[:2])
    assert list(tmp_path.iterdir()) == [mine]
    mine.unlink()
    write(model, X[:2])
    mine.write_text("annotated")
    with pytest.raises(FileExistsError, match=r"predictions\.csv"):
        write(model, X[:2])
    assert mine.read_text() == "annotated"


def test_subgroups_bin_numbers_and_pool_tiny_cells(write, tmp_path):
    table = X.assign(
        age=20 + np.arange(80) * 7 % 61, ward=["a"] * 50 + ["b"] * 27 + ["c", "d", None]
    )
    model = ml.MisticClassifier(positive="sick", exclude=["age", "ward"], search="none", cv=2)
    result = ml.assess(model.fit(table, Y), table, Y, cv=2, baseline=False)
    write(model, table[:2], assessment=result, subgroups=["age", "ward"])
    rows = sheet(tmp_path, "subgroups", 4).rows.xs("roc_auc", level="metric")["Nested"]
    assert rows["ward"].to_dict() == {"a": 50, "b and others (pooled)": 30}
    assert len(rows["age"]) == 4 and rows["age"].sum() == 80
    first = rows["age"].index[0]
    assert rows["age"][first] == (table.age <= float(first.removeprefix("up to "))).sum()


def test_the_data_table_accounts_for_every_category(write):
    table = X.assign(ward=np.resize(list("abcdefghijkl"), 80))
    model = ml.MisticClassifier(keep=["ward"], search="none", cv=2).fit(table, Y)
    page = write(model, table[:12].replace({"ward": {"a": "new"}}))
    lines = [cells(page, "data", name) for name in [*"abcdefgh", "5 other values"]]
    assert [sum(int(line[at].split()[0]) for line in lines) for at in (0, 1)] == [80, 12]


def test_a_threshold_is_told_in_terms_of_the_reports_positive_class(write):
    model = ml.MisticClassifier(positive="sick", threshold={"sensitivity": 0.9}, search="none")
    page = write(model.fit(X[:60], Y[:60]), X[60:], Y[60:], positive="well")
    assert page.count(f"well from a probability of {1 - model.threshold_:.3g}") == 2
    assert page.count("a specificity of 90%") == 2 and "a sensitivity of" not in page


def test_a_novelty_report_points_toward_the_outliers(write, tmp_path):
    model = ml.MisticNoveltyDetector(inlier_label="well", search="none").fit(X[:60], Y[:60])
    page = write(model, X[60:])
    outputs = sheet(tmp_path, "attributions").sum(axis=1)
    assert outputs.tolist() == pytest.approx(-model.decision_function(X[60:]), abs=1e-9)
    assert "toward sick" in methods(page)


@pytest.mark.parametrize("gaps", ["typical", "low"])
def test_a_linear_models_formula_has_no_training_value(write, gaps):
    rng = np.random.default_rng(1)
    train = pd.DataFrame({"plain": rng.normal(5, 1, 61), "skewed": rng.lognormal(2, 1.2, 61)})
    train["tailed"] = 50 + rng.standard_t(2, 61)
    model = ml.MisticClassifier(kernel="linear", search="none", gaps=gaps)
    model.fit(train, train.plain + np.log(train.skewed) > 7)
    text = re.search("(?s)<pre.*</pre>", methods(write(model, train[:3] + 0.123)))[0]
    printed = np.array(re.findall(r"\d+\.\d+", text), float)[:, None]
    secrets = np.outer(train.to_numpy(), [1, 0.5, 0.1]).ravel()
    assert "asinh(skewed" in text and "a blank counts as" in text
    told = np.isclose(printed, secrets, rtol=4e-6, atol=0).any(axis=1)
    assert not told.any(), printed[told]


def test_predictive_values_on_one_line_share_the_prevalence_that_it_names(model, write):
    result = ml.assess(model, X[:60], Y[:60], cv=2, positive="sick", prevalence=0.05)
    plain = ml.validate(model, X[60:], Y[60:], positive="sick")
    page = write(model, X[:60], Y[:60], assessment=[result, plain])
    called, sick = model.predict(X[:60]) == "sick", Y[:60] == "sick"
    hits, alarms = 0.05 * called[sick].mean(), 0.95 * called[~sick].mean()
    _, validation, training = cells(page, "performance", "Precision (PPV) at 5% prevalence")
    assert validation == "–" and training.startswith(f"{hits / (hits + alarms):.3f}")
    assert cells(page, "performance", "Precision (PPV)")[::2] == ["–", "–"]
    # It is not the prevalence of the other class.
    assert "5% prevalence" not in write(model, X[:60], Y[:60], assessment=result, positive="well")
