"""The report notebook's first cells, on files as people save them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.assessment.cohorts import followed
from tests.estimators.samples import clinic

NOTEBOOK = json.loads((Path(__file__).parents[2] / "notebooks/report.ipynb").read_text("utf-8"))
PARAMETERS, READING, FITTING, *_ = (
    "".join(cell["source"]) for cell in NOTEBOOK["cells"] if cell["cell_type"] == "code"
)
TABLE = pd.concat(clinic(40), axis=1).reset_index(drop=True).round(2)
TABLE["pain"] = TABLE.pain.replace({"none": "None", "severe": "sévère"})


def run(path, *cells, **parameters):
    names = {}
    exec(PARAMETERS, names)
    names.update({"csv": str(path), "output": path.with_name("report.html"), **parameters})
    for cell in cells:
        exec(cell, names)
    return names


def read(path, **parameters):
    names = run(path, READING, **parameters)
    return names["X"].join(names["y"])


def assert_clean(found):
    pd.testing.assert_frame_equal(
        *(own.astype(object).where(own.notna(), 0) for own in (found, TABLE))
    )


@pytest.mark.parametrize(
    ("written", "parameters"),
    [
        ({"encoding": "cp1252"}, {"encoding": "cp1252"}),
        ({"encoding": "utf-16", "sep": "\t"}, {"encoding": "utf-16"}),
    ],
)
def test_another_layout_names_its_parameter_and_then_reads(written, parameters, tmp_path):
    TABLE.to_csv(path := tmp_path / "study.csv", index=False, **written)
    with pytest.raises(ValueError, match=f"parameters? {next(iter(parameters))}"):
        read(path)
    assert_clean(read(path, **parameters))


@pytest.mark.parametrize("title", ["My study\n\n", "My study,,,,\nMarch,,,,\n"])
def test_a_title_above_the_header_is_skipped_on_request(title, tmp_path):
    (path := tmp_path / "study.csv").write_text(title + TABLE.to_csv(index=False), "utf-8")
    with pytest.raises(ValueError, match="skiprows"):
        read(path)
    assert_clean(read(path, skiprows=2))


def test_an_excel_sheet_is_chosen_by_name_or_position(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"about": ["My study"]}).to_excel(book, sheet_name="notes")
        TABLE.to_excel(book, sheet_name="data", index=False)
    for sheet in (0, "rows"):
        with pytest.raises(ValueError, match="or sheet"):
            read(path, sheet=sheet)
    assert_clean(read(path, sheet="data"))
    assert_clean(read(path, sheet=1))


def test_rows_longer_than_the_header_are_not_cut(tmp_path):
    TABLE.to_csv(path := tmp_path / "study.csv", index_label=False)
    with pytest.raises(ValueError, match="header"):
        read(path)


def test_a_missing_output_folder_fails_first(tmp_path):
    with pytest.raises(FileNotFoundError, match="folder"):
        read(tmp_path / "study.csv", output=tmp_path / "nowhere" / "report.html")


@pytest.mark.parametrize(("sep", "decimal"), [(";", ","), (";", "."), ("\t", "."), (",", ".")])
@pytest.mark.parametrize("quoting", [0, 2])
def test_the_separator_needs_no_parameter(sep, decimal, quoting, tmp_path):
    layout = {"sep": sep, "decimal": decimal, "quoting": quoting, "encoding": "utf-8-sig"}
    TABLE.to_csv(path := tmp_path / "study.csv", index=False, **layout)
    assert_clean(read(path, decimal=decimal))
    assert_clean(read(path, decimal=decimal, sep=sep.replace("\t", r"\t")))


def test_a_column_names_the_rows_and_blank_targets_are_skipped_on_request(tmp_path):
    table = TABLE.assign(code=[f"S{row}" for row in TABLE.index])
    table.loc[[3, 7], "diagnosis"] = [None, " "]
    table.to_csv(path := tmp_path / "study.csv", index=False)
    with pytest.raises(ValueError, match=r"blank in 2 row.*skip_blank_targets"):
        read(path)
    with pytest.raises(ValueError, match="'name' for the parameter row_names"):
        read(path, row_names="name")
    found = read(path, row_names="code", skip_blank_targets=True)
    assert found.index.tolist() == table.code.drop([3, 7]).tolist()
    assert found.columns.tolist() == TABLE.columns.tolist()


@pytest.mark.parametrize(
    ("labels", "typed"), [(("FALSE", "TRUE"), "TRUE"), (("0", "1"), "1"), (("maybe", "True"), True)]
)
def test_the_positive_class_is_typed_as_the_file_spells_it(labels, typed, tmp_path):
    TABLE.assign(diagnosis=[*labels] * 20).to_csv(path := tmp_path / "study.csv", index=False)
    names = run(path, READING, positive=typed)
    assert (names["y"] == names["positive"]).tolist() == [False, True] * 20


@pytest.mark.parametrize("step", [0.37, 1])
def test_a_quantity_as_the_target_points_to_the_task(step, tmp_path):
    TABLE.assign(diagnosis=step * TABLE.index).to_csv(path := tmp_path / "study.csv", index=False)
    with pytest.raises(ValueError, match="parameter task to regression"):
        run(path, READING, FITTING)


def test_gaps_batches_and_weights_reach_the_fit(tmp_path):
    table = TABLE.assign(plate=["a", "b"] * 20, weight=[1, 1, 2, 2] * 10)
    table.to_csv(path := tmp_path / "study.csv", index=False)
    design = {"batches": "plate", "sample_weight": "weight"}
    model = run(path, READING, FITTING, gaps="low", keep="marker", **design)["model"]
    features = {feature.name: feature for feature in model.predictor_.space.features}
    assert features["marker"].fill < TABLE.marker.min()
    assert model.recipe_["design_columns"].items() >= design.items()


def test_a_time_and_an_event_make_a_survival_model(tmp_path):
    table = pd.concat(followed(0, 100), axis=1)
    table.loc[3, "years"] = None
    table.to_csv(path := tmp_path / "study.csv", index=False)
    given = {"task": "survival", "target": "died", "time": "years", "horizon": 3}
    with pytest.raises(ValueError, match="'years' or 'died' is blank in 1 row"):
        read(path, **given)
    with pytest.raises(ValueError, match="time to a column"):
        read(path, **given | {"time": None})
    model = run(path, READING, FITTING, **given, skip_blank_targets=True)["model"]
    assert model.horizon_ == 3 and "marker" in model.selected_features_
