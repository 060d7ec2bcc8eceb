"""Draw the manual's figures into docs/images: ``python -m scripts.figures``."""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer, make_classification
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

    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    made_up = make_classification(150, 100, n_informative=8, n_clusters_per_class=1, random_state=0)
    ml.learning_curve(ml.MisticClassifier(), *made_up).plot(figure.subplots())
    figure.savefig(IMAGES / "learning-curve.png", dpi=100)

    with (
        tempfile.TemporaryDirectory() as folder,
        chromium() as browser,
        watched_page(browser, width=900, height=1400) as page,
    ):
        path = Path(folder, "report.html")
        test = ml.MisticClassifier(positive="malignant", threshold={"sensitivity": 0.95}).fit(X, y)
        compared = ml.assess(test, X, y, compare={"size alone": ["mean radius"]}, baseline=False)
        ml.report(test, X_new, y_new, path, compared)
        page.goto(path.as_uri())
        page.locator("[data-drawn]").last.wait_for()
        top = page.locator("#performance").bounding_box()["y"] - 20
        end = page.locator(".mistic-performance").first.bounding_box()
        part = {"x": 0, "y": top, "width": 900, "height": end["y"] + end["height"] + 6 - top}
        page.screenshot(path=IMAGES / "report.png", clip=part, full_page=True)


if __name__ == "__main__":
    main()
