import json
import zipfile
from dataclasses import fields, make_dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mistic_lab as ml
from mistic_lab import events
from mistic_lab.model import schema
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.schema import Field, Record
from scripts import schema_page

DATA = Path(__file__).parent / "data"
# Written by the releases themselves, with scripts/saved_fixtures.py.
OLD_FILES = sorted(DATA.glob("format*/*.mistic"))


@pytest.mark.parametrize("record", schema.RECORDS, ids=lambda record: record.name)
def test_the_schema_has_every_field_of_a_record(record):
    listed = [field.held_in for field in record.fields] + list(record.unsaved)
    own = [field.name for field in fields(record.kind) if field.init]
    assert sorted(listed) == sorted(own), "Give each field a Field in mistic_lab/model/schema.py."


def test_the_schema_has_every_event_and_every_part_of_a_fitted_model():
    own = {kind for kind in events.Event.__subclasses__() if kind.__module__ == events.__name__}
    assert {record.kind for record in schema.EVENTS} == own
    assert len({record.name for record in schema.RECORDS}) == len(schema.RECORDS)
    parts = {field.name for field in fields(Fitted)}
    rows = {"training", "adapted_on"}  # A file holds no table.
    derived = {"find_ranking"}  # A file's feature table has the ranking.
    assert parts - rows - derived == {"predictor", "summary", "find_evidence"}, "Save the new part."


def test_the_manual_has_the_schema():
    assert schema_page.PAGE.read_text("utf-8") == schema_page.page(), (
        "Run python -m scripts.schema_page."
    )


def test_each_released_format_has_its_files():
    versions = [manifest_of(path)["version"] for path in OLD_FILES]
    assert [versions.count(version) for version in (1, 2, 3)] == [6, 11, 15]


@pytest.mark.parametrize("path", OLD_FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
@pytest.mark.filterwarnings("ignore::mistic_lab.TableWarning")
def test_an_old_file_opens_whole_and_answers_as_its_release_did(path, tmp_path):
    then = json.loads((path.parent / "answers.json").read_text())[path.stem]
    rows, old = pd.read_csv(path.parent / "rows.csv"), ml.load(path)
    old.save(tmp_path / "again")
    assert manifest_of(tmp_path / "again")["version"] == 3
    for model in (old, ml.load(tmp_path / "again")):
        assert model.selected_features_ == then["panel"]
        assert len(model.history_) == then["events"]
        assert set(model.feature_table_.query("selected").index) == set(then["panel"])
        for method, expected in then["outputs"].items():
            found = getattr(model, method)(rows)
            if found.dtype.kind == "f":
                np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)
            else:
                assert found.tolist() == expected
    assert old.explain(rows[:2]).values.shape == (2, len(then["panel"]))
    assert len(old.check(rows)) == len(rows)


@pytest.mark.parametrize("folder", ["format1", "format2", None])
def test_renaming_a_class_and_its_field_breaks_no_file(folder, tmp_path, monkeypatch):
    path = DATA / (folder or "format2") / "binary.mistic"
    before = ml.load(path).history_[0]
    if folder is None:
        ml.load(path).save(path := tmp_path / "current")
    began = make_dataclass(
        "Began", [("call", str)], bases=(events.Event,), frozen=True, kw_only=True
    )
    renamed = Record("run_started", began, *schema.EVERY_EVENT, Field("kind", "", attribute="call"))
    others = [record for record in schema.RECORDS if record.name != renamed.name]
    monkeypatch.setattr(schema, "RECORDS", (*others, renamed))
    model = ml.load(path)
    assert model.history_[0] == began(
        run_id=before.run_id, elapsed=before.elapsed, call=before.kind
    )
    model.save(tmp_path / "renamed")
    monkeypatch.undo()
    assert ml.load(tmp_path / "renamed").history_[0] == before


def test_a_record_that_the_schema_lacks_is_not_saved_in_silence(tmp_path):
    model = ml.load(DATA / "format2" / "binary.mistic")
    summary = replace(model.fitted_.summary, deviation=make_dataclass("Novel", [])())
    model._state = replace(model._state, fitted=replace(model.fitted_, summary=summary))
    with pytest.raises(TypeError, match="Novel"):
        model.save(tmp_path / "m")


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))
