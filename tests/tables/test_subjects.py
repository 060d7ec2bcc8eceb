"""One test says whether a column, an index or ``obs`` marks subjects."""

import numpy as np
import pandas as pd
import pytest

import mistic_lab as ml
from mistic_lab.tables.notices import quietly
from mistic_lab.tables.reading import read_training
from tests.tables.test_leaks import assessed, auc, noise

NAMES = ["PTID", "USUBJID", "RID", "who", "v17", "code", "Teilnehmer"]
SPELLINGS = [
    lambda ids: ids,
    lambda ids: ids.astype(float),
    lambda ids: pd.array(ids, "Int32"),
    lambda ids: pd.Categorical(ids),
    lambda ids: 10**17 + ids,
    lambda ids: [str(10**17 + k) for k in ids],
    lambda ids: [f"0{k % 7}_S_{k}" for k in ids],
]


def study(seed):
    """Noise on visits of subjects, up to a tenth of whom change class; and each row's id."""
    rng = np.random.default_rng(seed)
    count, width = rng.integers(30, 70), rng.integers(6, 40)
    visits = rng.integers(2, 8, count) if seed % 2 else np.full(count, rng.integers(3, 6))
    who, status = (
        np.repeat(np.arange(count), visits),
        np.arange(count) < count * rng.uniform(0.3, 0.5),
    )
    y = status[who]
    for subject in rng.choice(count, rng.integers(count // 10 + 1), replace=False):
        y[np.flatnonzero(who == subject)[rng.integers(1, visits[subject]) :]] ^= True
    X = rng.normal(size=(count, width))[who] + rng.normal(0, rng.uniform(0.1, 0.6), (len(y), width))
    # Numbers that were given out class by class, in any order, or from a large register.
    ids = [np.arange(count), rng.permutation(count), rng.choice(9000, count, replace=False)]
    rows = rng.permutation(len(y)) if seed % 5 else np.arange(len(y))
    return pd.DataFrame(X[rows]).add_prefix("f"), y[rows], 1 + ids[seed % 3][who[rows]]


def placed(X, ids, seed):
    rng = np.random.default_rng(seed)
    name, cells = NAMES[rng.integers(len(NAMES))], SPELLINGS[rng.integers(len(SPELLINGS))](ids)
    return [
        X.assign(**{name: cells}),
        X.set_axis(pd.Index(cells, name=name)),
        X.set_axis(pd.Index(cells)),
        X.set_axis(pd.MultiIndex.from_arrays([cells, X.groupby(ids).cumcount()])),
    ][rng.integers(4)]


def read(*arguments, **options):
    with quietly():
        return read_training(*arguments, **options)


def assert_groups_are(found, ids):
    assert found.rows.groups is not None
    assert pd.factorize(found.rows.groups)[0].tolist() == pd.factorize(ids)[0].tolist()


@pytest.mark.parametrize("seed", range(60))
def test_subjects_are_found_under_any_name_dtype_and_place(seed):
    X, y, ids = study(seed)
    found = read(placed(X, ids, seed), y)
    assert_groups_are(found, ids)
    assert found.left_out.keys() == set(range(X.shape[1], len(found.table.names)))


@pytest.mark.slow
def test_noise_with_repeated_subjects_assesses_at_chance():
    with pytest.warns(ml.TableWarning, match="serves as the groups"):
        scores = [
            auc(assessed(placed(X, ids, k), y, cv=3)) for k in range(8) for X, y, ids in [study(k)]
        ]
    assert max(scores) < 0.72 and abs(np.mean(scores) - 0.5) < 0.08
    assert auc(assessed(*study(0)[:2], cv=3)) > 0.8


@pytest.mark.floors
@pytest.mark.parametrize("seed", range(7))
def test_subjects_are_found_in_obs(seed):
    anndata, (X, y, ids) = pytest.importorskip("anndata"), study(seed)
    obs = pd.DataFrame({NAMES[seed]: SPELLINGS[seed](ids), "ill": y}, X.index.astype(str))
    assert_groups_are(read(anndata.AnnData(X.to_numpy(), obs), "ill"), ids)


@pytest.mark.parametrize("seed", range(20))
def test_a_measurement_that_varies_within_subjects_is_no_subject(seed):
    (X, y, ids), rng = study(seed), np.random.default_rng(seed)
    level = rng.normal(0, 1, ids.max() + 1)[ids] + y
    for spread, jitter in [(10, 2), (30, 1), (100, 3), (5, 1)]:
        X[f"m{spread}"] = (200 + spread * level + rng.normal(0, jitter, len(y))).round()
    assert read(X, y).left_out == {}
    assert read(X.assign(who=ids), y).left_out == {X.shape[1]: "identifier"}


@pytest.mark.parametrize("seed", range(20))
def test_a_measurement_that_repeats_across_independent_rows_is_no_subject(seed):
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=rng.choice([60, 300, 2000]))
    signal = factor[:, None] + rng.normal(0, 0.3, (len(factor), 12))
    X = pd.DataFrame((signal * np.geomspace(3, 60, 12)).round())
    X["clinic"] = rng.choice([f"clinic {k}" for k in "abcdefghijklmno"], len(X))
    for y in (factor > 0.5, X[4] > 0, X[4].abs() > 6, factor, X[4] + 0.1 * signal[:, 0]):
        assert read(X, y, tell=lambda finding: None).rows.groups is None


def test_a_measurement_that_is_constant_within_subjects_may_serve_until_it_is_kept():
    X, y, ids = study(2)
    X["platelets"] = ids
    with pytest.warns(ml.TableWarning, match="'platelets' serves as the groups.*keep="):
        assert read_training(X, y).left_out
    assert not read(X, y, keep=["platelets"]).left_out and not read(X, y, ids + 7).left_out
    weighed = read(X.assign(platelets=ids / 7), y)
    assert_groups_are(weighed, ids)
    assert not weighed.left_out


def test_an_assays_floor_on_each_plate_is_no_subject():
    rng, plate = np.random.default_rng(0), np.arange(480) // 32
    X = pd.DataFrame(rng.lognormal(size=(480, 10)) * rng.lognormal(size=(15, 10))[plate])
    X["floored"] = np.maximum(rng.lognormal(0, 1, 480), rng.uniform(3, 4, 15)[plate])
    assert read(X, (plate % 2 == 0) ^ (rng.random(480) < 0.05)).rows.groups is None


@pytest.mark.parametrize("rows", [100, 150, 200, 300])
@pytest.mark.parametrize("unit", [lambda pg: pg, lambda pg: (1000 * pg).round()], ids=["pg", "fg"])
def test_floors_are_no_subjects_in_a_study_with_few_rows_a_plate(rows, unit):
    rng = np.random.default_rng(rows)
    plate, detected = rng.integers(14, size=rows), rng.random(rows) < 0.06
    floors = rng.uniform(15, 17, 14)[plate]
    X = noise(rows)[0].assign(tgf=unit(floors + detected * rng.lognormal(3, 1, rows)))
    age = 30 + 30 * (plate % 2) + rng.normal(0, 5, rows)
    assert read(X, age).rows.groups is None and read(X, age > 45).rows.groups is None


@pytest.mark.parametrize("extra", [[900, 950, 999], range(1001, 1011)])
def test_subjects_are_found_beside_single_visits_with_far_higher_numbers(extra):
    (X, y, ids), (more, labels) = study(1), noise(len(extra), 50)
    X, ids = pd.concat([X, more[X.columns]], ignore_index=True), np.r_[ids, extra]
    assert_groups_are(read(X.assign(who=ids), np.r_[y, labels]), ids)


def test_the_index_of_stacked_tables_marks_no_subject_and_a_named_one_can_be_the_groups():
    (one, y), (other, _) = noise(), noise(seed=1)
    assert read(pd.concat([one, other]), np.r_[y, np.sort(y)]).rows.groups is None
    X, y, ids = study(1)
    assert_groups_are(read(X.set_axis(pd.Index(ids, name="PTID")), y, "PTID"), ids)


@pytest.mark.parametrize("spell", [int, str])
def test_identifiers_of_18_digits_stay_apart(spell):
    (X, _), ids = noise(160), [spell(123456789012345600 + k // 2) for k in range(160)]
    for groups in (None, "patient_id", ids):
        found = read(X.assign(patient_id=ids), np.arange(160) // 80, groups)
        assert found.num_groups == 80 and list(found.left_out) == [8]


def test_an_array_is_checked_like_the_same_table():
    X, y = noise()[0].to_numpy(), np.arange(80) // 40
    with pytest.warns(ml.TableWarning, match="Left out as identifiers.*'x8'"):
        read_training(np.c_[X, np.arange(80)], y)
    with pytest.raises(ValueError, match="'x8' of X is the target"):
        read_training(np.c_[X, y], y)
