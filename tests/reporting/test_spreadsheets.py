import csv
from pathlib import Path

import pandas as pd
import pytest

from mistic_lab.files import replacing
from mistic_lab.reporting import to_csv


def written(table, folder):
    to_csv(table, folder / "table.csv")
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"])
def test_no_label_or_cell_starts_a_formula(tmp_path, text):
    table = pd.DataFrame(
        {text: [text], "kind": pd.Categorical([text])}, pd.Index([text], name=text)
    )
    assert written(table, tmp_path) == [[f"'{text}", f"'{text}", "kind"], [f"'{text}"] * 3]
    levels = pd.DataFrame({"n": [1]}, pd.MultiIndex.from_tuples([("a", text)], names=["x", "y"]))
    assert written(levels, tmp_path)[1] == ["a", f"'{text}", "1"]


def test_numbers_gaps_and_ordinary_text_come_back_as_they_were(tmp_path):
    table = pd.DataFrame({"µg": [-2.5, None], "mixed": [-3, 'a;=1,"b"']}, [-1, 2])
    assert written(table, tmp_path) == [
        ["", "µg", "mixed"],
        ["-1", "-2.5", "-3"],
        ["2", "", 'a;=1,"b"'],
    ]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "old.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert list(map(Path.read_text, tmp_path.iterdir())) == ["old"]
