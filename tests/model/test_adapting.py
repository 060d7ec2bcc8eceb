"""adapt, against simulations whose true units and risks are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import mistic_lab as ml
from mistic_lab.model.identity import recognise

QUICK = {"search": "none", "cv": 3}
UNITS = {"crp": (9.5, 40.0), "ldl": (38.67, -3.0), "bug": (100.0, 0.0), "male": (1.0, 1.0)}


def cohort(rows, seed, level=0.0):
    """A skewed, a normal, a mostly zero, a yes/no and a text column, with the true log-odds."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 3))
    X = pd.DataFrame(
        {
            "crp": np.exp(1.3 * z[:, 0]),
            "ldl": 3 + 0.8 * z[:, 1],
            "bug": np.exp(z[:, 2]) * (rng.random(rows) < 0.5),
            "male": (rng.random(rows) < 0.5).astype(int),
            "ward": rng.choice(["a", "b", "c"], rows),
        },
        index=[f"{seed}-{row}" for row in range(rows)],
    )
    odds = 1.4 * z[:, 0] - 1.2 * z[:, 1] + (X.bug > 1) + 0.5 * X.male - 1 + level
    return X, pd.Series(np.where(rng.random(rows) < expit(odds), "ill", "well"), X.index), odds


def in_new_units(X, units=UNITS):
    return X.assign(**{name: slope * X[name] + offset for name, (slope, offset) in units.items()})


X, Y, ODDS = cohort(400, 0)
SITE, SITE_Y, SITE_ODDS = cohort(600, 1)
LATER, LATER_Y, LATER_ODDS = cohort(2000, 2)
GRADE = pd.cut(ODDS, [-99, -1.5, 0.5, 99], labels=list("xyz")).astype(str)


def copied(rows, times):
    return pd.concat([rows] * times, ignore_index=True)


def risk(model, rows):
    return model.predict_proba(rows)[:, 0]


