import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import mistic_lab as ml
from mistic_lab.model import storage
from tests.estimators.samples import QUICK, clinic, plain

DATA = Path(__file__).parent / "data"


@pytest.fixture(scope="module")
def model():
    return ml.MisticClassifier(max_features=2, **QUICK).fit(*clinic())


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "panel.mistic")
    return tmp_path / "panel.mistic"


def rewrite(path, name, change, sealed=False):
    with zipfile.ZipFile(path) as archive:
        entries = {entry: archive.read(entry) for entry in archive.namelist()}
    entries[name] = change(entries[name])
    if sealed:
        entries["sha256"] = storage.checksum(entries)
    with zipfile.ZipFile(path, "w") as archive:
        for entry, content in entries.items():
            archive.writestr(entry, content)


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (ml.MisticClassifier(keep=["pain"], class_weight={True: 2}, **QUICK), lambda X: X.y > 50),
        (ml.MisticClassifier(kernel="poly", **QUICK), lambda X: pd.qcut(X.y, 3)),
        (
            ml.MisticRegressor(feature_groups={"two": ["age", "pain"]}, **QUICK),
            lambda X: 2.5 * X.y,
        ),
        (ml.MisticNoveltyDetector(), lambda X: None),
    ],
)
@pytest.mark.filterwarnings("ignore:.*gives the target away")
def test_a_loaded_model_answers_exactly_as_before(model, target, tmp_path):
    X = clinic()[0]
    X = X.assign(band=pd.cut(X.marker, 2), flat=0).rename(columns={"smoker": ("lung", 1)})
    model.fit(X, target(X.rename(columns={"age": "y"}))).save(tmp_path / "m")
    loaded = ml.load(tmp_path / "m")
    assert type(loaded) is type(model)
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    np.testing.assert_array_equal(loaded.explain(X[:4]).values, model.explain(X[:4]).values)
    pd.testing.assert_frame_equal(loaded.feature_table_, model.feature_table_)
    assert [e.to_json() for e in loaded.history_] == [e.to_json() for e in model.history_]
    for name in ("selected_features_", "best_params_", "recipe_", "ignored_features_"):
        assert getattr(loaded, name) == getattr(model, name)
    assert {**loaded.get_params(), "kernel": 0} == {**model.get_params(), "kernel": 0}


def test_the_version_1_file_still_predicts_what_it_did_when_written(tmp_path):
    rows = pd.read_csv(DATA / "version1.csv")
    loaded = ml.load(DATA / "version1.mistic")
    np.testing.assert_allclose(loaded.predict_proba(rows)[:, 1], rows["healthy"], atol=1e-9)
    assert loaded.counterfactuals(rows.dropna()).found.all()
    assert "on 60 rows" in ml.report(loaded, rows, path=tmp_path / "report.html").read_text("utf-8")


def test_a_version_1_file_keeps_its_recipe_and_can_be_saved_again(tmp_path):
    rows, old = pd.read_csv(DATA / "version1.csv"), ml.load(DATA / "version1.mistic")
    then = {"kernel": "rbf", "scaling": "standard", "search": "backward", "class_weight": None}
    assert then.items() <= old.get_params().items()
    old.save(tmp_path / "m")
    assert (ml.load(tmp_path / "m").predict_proba(rows) == old.predict_proba(rows)).all()


def test_the_version_2_file_still_answers_what_it_did_when_written():
    # A default classifier of `clinic` with a skewed marker, "disease" positive and 90% sensitivity.
    # The table beside it has eight altered rows, with that model's answers before it was saved.
    # Never write either again: a change that breaks this test needs a new version and a migration.
    rows, loaded = pd.read_csv(DATA / "version2.csv"), ml.load(DATA / "version2.mistic")
    np.testing.assert_allclose(loaded.predict_proba(rows)[:, 0], rows["disease"], atol=1e-9)
    np.testing.assert_allclose(loaded.decision_function(rows), rows["decision"], atol=1e-9)
    shares = loaded.explain(rows).to_frame()["marker"]
    np.testing.assert_allclose(shares, rows["marker_share"], atol=1e-6)
    assert loaded.positive_ == "disease" and loaded.check(rows).trusted.all()
    before = loaded.threshold_
    assert loaded.set_threshold({"sensitivity": 0.5}).threshold_ > before


