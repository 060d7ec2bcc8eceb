"""Rows that belong together, and numbers that only name a row."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mistic_lab as ml
from mistic_lab.estimators.dataset import read_dataset
from mistic_lab.estimators.splits import make_splits
from mistic_lab.tables.notices import quietly
from mistic_lab.tables.reading import read_training
from tests.estimators.samples import QUICK, plain

pytestmark = pytest.mark.filterwarnings("error::mistic_lab.TableWarning")
MEMORISER = {"kernel": "rbf", "search": "none", "cv": 3, "grid": {"C": 10.0, "gamma": 0.5}}


def noise(rows=80, columns=8, seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("f")
    return X, np.arange(rows) % 2


def visits(subjects=50, each=4):
    """Noise with several similar rows for each subject; and each row's subject."""
    (X, y), who = noise(subjects), np.repeat(np.arange(subjects), each)
    jitter = np.random.default_rng(1).normal(0, 0.05, (len(who), X.shape[1]))
    return X.iloc[who].reset_index(drop=True) + jitter, y[who], who


def dataset(X, y, groups=None, model=None):
    model = model or ml.MisticClassifier()
    return read_dataset(model.task, model.get_params(), X, y, groups)


def assessed(X, y, groups=None, model=None, **options):
    model = model or ml.MisticClassifier(**MEMORISER)
    return ml.assess(model, X, y, groups, baseline=False, **options)


def auc(result):
    return result.metrics.estimate["roc_auc"]


@pytest.mark.parametrize("copied", [np.arange(80), np.arange(1, 80, 2)], ids=["rows", "cases"])
def test_copied_noise_assesses_near_chance(copied):
    (X, y), rows = noise(), np.r_[np.arange(80), copied, copied]
    with pytest.warns(ml.TableWarning, match="repeat an earlier row.*groups=False"):
        result = assessed(X.iloc[rows], y[rows])
    assert auc(result) < 0.65 and result.num_groups is None
    assert auc(assessed(X.iloc[rows], y[rows], False)) > 0.9