def outputs(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.fixture(scope="module")
def model():
    return ml.MisticClassifier(positive="ill", threshold={"sensitivity": 0.9}, **QUICK).fit(X, Y)


@pytest.fixture(scope="module")
def graded():
    return ml.MisticClassifier(**QUICK).fit(X, GRADE)


@pytest.fixture(scope="module")
def regressor():
    return ml.MisticRegressor(**QUICK).fit(X, ODDS)


@pytest.fixture(scope="module")
def detector():
    return ml.MisticNoveltyDetector(**QUICK).fit(X)


@pytest.mark.parametrize("kind", ["model", "graded", "regressor", "detector"])
def test_thirty_pairs_undo_a_change_of_units_and_a_file_keeps_that(kind, request, tmp_path):
    original = request.getfixturevalue(kind)
    original.save(tmp_path / "original")
    for source in (original, ml.load(tmp_path / "original")):
        local = source.adapt(in_new_units(SITE[:30]), paired=SITE[:30])
        local.save(tmp_path / "local")
        for each in (local, ml.load(tmp_path / "local"), pickle.loads(pickle.dumps(local))):
            assert outputs(each, in_new_units(SITE)) == pytest.approx(outputs(original, SITE))
            assert each.selected_features_ == original.selected_features_
            table = each.adaptations_[0].table
            assert table.loc[list(UNITS), ["slope", "offset"]].to_numpy() == pytest.approx(
                np.array(list(UNITS.values())), abs=1e-9
            )
    assert original.adaptations_ == []


def test_everything_speaks_the_new_units(model):
    local, rows = model.adapt(in_new_units(SITE[:30]), paired=SITE[:30]), SITE[:12].copy()
    rows.iloc[0, 0], rows.iloc[1, 1] = np.nan, 40.0
    new = in_new_units(rows)
    assert local.check(new).trusted.tolist() == model.check(rows).trusted.tolist()
    assert f"{new.ldl.iloc[1]:g}" in local.check(new).reason.iloc[1]
    assert local.explain(new).values == pytest.approx(model.explain(rows).values)
    answers = local.counterfactuals(new[2:], bounds={"ldl": (90, 150)})
    table = answers.to_frame()[answers.found]
    assert len(table) > 5 and table.ldl.between(90, 150).all() and table.male.isin([1, 2]).all()
    assert (local.predict(table) != local.predict(new.loc[table.index])).all()


def test_a_compact_model_adapts_and_an_adapted_one_compacts(model):
    new = in_new_units(SITE)
    for local in (
        model.compact().adapt(new[:30], paired=SITE[:30]),
        model.adapt(new[:30], paired=SITE[:30]).compact(),
    ):
        assert local.predictor_.has_centres and len(local.adaptations_) == 1
        assert np.quantile(np.abs(risk(local, new) - risk(model, SITE)), 0.95) < 0.04
    assert np.abs(risk(model.compact().adapt(new), new) - risk(model, SITE)).mean() < 0.04


def test_a_bridge_bears_noise_a_swapped_sample_and_a_log_scale(model):
    rng = np.random.default_rng(0)
    new = in_new_units(SITE).assign(crp=np.log2(SITE.crp))
    measured = new[:40].assign(ldl=new.ldl[:40] + rng.normal(0, 3, 40))
    measured.iloc[[3, 4]] = measured.iloc[[4, 3]].to_numpy()
    local = model.adapt(measured, paired=SITE[:40], features=["crp", "ldl"])
    table = local.adaptations_[0].table
    assert table.how.to_dict() == {"crp": "curved", "ldl": "linear"}
    assert 0.8 < table.correlation["ldl"] < 0.999
    rows = SITE.assign(crp=new.crp, ldl=new.ldl)
    assert np.abs(risk(local, rows) - risk(model, SITE)).mean() < 0.02


@pytest.mark.filterwarnings("ignore:.ldl. repeats")
def test_rows_alone_give_the_units_whatever_those_are(model):
    new, dirty = in_new_units(LATER), in_new_units(SITE)
    local = model.adapt(dirty)
    assert risk(local, new) == pytest.approx(risk(model.adapt(SITE), LATER), abs=1e-4)
    dirty.iloc[:3, 1], dirty.iloc[3:100, 0] = 99999, np.nan
    for each in (local, model.adapt(dirty)):
        assert np.abs(risk(each, new) - risk(model, LATER)).mean() < 0.03
    assert risk(model.adapt(in_new_units(X)), new) == pytest.approx(risk(model, LATER), abs=0.02)
    assert "similar" in repr(local) and "similar" in local._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize("gaps", ["typical", "low"])
def test_training_gaps_do_not_shrink_a_unit(gaps):
    def gappy(table):
        chance = np.random.default_rng(0).random(len(table))
        blank = table.ldl < 2.6 if gaps == "low" else chance < 0.4
        return table.assign(ldl=table.ldl.mask(blank))

    model = ml.MisticClassifier(gaps={"ldl": gaps}, **QUICK).fit(gappy(X), Y)
    new = in_new_units(gappy(LATER))
    local = model.adapt(new)
    assert local.adaptations_[0].table.slope["ldl"] == pytest.approx(38.67, rel=0.12)
    assert np.abs(risk(local, new) - risk(model, gappy(LATER))).mean() < 0.03


def test_only_named_features_move_and_a_yes_no_column_never_follows_its_mix(model):
    men = SITE[(SITE.male == 1) | (np.arange(600) % 8 == 0)]
    table = model.adapt(men).adaptations_[0].table
    assert table.how["male"] == "same steps"
    local = model.adapt(men[["ldl"]] / 2, features="LDL")
    pairs = zip(local.predictor_.space.features, model.predictor_.space.features, strict=True)
    assert [new.name for new, old in pairs if new != old] == ["ldl"]


def test_labels_allow_for_a_site_full_of_cases(model):
    def enriched(rows, y):
        kept = (y == "ill") | (np.arange(len(y)) % 8 == 0)
        return in_new_units(rows[kept]), y[kept], kept

    pool, pool_y, _ = cohort(2000, 3)
    (rows, y, _), (later, later_y, kept) = enriched(pool, pool_y), enriched(LATER, LATER_Y)
    local, blind = model.adapt(rows, y), model.adapt(rows)
    centres = [each.predictor_.space.features[1].centre for each in (local, blind)]
    errors = np.abs(np.array(centres) - (38.67 * X.ldl.mean() - 3)) / (38.67 * 0.8)
    assert errors[0] < 0.12 and errors[1] > 0.3
    assert np.abs(risk(local, later) - expit(LATER_ODDS[kept] + np.log(8))).mean() < 0.04
    caught = local.predict(later[later_y == "ill"]) == "ill"
    assert caught.mean() == pytest.approx(0.9, abs=0.04)
    local.set_threshold({"sensitivity": 0.7})
    caught = local.predict(later[later_y == "ill"]) == "ill"
    assert caught.mean() == pytest.approx(0.7, abs=0.05)


def test_recalibration_is_a_logistic_fit_and_heeds_weights(model):
    rows, y, _ = cohort(3000, 4, level=1.0)
    weights = np.where(y == "ill", 1.0, 5.0)
    local = model.adapt(rows, y, features=[], sample_weight=weights)
    odds = logit(risk(model, rows))[:, None]
    oracle = LogisticRegression(C=1e9, tol=1e-8).fit(odds, y, weights).predict_proba(odds)[:, 0]
    assert risk(local, rows) == pytest.approx(oracle, abs=0.003)


def test_labels_recalibrate_every_task(graded, regressor, detector):
    grades = pd.cut(SITE_ODDS, [-99, -2.5, -1, 99], labels=list("xyz")).astype(str)
    shares = graded.adapt(SITE, grades, features=[]).predict_proba(SITE).mean(axis=0)
    assert shares == pytest.approx(grades.value_counts(normalize=True).sort_index(), abs=1e-4)

    local = regressor.adapt(in_new_units(SITE), 2 * SITE_ODDS + 1)
    assert local.score(in_new_units(LATER), 2 * LATER_ODDS + 1) > 0.9

    y = np.where(np.arange(600) < 100, -1, 1)
    site = in_new_units(SITE.assign(ldl=SITE.ldl + 6 * (y < 0)))
    local = detector.adapt(site, y)
    assert np.mean(local.predict(in_new_units(LATER)) < 0) == pytest.approx(0.1, abs=0.03)
    assert np.mean(local.predict(site[:100]) < 0) > 0.95


@pytest.mark.parametrize("rule", [{"sensitivity": 0.9}, {"specificity": 0.8}, "youden", 0.3, None])
def test_a_prevalence_shifts_the_log_odds(model, rule):
    source = pickle.loads(pickle.dumps(model)).set_threshold(rule)
    rare = source.adapt(prevalence=0.3).adapt(prevalence=0.02)
    shift = logit(0.02) - logit(np.mean(Y == "ill"))
    assert logit(risk(rare, SITE)) == pytest.approx(logit(risk(source, SITE)) + shift)
    if isinstance(rule, float | None):
        assert rare.threshold_ == pytest.approx(rule or 0.5)
    else:
        assert rare.predict(SITE).tolist() == source.predict(SITE).tolist()


@pytest.mark.parametrize("how", ["balanced", "weights", "labels"])
def test_a_prevalence_starts_from_the_share_that_the_probabilities_assume(model, how):
    if how == "labels":
        source = model.adapt(SITE, SITE_Y, sample_weight=np.where(SITE_Y == "ill", 6, 1))
    elif how == "weights":
        source = clone(model).fit(X, Y, sample_weight=np.where(Y == "ill", 1, 4))
    else:
        source = clone(model).set_params(class_weight=how).fit(X, Y)
    risks = risk(source.adapt(prevalence=0.1), LATER)
    mean = 0.1 * risks[LATER_Y == "ill"].mean() + 0.9 * risks[LATER_Y == "well"].mean()
    assert mean == pytest.approx(0.1, abs=0.025)


def test_several_classes_take_a_share_each(graded):
    wanted = np.array([0.8, 0.15, 0.05])
    expected = graded.predict_proba(SITE) * wanted / GRADE.value_counts().sort_index().to_numpy()
    found = graded.adapt(prevalence={"y": 0.15, "z": 0.05}).predict_proba(SITE)
    assert found == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


def test_no_score_of_another_model_or_of_seen_rows_passes_for_the_adapted_ones(model, tmp_path):
    new = in_new_units(SITE)
    model.save(tmp_path / "saved")
    for source in (model, ml.load(tmp_path / "saved")):
        local = source.adapt(new[:200], SITE_Y[:200]).adapt(prevalence=0.3)
        assert ml.validate(local, new[:200], SITE_Y[:200]).kind == "Training"
        assert ml.validate(local, new[150:], SITE_Y[150:]).kind != "Validation"
    local = model.adapt(new[:200], SITE_Y[:200])
    assert ml.validate(local, new[200:], SITE_Y[200:]).kind == "Validation"
    assert ml.validate(model.adapt(new[:200]), new[:200], SITE_Y[:200]).kind == "Validation"
    for result in (ml.assess(model, X, Y, cv=2, baseline=False), ml.validate(model, SITE, SITE_Y)):
        with pytest.raises(ValueError, match=r"adapted|another fitted model"):
            result.mismatch(local)
    with pytest.warns(ml.TableWarning, match="400 of these rows are training rows"):
        model.adapt(X, Y)


def test_what_would_undo_an_adaptation_is_refused_and_a_fit_starts_afresh(model):
    local = model.adapt(in_new_units(SITE))
    for call in (
        lambda: local.set_num_features(2),
        lambda: local.set_panel(["crp"]),
        lambda: local.substitutes(),
        lambda: ml.assess(local, X, Y),
        lambda: ml.validate(local, in_new_units(SITE), SITE_Y, compare={"crp": ["crp"]}),
    ):
        with pytest.raises(ValueError, match="adapted"):
            call()
    assert local.fit(X, Y).adaptations_ == []
    assert risk(local, SITE).tolist() == risk(model, SITE).tolist()


def test_arrays_are_adapted_by_position():
    old, new = (own.iloc[:, :3].to_numpy() for own in (SITE, in_new_units(SITE)))
    model = ml.MisticClassifier(**QUICK).fit(X.iloc[:, :3].to_numpy(), Y)
    local = model.adapt(new[:30], paired=old[:30], features=[0, 1, "x2"])
    assert risk(local, new) == pytest.approx(risk(model, old))
    local = model.adapt(new[:200], SITE_Y[:200].to_numpy())
    assert ml.validate(local, new[:200], SITE_Y[:200].to_numpy()).kind == "Training"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs the new rows"),
        ({"y": SITE_Y, "prevalence": 0.1}, "needs the new rows"),
        ({"X": SITE[:19]}, "20 rows or more.*has 19"),
        ({"X": SITE[:19].reindex(SITE.index)}, "20 rows or more"),
        ({"X": copied(SITE[:4], 6)}, "has 4 if the copies of a row count once"),
        ({"X": copied(SITE[:4], 50).assign(sample_id=range(200))}, "has 4 if the copies"),
        ({"X": copied(SITE[:15], 2), "y": copied(SITE_Y[:15], 2)}, "has 15 if the copies"),
        ({"X": copied(SITE[["crp"]][:4], 6), "features": "crp"}, "has 4 if the copies"),
        ({"X": SITE, "y": SITE_Y, "sample_weight": 1.0 * (SITE_Y == "ill")}, "sample_weight is 0"),
        ({"X": SITE.drop(columns="ldl")}, "lacks 'ldl'"),
        ({"X": SITE[["crp", "ward"]], "paired": SITE}, r"features=\['crp'\]"),
        ({"X": SITE, "y": SITE_Y, "paired": SITE[["ldl", "crp"]]}, r"features=\['crp', 'ldl'\]"),
        ({"X": SITE, "features": ["LDH"]}, "features names 'LDH'"),
        ({"X": SITE, "features": ["ward"]}, "categories have no units"),
        ({"X": SITE, "paired": SITE[:30]}, "paired has 30"),
        ({"X": SITE, "paired": SITE[::-1]}, "another order"),
        ({"X": SITE, "paired": SITE[["crp"]]}, "paired could not be read"),
        ({"X": SITE.assign(ldl=-SITE.ldl), "paired": SITE}, "'ldl' do not rise"),
        ({"X": SITE.assign(ldl=1.0), "paired": SITE}, "'ldl' does not vary"),
        ({"X": SITE, "y": ["ill"] * 598 + ["well"] * 2}, "fewer of 'well'"),
        ({"X": SITE, "y": SITE_Y.str.upper()}, "knows only"),
        ({"prevalence": 2}, "between 0 and 1"),
        ({"prevalence": {"sick": 0.1}}, "names 'sick'"),
        ({"prevalence": {"ill": 0.1, "well": 0.1}}, "add up to 1"),
    ],
)
def test_bad_input_is_named(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.adapt(**arguments)


def test_copies_add_no_evidence_and_chance_ties_are_no_copies(model):
    rows, truth = in_new_units(SITE[:40]), SITE_Y[:40]
    once, often = model.adapt(rows, truth), model.adapt(copied(rows, 6), copied(truth, 6))
    np.testing.assert_allclose(risk(often, rows), risk(once, rows))
    for column in (SITE.ldl.round(1), SITE.male):
        tied = column[:20].to_frame()
        assert tied.duplicated().any()
        model.adapt(2 * tied, paired=tied, features=column.name)


def test_what_cannot_be_known_is_said(model, graded, regressor):
    with pytest.raises(ValueError, match="this model has none"):
        regressor.adapt(prevalence=0.1)
    with pytest.raises(ValueError, match="which class"):
        graded.adapt(prevalence=0.1)
    with pytest.warns(ml.TableWarning, match="too few differing values of 'ldl'"):
        model.adapt(SITE.assign(ldl=np.nan))
    noise = np.random.default_rng(0).normal(0, 2, 600)
    with pytest.warns(ml.TableWarning, match="'ldl' agree poorly"):
        model.adapt(SITE.assign(ldl=SITE.ldl + noise), paired=SITE)


def followed(odds, seed, pace=1.0):
    """Exponential times whose log hazard is half the log-odds, of which some are censored."""
    rng, hazard = np.random.default_rng(seed), pace * 0.2 * np.exp(odds / 2)
    time, end = rng.exponential(1 / hazard), rng.uniform(2, 20, len(odds))
    return pd.DataFrame({"time": np.minimum(time, end), "event": time <= end}, odds.index), hazard


def test_a_prognosis_takes_the_sites_units_baseline_and_threshold(tmp_path):
    model = ml.MisticSurvival(horizon=5, threshold={"sensitivity": 0.8}, **QUICK)
    model.fit(X, followed(ODDS, 0)[0])
    new, later = in_new_units(SITE), in_new_units(LATER)
    bridged = model.adapt(new[:30], paired=SITE[:30])
    assert bridged.predict_risk(later) == pytest.approx(model.predict_risk(LATER))

    pool, _, odds = cohort(3000, 5)
    new = in_new_units(pool)
    y, truth = followed(odds, 1, pace=0.5)[0], followed(LATER_ODDS, 2, pace=0.5)[1]
    risks = 1 - np.exp(-5 * truth)
    model.adapt(new, y).save(tmp_path / "local")
    local = ml.load(tmp_path / "local")
    assert np.abs(local.predict_risk(later) - risks).mean() < 0.07
    assert np.abs(bridged.predict_risk(later) - risks).mean() > 0.1
    assert np.average(local.predict_high_risk(later), weights=risks) == pytest.approx(0.8, abs=0.04)
    with pytest.raises(ValueError, match="unit of time"):
        model.adapt(new, y.assign(time=y.time / 12))


def test_a_model_fitted_with_a_column_of_weights_finds_it_at_the_site():
    def weighted(rows, y):
        return rows.assign(weight=np.where(y == "ill", 1.0, 5.0))

    model = ml.MisticClassifier(**QUICK).fit(weighted(X, Y), Y, sample_weight="weight")
    site = weighted(SITE, SITE_Y)
    mean = np.average(risk(model.adapt(site, SITE_Y), SITE), weights=site.weight)
    assert mean == pytest.approx(np.average(SITE_Y == "ill", weights=site.weight), abs=1e-4)


def test_pairs_in_which_nothing_was_detected_do_not_vouch_for_a_unit(model):
    with pytest.warns(ml.TableWarning, match="differing values of 'bug'"):
        model.adapt(in_new_units(SITE[SITE.bug == 0]), paired=SITE[SITE.bug == 0])


def test_a_site_that_lacks_every_number_can_still_recalibrate(model):
    site = SITE.assign(**dict.fromkeys(UNITS, np.nan))
    with pytest.warns(ml.TableWarning):
        risks = risk(model.adapt(site, SITE_Y), site)
    assert risks.mean() == pytest.approx(np.mean(SITE_Y == "ill"), abs=1e-4)


@pytest.mark.parametrize("limit_in_training", [0, 0.4])
def test_cells_below_a_detection_limit_keep_their_rank(limit_in_training):
    def censored(rows, limit):
        return rows.assign(crp=rows.crp.astype(object).mask(rows.crp < limit, "<LOD"))

    model = ml.MisticClassifier(**QUICK).fit(censored(X, limit_in_training), Y)
    local = model.adapt(censored(X.assign(crp=10 * X.crp), 4))
    assert local.adaptations_[0].table.slope["crp"] == pytest.approx(10, rel=0.1)


def test_rows_that_it_learned_from_stay_training_rows_in_new_units(model):
    rng = np.random.default_rng(0)
    again = in_new_units(X.assign(ldl=X.ldl + rng.normal(0, 0.05, len(X))))
    bridged = model.adapt(again[:30], paired=X[:30])
    assert recognise(bridged.fitted_, again[30:]).learned.all()
    strangers = in_new_units(SITE[: len(X)]).set_axis(X.index)
    assert not recognise(bridged.fitted_, strangers).learned.any()

    local = model.adapt(SITE, SITE_Y, features=[]).adapt(in_new_units(SITE), paired=SITE)
    both = in_new_units(pd.concat([SITE[:50], LATER[:50]]))
    assert recognise(local.fitted_, both).learned.tolist() == [True] * 50 + [False] * 50


@pytest.mark.parametrize("paired", [None, SITE[:200]])
@pytest.mark.filterwarnings("ignore:Do not trust")
def test_the_new_sites_code_for_a_blank_sets_no_unit_and_is_read_as_a_blank(model, paired):
    rows = in_new_units(SITE[:200])
    blank = rows.assign(ldl=rows.ldl.mask(np.arange(200) % 7 == 0))
    coded = blank.fillna(-9999)
    with pytest.warns(ml.TableWarning, match="'ldl' repeats -9999"):
        local = model.adapt(coded, paired=paired)
    np.testing.assert_allclose(risk(local, coded), risk(model.adapt(blank, paired=paired), blank))


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("others", [0.0, 1.0])
def test_one_rows_value_is_not_taken_for_the_unit_of_a_yes(paired, others):
    model, site = ml.MisticClassifier(**QUICK).fit(X, Y), SITE.assign(male=others)
    site.iloc[0, 3] = 7.31
    before = site.assign(male=1.0 * (site.male > 1)) if paired else None
    with pytest.warns(ml.TableWarning, match="too few differing values of 'male'"):
        local = model.adapt(site, paired=before, features="male")
    assert local.predictor_.space.features == model.predictor_.space.features


def test_a_yes_keeps_its_unit_beside_a_stray_cell_and_follows_a_rare_renumbering():
    model, rare = ml.MisticClassifier(**QUICK).fit(X, Y), 1.0 * (np.arange(len(SITE)) == 0)
    for male, ends in ((np.where(rare, 7.31, SITE.male), (0, 1)), (rare + 1, (1, 2))):
        feature = model.adapt(SITE.assign(male=male), features="male").predictor_.space.features[3]
        assert (feature.low, feature.high) == ends
