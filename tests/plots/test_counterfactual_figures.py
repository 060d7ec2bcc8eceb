import numpy as np
import pytest
from matplotlib.colors import to_hex

from tests.plots.results import counterfactuals


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def bars(ax):
    return list(zip(names(ax), (bar.get_width() for bar in ax.patches), strict=True))


def test_summary_averages_sizes_so_that_opposite_moves_do_not_cancel():
    result = counterfactuals()
    assert bars(result.summary_plot()) == [("a", 3), ("b", 2), ("c", 1)]
    ax = result.summary_plot(model_index=7, max_features=2, bar_kwargs={"color": "red"})
    assert bars(ax) == [("b", 3), ("c", 2)]
    assert to_hex(ax.patches[0].get_facecolor()) == "#ff0000"


def test_failed_searches_are_counted_and_never_averaged_in(ax):
    result = counterfactuals(optimization_success=np.array([[1, 1, 0], [0, 0, 0]]))
    assert bars(result.summary_plot(ax)) == [("b", 3), ("c", 2), ("a", 1)]
    assert ax.get_title() == "No counterfactual for 1 of 3 rows"
    with pytest.raises(ValueError, match="Row 2 has no counterfactual"):
        result.sample_plot(2)


def test_sample_plot_joins_observed_and_counterfactual_values(ax):
    counterfactuals().sample_plot(
        1,
        ax,
        model_index=7,
        max_features=2,
        original_kwargs={"color": "red"},
        counterfactual_kwargs={"s": 80},
        line_kwargs={"lw": 3},
    )
    lines, observed, moved = ax.collections
    assert names(ax) == ["b", "c"]
    assert observed.get_offsets()[:, 0].tolist() == [4, 5]
    assert moved.get_offsets()[:, 0].tolist() == [1, 7]
    assert to_hex(observed.get_facecolor()[0]) == "#ff0000"
    assert (moved.get_sizes(), lines.get_linewidth()) == ([80], [3])


def test_features_in_different_units_share_a_standardised_axis(ax):
    counterfactuals(
        values=np.array([[[240.0, "flat", np.nan]]], dtype=object),
        inputs=np.array([[300.0, "up", np.nan]], dtype=object),
        model_indices=(),
        decision_values=np.zeros((1, 1)),
        optimization_success=np.ones((1, 1)),
        scaled_deltas=np.array([[[-0.5, 1.4, 0]]]),
        categories={"b": ("flat", "up")},
    ).sample_plot(0, ax)
    assert ax.collections[2].get_offsets()[:, 0].tolist() == [1.4, -0.5, 0]
    assert names(ax.child_axes[0]) == ["up → flat", "300 → 240", "missing"]