@pytest.mark.parametrize("groups", [None, np.arange(160) // 40, np.arange(160) // 2])
@pytest.mark.parametrize("cv", [4, KFold(3), "listed"])
def test_no_inner_or_outer_split_parts_copies(cv, groups):
    (X, y), rows = noise(120), np.random.default_rng(0).permutation(np.r_[:120, :120:3])
    cv = [(np.arange(120), np.arange(120, 160))] if cv == "listed" else cv
    with quietly():
        data = dataset(X.iloc[rows].assign(row=np.arange(160)), y[rows], groups)
    for train, test in make_splits(cv, data, 0):
        assert len(train) > 40 and not set(rows[train]) & set(rows[test])
        for inner, held in make_splits(2, data.part(train), 0):
            assert not set(rows[train[inner]]) & set(rows[train[held]])


def test_a_copy_with_a_new_serial_number_is_a_copy():
    (X, y), rows = noise(), np.r_[:80, :80]
    with pytest.warns(ml.TableWarning, match="80 of 160 rows repeat"):
        data = dataset(X.iloc[rows].assign(ticket=accessions(160)), y[rows])
    assert data.rows.subjects.tolist() == rows.tolist()


def test_groups_that_part_a_patient_are_pointed_out():
    X, y, who = visits()
    with pytest.warns(ml.TableWarning) as caught:
        dataset(X.assign(patient_id=who), y, np.arange(200) // 50)
    assert "2 of the values of 'patient_id' occur in more than one group" in str(caught[0].message)


def test_a_copy_in_another_site_does_not_join_the_sites():
    (X, y), rows = noise(), np.r_[np.arange(79), 0]
    site = np.arange(80) // 40
    assert dataset(X.iloc[rows], y, site).rows.subjects.tolist() == site.tolist()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("rows", "columns", "share"), [(80, 3, 0.5), (300, 7, 0.5), (900, 14, 0.2)]
)
def test_yes_no_rows_that_agree_by_chance_are_no_copies(rows, columns, share, seed):
    X = pd.DataFrame(np.random.default_rng(seed).random((rows, columns)) < share)
    assert X.duplicated().any() and read_training(X).rows.subjects is None


def test_copies_of_many_yes_no_columns_are_found():
    X = pd.DataFrame(np.random.default_rng(0).random((100, 13)) < 0.5)
    with pytest.warns(ml.TableWarning, match="repeat an earlier row"):
        subjects = read_training(pd.concat([X, X])).rows.subjects
    assert subjects[:100].tolist() == subjects[100:].tolist()


@pytest.mark.slow
def test_one_copy_with_another_label_does_not_stop_the_shuffling_of_labels():
    X, y = plain()
    X.iloc[1], y.iloc[1] = X.iloc[0], not y.iloc[0]
    result = assessed(X, y, cv=2, permutations=2)
    assert result.permutation_scores.max() < 0.75 < auc(result)


@pytest.mark.parametrize(
    ("name", "spell"),
    [("patient_id", lambda k: 37 * k), ("Subject", "S{}".format), ("who", "anon-{}".format)],
)
@pytest.mark.slow
def test_a_repeated_identifier_becomes_the_groups(name, spell):
    X, y, who = visits()
    table = X.assign(**{name: list(map(spell, who))})
    with pytest.warns(ml.TableWarning, match=f"'{name}' serves as the groups.*groups=False"):
        result = assessed(table, y)
    assert result.num_groups == 50
    assert auc(result) == auc(assessed(X, y, who)) < 0.7
    with pytest.warns(ml.TableWarning, match="Left out as identifiers"):
        assert auc(assessed(table, y, False)) > 0.95


def test_a_row_without_an_identifier_is_its_own_group():
    X, y, who = visits(8)
    with pytest.warns(ml.TableWarning, match="serves as the groups"):
        model = ml.MisticClassifier(**QUICK).fit(X.assign(mouse=np.where(who, who, np.nan)), y)
    assert model.recipe_["groups"] == 7 + 4
    assert model.ignored_features_ == {"mouse": "identifier"}


def test_several_repeated_identifiers_need_a_choice_unless_they_agree():
    X, y, who = visits()
    with pytest.raises(ValueError, match="several identifiers: 'patient_id', 'sample_id'"):
        dataset(X.assign(patient_id=who, sample_id=np.arange(200) // 2), y)
    with pytest.warns(ml.TableWarning):
        assert dataset(X.assign(patient_id=who, mrn=900 - who), y).num_groups == 50


def test_a_pipeline_that_cleans_the_table_keeps_its_subjects_whole():
    X, y, who = visits()
    steps = FunctionTransformer(lambda table: table[X.columns].to_numpy())
    model = make_pipeline(steps, ml.MisticClassifier(**MEMORISER))
    with pytest.warns(ml.TableWarning, match="serves as the groups"):
        result = assessed(X.assign(patient_id=who, seen="05 Mar 2020"), y, model=model)
    assert result.num_groups == 50 and auc(result) < 0.7


@pytest.mark.parametrize(
    "spell", [lambda k: f"{50800 + k}{'A' * (k == 10)}", "2020-{:02}-01".format]
)
def test_a_groups_column_is_never_read_as_numbers_or_dates(spell):
    X, y, who = visits(12)
    table = X.assign(cage=[spell(k + 1) for k in who.tolist()])
    for groups in ("cage", table.cage.to_numpy()):
        assert dataset(table, y, groups).left_out == {8: "same as groups"}


def test_groups_may_be_pairs():
    X, y, who = visits(12)
    assert dataset(X, y, pd.Series(list(zip(who % 2, who // 2, strict=True)))).num_groups == 12


def accessions(rows=80):
    return 20_000 + np.cumsum(np.random.default_rng(0).integers(1, 90, rows))


@pytest.mark.parametrize("order", [np.arange(80)[::-1], np.random.default_rng(0).permutation(80)])
@pytest.mark.parametrize("label", [np.arange(80) >= 40, np.arange(80) // 20 % 2])
def test_a_number_that_tracks_the_label_needs_a_decision(order, label):
    X = noise()[0].assign(ticket=accessions()).iloc[order]
    with pytest.raises(ValueError, match=r"'ticket' has another whole number.*drop it.*keep="):
        dataset(X, label[order])
    model = ml.MisticClassifier(keep=["ticket"], **QUICK).fit(X, label[order])
    assert "ticket" in model.selected_features_


def test_counts_that_separate_the_classes_are_markers_but_an_accession_among_them_is_not():
    rng, y = np.random.default_rng(0), np.arange(40) >= 20
    X = pd.DataFrame(rng.lognormal(9, 0.5, (40, 300)).round()).add_prefix("gene")
    X.loc[y, ["gene0", "gene1"]] *= 30
    assert X.gene0.is_unique and roc_auc_score(y, X.gene0) == 1
    assert dataset(X, y).left_out == {}
    with pytest.raises(ValueError, match="'ticket' has another whole number"):
        dataset(X.assign(ticket=accessions(40)), y)


@pytest.mark.parametrize(
    "column",
    [np.sort(np.random.default_rng(0).choice(300, 40, replace=False)) + 150, np.arange(30, 70)],
    ids=["sorted platelets", "distinct ages"],
)
def test_distinct_measurements_stay_in_any_row_order(column):
    X, y = noise(40)
    for rows in (np.arange(40), np.random.default_rng(1).permutation(40)):
        assert dataset(X.assign(value=column).iloc[rows], y[rows]).left_out == {}


@pytest.mark.parametrize("seed", range(30))
def test_outer_folds_can_be_split_again_whenever_each_class_has_three_groups(seed):
    rng = np.random.default_rng(seed)
    groups, X = rng.integers(rng.integers(3, 8), size=90), noise(90)[0]
    # Most groups lack a class, as hospitals do.
    y = np.where(rng.random(8)[groups] < 0.4, groups % 2, rng.random(90) < 0.6)
    if min(len(set(groups[y == k])) for k in (0, 1)) < 3:
        with pytest.raises(ValueError, match="3 or more groups to be assessed"):
            make_splits(2, dataset(X, y, groups), seed, nested=True)
        return
    data = dataset(X, y, groups)
    outer = make_splits(2, data, seed, nested=True)
    assert sorted(np.concatenate([test for _, test in outer])) == list(range(90))
    for train, _ in outer:
        for inner, held in make_splits(5, data.part(train), seed):
            assert len(set(y[train[inner]])) == 2
            assert not set(groups[train[inner]]) & set(groups[train[held]])


def test_a_site_without_controls_can_be_assessed():
    X, y = plain(120)
    site = np.arange(120) % 4
    result = assessed(X[y | (site > 0)], y[y | (site > 0)], site[y | (site > 0)])
    assert result.num_groups == 4 and auc(result) > 0.85


@pytest.mark.parametrize("copied", [1, 30, 80])
def test_copied_rows_do_not_hide_an_accession_number(copied):
    X, y = noise()
    X["lab"] = 20230000 + np.random.default_rng(0).integers(1, 40, 80).cumsum()
    rows = np.r_[:80, :copied]
    with pytest.raises(ValueError, match="'lab' has another whole number"):
        dataset(X.iloc[rows].reset_index(drop=True), np.sort(y)[rows])


@pytest.mark.parametrize("by_class", [False, True])
def test_a_subjects_number_is_known_by_its_rows_whatever_its_name(by_class):
    X, y, who = visits()
    numbers = 1000 + np.random.default_rng(0).permutation(9000)[:50]
    X["PatNr"] = numbers[who] + 10_000 * y * by_class
    with pytest.warns(ml.TableWarning, match="'PatNr' serves as the groups"):
        assert dataset(X, y).num_groups == 50


def test_a_whole_numbered_marker_with_a_cut_off_is_no_subject():
    X, _ = noise(300)
    X["glucose"] = np.random.default_rng(0).integers(90, 160, 300)
    glucose = X.glucose.to_numpy()
    assert not dataset(X, glucose > 125).left_out
    assert not dataset(X, np.sin(glucose / 20), model=ml.MisticRegressor()).left_out


def test_screening_names_equal_columns():
    X, y = noise()
    assert ml.screen(X.assign(again=X.f2), y).findings["columns"].tolist() == [("f2", "again")]


def factorial(rows):
    """Noise, the two factors of a design, and the four classes that they define."""
    genotype, treated = np.divmod(np.random.default_rng(0).permutation(rows) % 4, 2)
    X = noise(rows)[0].assign(genotype=np.array(["wild", "mutant"])[genotype], dose=2.5 * treated)
    return X, X["genotype"] + X["dose"].astype(str)


@pytest.mark.parametrize("rows", [32, 200, 5000])
def test_the_factors_that_define_the_classes_are_pointed_out(rows):
    X, y = factorial(rows)
    X.loc[:2, "dose"] = np.nan
    X.loc[X.index < rows // 200, "genotype"] = X["genotype"].map({"wild": "mutant"}).fillna("wild")
    with pytest.warns(ml.TableWarning, match="single value of 'genotype'.*'dose'"):
        read_training(X, y)
    found = ml.screen(X, y).findings.query("kind == 'gives away the target'")
    assert found["columns"].tolist() == [("genotype", "dose")]
    assert not read_training(X, y, keep=["dose"], exclude=["genotype"]).findings


def test_a_good_marker_and_sparse_counts_define_no_class():
    rng, y = np.random.default_rng(0), np.repeat(list("abcd"), [30, 26, 2, 2])
    X = pd.DataFrame(rng.poisson(rng.uniform(0.01, 0.1, 5000), (60, 5000))).add_prefix("otu")
    X["rare"], X["marker"] = y == "d", (y == "a") ^ (np.arange(60) % 20 == 0)
    assert not read_training(X, y).findings
