import numpy as np
import pytest

import mistic_lab as ml
from mistic_lab.widgets import Lab, ShiftView
from tests.model.test_adapting import ODDS, QUICK, SITE, SITE_Y, X, Y, followed, risk
from tests.widgets.samples import click

HALVED = SITE.assign(ldl=SITE.ldl / 2, bug=SITE.bug.mask(np.arange(600) % 2 == 0))


@pytest.fixture
def model():
    return ml.MisticClassifier(positive="ill", **QUICK).fit(X, Y)


def lines(view):
    return {line["name"]: line for line in view.scene["features"]}


def test_a_shift_is_shown_with_what_it_does_to_the_output(model):
    view = ShiftView(model, HALVED)
    effects = view.table["effect"]
    for name in ("ldl", "bug"):
        put_back = risk(model, HALVED.assign(**{name: SITE[name]}))
        assert effects[name] == pytest.approx(
            100 * (risk(model, HALVED) - put_back).mean(), abs=2.5
        )
    assert effects["ldl"] > 20 and effects[["crp", "male", "ward"]].abs().max() < 2.5
    assert list(lines(view))[:2] == ["ldl", "bug"]
    assert lines(view)["bug"]["gaps"] == ["0%", "50%"] and lines(view)["bug"]["gapsDiffer"]
    assert f"median {HALVED.ldl.median():.3g}," in lines(view)["ldl"]["boxes"][1]["text"]
    for rows, parts in zip((X, SITE), lines(view)["male"]["shares"], strict=True):
        assert parts[1]["share"] == pytest.approx(rows.male.mean(), abs=1e-3)
    assert ShiftView(model, X).table["effect"].abs().max() < 0.3


def test_adapt_shows_before_and_after_and_is_copied_as_code(model):
    lab = Lab(model, HALVED, SITE_Y, trace=False, panels=["shift"])
    view, before = lab.views["shift"], risk(model, HALVED)
    click(view, "adapt")
    assert risk(model, HALVED).tolist() == before.tolist()
    after = risk(view.adapted, HALVED)
    shown = [float(text.rstrip("%")) for text in view.scene["figures"][0]["values"]]
    assert shown == pytest.approx([100 * before.mean(), 100 * after.mean()], abs=0.5)
    assert "similar" in view.scene["adaptation"]
    for view.use_labels in (False, True):
        names = {"X": HALVED, "y": SITE_Y, "X_train": X, "y_train": Y}
        exec(lab.scene["code"], names)
        assert risk(names["local"], HALVED) == pytest.approx(risk(view.adapted, HALVED))
    assert view.adapted.adaptations_[0].recalibration
    model.set_num_features(2)
    assert view.adapted is None and len(lines(view)) == 2 and "adapt(" not in lab.scene["code"]


def test_a_lab_has_the_view_only_for_other_rows(model):
    assert "shift" not in Lab(model, X[:50], trace=False, panels=["shift"]).views
    view = Lab(model, SITE[:5], trace=False, panels=["shift"]).views["shift"]
    with view.showing_errors():
        view.adapt()
    assert "20 rows" in view.error and view.adapted is None


def test_a_lab_on_an_adapted_model_neither_retrains_it_nor_writes_a_fit(model):
    local = model.adapt(HALVED[:300], SITE_Y[:300])
    lab = Lab(local, HALVED[300:], SITE_Y[300:])
    assert not lab.errors and "adapted" in lab.scene["summary"]
    assert list(lab.views["selection"].buttons.offer.calls) == ["Validate"]
    assert ".fit(" not in lab.code and "your adapted model" in lab.code


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (ml.MisticRegressor(**QUICK), ODDS),
        (ml.MisticNoveltyDetector(**QUICK), None),
        (ml.MisticSurvival(**QUICK), followed(ODDS, 0)[0]),
        (ml.MisticClassifier(**QUICK), np.digitize(ODDS, [-1.5, 0.5])),
    ],
)
def test_every_task_is_drawn_also_from_a_file(estimator, y, tmp_path):
    estimator.fit(X, y).save(tmp_path / "model")
    view = ShiftView(ml.load(tmp_path / "model"), HALVED.assign(crp=np.nan))
    assert lines(view)["crp"]["boxes"][1] is None
    assert abs(view.table["effect"]["ldl"]) > 5 * abs(view.table["effect"]["male"])
    view.adapt()
    before, after = (effect["length"] for effect in lines(view)["ldl"]["effects"])
    assert abs(after) < abs(before) / 5
    assert "'crp'" in view.scene["cautions"][0]
    assert view.snapshot().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_report_shows_the_shift_and_records_each_adaptation(model, tmp_path):
    def page(model, rows):
        return ml.report(model, rows, path=tmp_path / "report.html").read_text("utf-8")

    assert 'id="shift"' not in page(model, X[:3])
    text = page(model.adapt(HALVED[:30], paired=SITE[:30]).adapt(prevalence=0.02), HALVED[:3])
    assert 'id="shift"' in text and 'id="adaptation"' in text
    assert text.count("30 paired samples bridged") == text.count("shares of 2%") == 2
    assert f"<td>{X.ldl.median() / 2:.3g} " in text and "was not updated" not in text


def test_a_wide_panel_draws_the_features_that_shifted():
    old, new = np.random.default_rng(0).normal(size=(2, 60, 80))
    new[:, 70] += 3
    view = ShiftView(ml.MisticNoveltyDetector(cv=2).fit(old), new)
    assert len(lines(view)) == view.table["effect"].count() == 30
    assert next(iter(lines(view))) == "x70" and view.scene["more"].startswith("50 other")
