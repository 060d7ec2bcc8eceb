"""Retake the manual's picture of an exported page: python -m scripts.calculator_picture."""

import os
import re
import tempfile
from pathlib import Path

from tests.browser import harness

DOCS = Path(__file__).parents[1] / "docs"


def main():
    guide, names = (DOCS / "guides" / "hand-it-over.md").read_text("utf-8"), {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for block in re.findall(r"^```python\n(.*?)^```$", guide, re.MULTILINE | re.DOTALL):
            exec(block, names)
        model, rows = names["public"], names["X_new"]
        doubtful = rows.iloc[abs(model.predict_proba(rows)[:, 1] - 0.75).argmin()]
        with harness.chromium() as browser, harness.watched_page(browser, 900, 400, 2) as page:
            page.goto(Path(folder, "panel.html").as_uri())
            for name in model.selected_features_:
                page.get_by_label(name, exact=True).fill(str(doubtful[name]))
            page.get_by_role("heading", level=1).click()
            page.screenshot(path=DOCS / "images" / "calculator.png", full_page=True)
        os.chdir(DOCS)


if __name__ == "__main__":
    main()
