from pathlib import Path

import numpy as np
import pandas as pd
import papermill
from playwright.sync_api import expect

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "report.ipynb"


def test_papermill_turns_a_csv_file_into_a_report(page, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcd"))
    table = table.assign(patient=np.arange(60) // 2, ill=np.where(table.a > 0, "yes", "no"))
    table.to_csv(tmp_path / "study.csv", index=False)
    parameters = {"csv": "study.csv", "target": "ill", "groups": "patient", "drop": "c, d"}
    papermill.execute_notebook(NOTEBOOK, tmp_path / "done.ipynb", parameters, cwd=tmp_path)

    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text("ill in study.csv")
    expect(page.locator("#panel tbody th")).to_have_text(["a", "b"])
    expect(page.locator("#performance")).to_contain_text("60 rows in 30 groups")
    expect(page.locator("[data-drawn]")).to_have_count(4)