def test_the_file_holds_no_row_label_and_no_cell_beyond_the_support_vectors_panel(model, path):
    X = clinic()[0]
    with pytest.raises(RuntimeError), model._channel.run("resize"):
        raise RuntimeError("A failure that quotes patient 3")
    model.save(path)
    content = path.read_bytes()
    assert b"patient" not in content
    assert "marker" not in model.selected_features_
    for value in X.marker.dropna():
        assert repr(value).encode() not in content and np.float64(value).tobytes() not in content
    machine = ml.load(path).predictor_.machines[0]
    assert machine.support.shape == (len(model.support_vectors_), 4) and len(machine.coef) < len(X)


def test_what_needs_the_training_table_says_so(model, path):
    step = next(event for event in model.history_ if isinstance(event, ml.StepCompleted))
    loaded = ml.load(path)
    for action in (lambda: loaded.set_num_features(1), lambda: loaded.adopt(step)):
        with pytest.raises(ValueError, match="needs the training table"):
            action()
    assert len(loaded.fit(*clinic()).set_num_features(1).selected_features_) == 1


def test_an_object_parameter_is_described_and_must_be_set_before_a_refit(tmp_path):
    ml.MisticClassifier(cv=KFold(3), search="none").fit(*plain()).save(tmp_path / "m")
    with pytest.raises(ValueError, match=r"cv is <KFold.*set_params"):
        ml.load(tmp_path / "m").fit(*plain())


def test_a_truncated_or_altered_file_is_refused(path):
    content = path.read_bytes()
    altered = content.replace(b'"intercept": ', b'"intercept":1')
    for damaged in (b"", b"age,sex\n", content[: len(content) // 2], content[:-1], altered):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="truncated or damaged"):
            ml.load(path)


def test_a_file_that_was_edited_and_zipped_again_is_refused(path):
    rewrite(path, "manifest.json", lambda text: text)
    ml.load(path)
    rewrite(
        path, "manifest.json", lambda text: re.sub(rb'"intercept": [^,]+', b'"intercept": 9', text)
    )
    with pytest.raises(ValueError, match=r"damaged.*checksum"):
        ml.load(path)


def test_a_read_only_file_is_not_replaced(model, tmp_path):
    (path := tmp_path / "final.mistic").write_text("approved")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        model.save(path)
    assert path.read_text() == "approved"


def test_a_newer_file_asks_for_an_upgrade(path):
    rewrite(path, "manifest.json", lambda text: json.dumps({**json.loads(text), "version": 4}))
    with pytest.raises(ValueError, match=r"version 4.*Upgrade"):
        ml.load(path)


@pytest.mark.parametrize(
    ("array", "cause"), [(np.array([{}], dtype=object), "allow_pickle"), (np.ones(3), "shapes")]
)
def test_pickled_or_misshapen_arrays_are_refused(path, array, cause):
    coef = as_npy(ml.load(path).predictor_.machines[0].coef)
    with zipfile.ZipFile(path) as archive:
        name = next(name for name in archive.namelist() if archive.read(name) == coef)
    rewrite(path, name, lambda _: as_npy(array), sealed=True)
    with pytest.raises(ValueError, match=f"damaged.*{cause}"):
        ml.load(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(model, path, monkeypatch):
    def full(*args, **kwargs):
        raise OSError("No space left")

    before = path.read_bytes()
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


class Shifted:
    def __init__(self, shift):
        self.shift = shift

    def values(self, X, Y):
        return (X @ Y.T + self.shift) ** 2

    def gradient(self, X, Y):
        return 2 * (X @ Y.T + self.shift)[..., None] * Y


@pytest.mark.usefixtures("scratch_registry")
def test_a_plugin_kernel_is_stored_by_the_name_of_that_very_kernel(tmp_path):
    X, y = plain()
    model = ml.MisticClassifier(kernel=Shifted(2), grid={"C": 1}, search="none").fit(X, y)
    ml.plugins.register("kernel", "other", Shifted(1))
    with pytest.raises(ValueError, match="Register this object"):
        model.save(tmp_path / "m")
    ml.plugins.register("kernel", "shifted", Shifted(2))
    model.save(tmp_path / "m")
    assert (ml.load(tmp_path / "m").decision_function(X) == model.decision_function(X)).all()
    del ml.plugins._registry["kernel"]["shifted"]
    with pytest.raises(ValueError, match=r"'shifted'.*register that plugin"):
        ml.load(tmp_path / "m")
