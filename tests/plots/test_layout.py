from itertools import combinations, pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure

from mistic_lab.plots.style import render
from tests.plots.results import HOSTILE, attributions, counterfactuals, messy_attributions

FIGURES = [
    lambda result, ax: result.heatmap(ax, cluster=True),
    lambda result, ax: result.summary_plot(ax),
    lambda result, ax: result.interaction_plot(ax=ax),
]


@pytest.mark.parametrize("layout", [None, "constrained", "tight"])
def test_panels_with_awkward_text_stay_apart_and_on_the_page(layout):
    figure = Figure(figsize=(15, 8), dpi=50, layout=layout)
    axes = figure.subplots(2, 3).ravel()
    for draw, ax in zip(FIGURES, axes, strict=False):
        draw(messy_attributions(), ax)
    messy_attributions().waterfall(0, axes[3])
    counterfactuals(HOSTILE).summary_plot(axes[4])
    counterfactuals(HOSTILE).sample_plot(0, axes[5])
    figure.draw_without_rendering()

    boxes = [ax.get_tightbbox() for ax in axes]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    for part in figure.axes:
        assert figure.bbox.padded(1).count_contains(part.get_tightbbox().corners()) == 4
        assert any(box.padded(1).count_contains(part.bbox.corners()) == 4 for box in boxes)


def test_dollar_signs_are_written_out(ax):
    assert b">$a_$</text>" in render(messy_attributions().summary_plot(ax), "svg")


def test_a_thousand_names_are_thinned_until_they_fit(ax):
    attributions(6, tuple(f"gene {number}" for number in range(1000))).summary_plot(ax)
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) > 10 and not any(one.overlaps(other) for one, other in pairwise(boxes))
    assert len(ax.collections[0].get_offsets()) == 6000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draw", FIGURES)
@pytest.mark.parametrize(
    "result",
    [
        attributions(1, ("only",)),
        attributions(3, values=np.zeros((3, 4)), inputs=np.ones((3, 4))),
        attributions(3, values=np.full((3, 4), np.nan)),
    ],
    ids=["one cell", "constant", "all failed"],
)
def test_degenerate_results_draw_on_finite_axes(ax, draw, result):
    draw(result, ax).figure.draw_without_rendering()
    assert np.isfinite(ax.axis()).all() and ax.bbox.width > 100
