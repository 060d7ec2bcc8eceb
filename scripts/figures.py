"""Draw the manual's figures into docs/images: ``python -m scripts.figures``."""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import mistic_lab as ml
from tests.browser.harness import chromium, watched_page

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def main() -> None:
    X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    y = benign.map({0: "malignant", 1: "benign"})
    X, X_new, y, y_new = train_test_split(X, y, stratify=y, random_state=0)
    model = ml.MisticClassifier(max_features=6, random_state=0).fit(X, y).set_num_features(6)
    result, moves = model.explain(X_new, target=y_new), model.counterfactuals(X_new)
    assessment = ml.assess(model, X, y)

    figure = Figure(figsize=(12, 11), layout="constrained")
    axes = figure.subplots(3, 2, height_ratios=[3, 2, 2]).ravel()
    result.heatmap(axes[0], cluster=True)
    result.summary_plot(axes[1])
    result.interaction_plot(ax=axes[2])
    result.waterfall(0, axes[3])
    moves.summary_plot(axes[4])
    moves.sample_plot(0, axes[5])
    figure.savefig(IMAGES / "figures.png", dpi=100)

    figure = Figure(figsize=(13, 3), layout="constrained")
    axes = figure.subplots(1, 4, width_ratios=[2, 2, 2, 3])
    assessment.plot_roc(axes[0])
    assessment.plot_precision_recall(axes[1])
    assessment.plot_calibration(axes[2])
    assessment.plot_stability(axes[3])
    figure.savefig(IMAGES / "assessment-figures.png", dpi=100)

    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        watched_page(browser, width=900, height=1400) as page,
    ):
        path = Path(folder, "report.html")
        ml.report(model, X_new, y_new, path, assessment, title="Breast cancer panel")
        page.goto(path.as_uri())
        page.screenshot(path=IMAGES / "report.png")


if __name__ == "__main__":
    main()
