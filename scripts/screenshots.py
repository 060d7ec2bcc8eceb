"""Photograph the widgets in JupyterLab, into docs/images: ``python -m scripts.screenshots``."""

from pathlib import Path

import nbformat

from tests.browser.harness import chromium, jupyterlab

IMAGES = Path(__file__).parents[1] / "docs" / "images"

SET_UP = """
import numpy as np, pandas as pd
from sklearn.datasets import load_breast_cancer
import mistic_lab as ml
from mistic_lab.widgets import *

X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
y = benign.map({0: "malignant", 1: "benign"})
searched = ml.MisticClassifier(positive="malignant").fit(X, y)
ml.assess(searched, X, y)
model = ml.MisticClassifier(positive="malignant").fit(X, y).set_num_features(6)
rng = np.random.default_rng(0)
cohort = pd.DataFrame(rng.normal(size=(20_000, 3)), columns=["age", "dose", "marker"])
outcome = cohort.age + cohort.dose * cohort.marker + rng.logistic(size=len(cohort)) > 0
tall = ml.MisticClassifier().fit(cohort, outcome)
rule_out = ml.MisticClassifier(positive="malignant", threshold={"sensitivity": 0.95})
assessed = ml.assess(rule_out, X, y, compare={"texture": ["mean texture"], "size": ["mean radius"]})
visits = pd.DataFrame(rng.normal(size=(300, 6)), columns=["marker", "age", "a", "b", "c", "d"])
death = rng.exponential(6 * np.exp(-visits.marker - 0.4 * visits.age))
last_visit = rng.uniform(0, 16, len(visits))
ends = pd.DataFrame({"years": np.minimum(death, last_visit), "died": death < last_visit})
followed = ml.assess(ml.MisticSurvival(horizon=5), visits, ends, compare={"age alone": ["age"]})
ml.assess(model, X, y)


def opened(*names):
    lab = Lab(model, X, y, selected_sample=row)
    lab.unfold(*names)
    return lab


best = model.feature_table_.index[0]
row = int(abs(model.predict_proba(X)[:, 1] - 0.85).argmin())
"""
LINKED = "opened('attributions', 'counterfactuals')"
SCREEN = """
table = X.iloc[:, :5].assign(site=(["north", "south", "east"] * len(X))[: len(X)])
table.loc[table.site == "east", "mean texture"] = 0
ml.screen(table, y, groups="site")
"""
STYLE = """
body { --jp-ui-font-family: Inter, system-ui, sans-serif }
.jp-OutputArea-output { padding: 14px }
"""

# Each picture's widget, theme and width.
SHOTS = {
    "trace": ("SelectionTrace(searched, X, y, selected_step=-8)", "light", 700),
    "heatmap": (
        "AttributionHeatmap(model, X, y, selected_sample=row, selected_feature=best)",
        "light",
        700,
    ),
    "counterfactuals": (
        "CounterfactualExplorer(model, X, selected_sample=row, alternatives=3)",
        "light",
        700,
    ),
    "support-vectors": ("SupportVectorView(model, X, y, selected_sample=row)", "light", 700),
    "centres": ("SupportVectorView(tall, cohort, outcome)", "light", 700),
    "evidence": ("EvidenceView(model, selected_feature=best)", "light", 700),
    "performance": ("PerformanceView(assessed)", "light", 800),
    "prognosis": ("PerformanceView(followed)", "light", 900),
    "overview": ("Lab(model, X, y, selected_sample=row)", "light", 1040),
    "lab": (LINKED, "light", 1360),
    "lab-dark": (LINKED, "dark", 1360),
}


def another_site(notebook):
    """Photograph the study of the tutorial, after a click on Adapt."""
    cells = nbformat.read(IMAGES.parents[1] / "notebooks" / "10-another-site.ipynb", 4).cells
    for cell in [cell for cell in cells if cell.cell_type == "code"][:2]:
        notebook.execute(cell.source)
    output = notebook.show("widget = ShiftView(model, X_site, y_site); widget")
    output.get_by_role("button", name="Adapt").click()
    output.get_by_role("button", name="Undo").wait_for()
    notebook.screenshot(output, IMAGES / "shift.png")


def main():
    with chromium() as browser, jupyterlab(browser) as lab, lab.notebook(1400, 1.5) as notebook:
        notebook.page.set_viewport_size({"width": 1900, "height": 2000})
        notebook.page.add_style_tag(content=STYLE)
        notebook.execute(SET_UP)
        for name, (widget, theme, width) in SHOTS.items():
            notebook.set_theme(theme)
            notebook.set_column(width + 28)
            output = notebook.show(f"widget = {widget}; widget")
            notebook.page.wait_for_timeout(1500)
            notebook.screenshot(output, IMAGES / f"{name}.png")
            notebook.execute("widget.close()")
        notebook.set_theme("light")
        notebook.set_column(728)
        notebook.screenshot(notebook.run(SCREEN), IMAGES / "screen.png")
        another_site(notebook)


if __name__ == "__main__":
    main()
