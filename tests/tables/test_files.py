"""The report notebook's first cells, on files as people save them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.estimators.samples import clinic

NOTEBOOK = json.loads((Path(__file__).parents[2] / "notebooks/report.ipynb").read_text("utf-8"))
PARAMETERS, READING, *_ = (
    "".join(cell["source"]) for cell in NOTEBOOK["cells"] if cell["cell_type"] == "code"
)
TABLE = pd.concat(clinic(40), axis=1).reset_index(drop=True).round(2)
TABLE["pain"] = TABLE.pain.replace({"none": "None", "severe": "sévère"})


def read(path, **parameters):
    names = {}
    exec(PARAMETERS, names)
    names.update({"csv": str(path), "output": path.with_name("report.html"), **parameters})
    exec(READING, names)
    return names["X"].join(names["y"])


def assert_clean(found):
    pd.testing.assert_frame_equal(
        *(own.astype(object).where(own.notna(), 0) for own in (found, TABLE))
    )


@pytest.mark.parametrize(
    ("written", "parameters"),
    [
        ({"sep": ";", "decimal": ","}, {"sep": ";", "decimal": ","}),
        ({"sep": "\t"}, {"sep": r"\t"}),
        ({"encoding": "cp1252"}, {"encoding": "cp1252"}),
        ({"encoding": "utf-16", "sep": "\t"}, {"encoding": "utf-16", "sep": "\t"}),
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
