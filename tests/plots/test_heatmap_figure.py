import numpy as np
import pytest
from matplotlib.colors import Normalize, to_hex
from scipy.cluster.hierarchy import leaves_list, linkage

from mistic_lab.views.attribution.clustering import MAX_LEAVES, cluster_rows
from tests.plots.results import attributions, messy_attributions


def part(ax, label):
    return next((side for side in ax.figure.axes if side.get_label() == label), None)


def cells(ax):
    return ax.images[0].get_array().filled(np.nan)


def texts(labels):
    return [label.get_text() for label in labels]


def test_features_fall_in_importance_and_rows_follow_the_target(ax):
    result = attributions()
    assert result.heatmap(ax) is ax
    rows = np.argsort(result.target, kind="stable")
    assert texts(ax.get_xticklabels()) == list("dcba")
    np.testing.assert_array_equal(cells(ax), result.values[rows, ::-1])
    assert texts(part(ax, "target bar").get_yticklabels()) == ["sick", "well"]
    np.testing.assert_array_equal(
        cells(part(ax, "target strip"))[:, 0], result.target[rows] == "well"
    )


def test_without_a_target_rows_keep_their_order():
    result = attributions(target=None)
    ax = result.heatmap()
    np.testing.assert_array_equal(cells(ax), result.values[:, ::-1])
    assert part(ax, "target strip") is None


def test_a_continuous_target_overrides_the_stored_one(ax):
    result = attributions()
    result.heatmap(ax, target=np.linspace(9.5, 1.5, 40), target_cmap="magma")
    np.testing.assert_array_equal(cells(ax), result.values[::-1, ::-1])
    strip = part(ax, "target strip").images[0]
    assert (strip.get_clim(), strip.get_cmap().name) == ((1.5, 9.5), "magma")
    with pytest.raises(ValueError, match="target has shape"):
        result.heatmap(ax, target=[1, 2])


def test_classes_take_the_first_colours_of_a_listed_map(ax):
    attributions().heatmap(ax, target_cmap="tab10")
    colours = part(ax, "target strip").images[0].get_cmap().colors
    assert list(map(to_hex, colours)) == ["#1f77b4", "#ff7f0e"]


def test_the_scale_is_symmetric_about_the_centre(ax):
    result = attributions()
    image = result.heatmap(ax, cmap="PuOr", center=1.5).images[0]
    reach = np.abs(result.values - 1.5).max()
    assert image.get_clim() == pytest.approx((1.5 - reach, 1.5 + reach))
    assert image.get_cmap().name == "PuOr"


def test_keyword_arguments_reach_matplotlib(ax):
    attributions().heatmap(
        ax,
        imshow_kwargs={"norm": Normalize(-1, 2), "interpolation": "bilinear"},
        attribution_colorbar_kwargs={"label": "Push", "ticks": [0.25]},
        target_colorbar_kwargs={"label": "Diagnosis"},
    )
    assert (ax.images[0].get_clim(), ax.images[0].get_interpolation()) == ((-1, 2), "bilinear")
    assert part(ax, "attribution bar").get_ylabel() == "Push"
    assert part(ax, "attribution bar").get_yticks().tolist() == [0.25]
    assert part(ax, "target bar").get_ylabel() == "Diagnosis"


def test_clustering_is_wards(ax):
    result = attributions()
    result.heatmap(ax, cluster=True, dendrogram_linewidth=2.5)
    tree = linkage(result.values, "ward")
    np.testing.assert_array_equal(cells(ax), result.values[leaves_list(tree), ::-1])
    links = part(ax, "dendrogram").collections[0]
    assert sorted(link[1, 0] for link in links.get_segments()) == pytest.approx(tree[:, 2])
    assert links.get_linewidth() == [2.5]


def test_dendrogram_options_cut_and_colour_the_tree_but_lose_no_row(ax):
    result = attributions()
    options = {"truncate_mode": "lastp", "p": 4, "link_color_func": lambda link: "red"}
    result.heatmap(ax, cluster=True, dendrogram_kwargs=options)
    links = part(ax, "dendrogram").collections[0]
    assert list(map(to_hex, links.get_colors())) == ["#ff0000"] * 3
    assert sorted(cells(ax)[:, 0]) == sorted(result.values[:, -1])


@pytest.mark.slow
def test_many_rows_are_clustered_in_groups_that_keep_clusters_whole():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=4 * MAX_LEAVES)
    values = rng.normal(size=(len(groups), 3)) + 30 * np.eye(3)[groups]
    values[7] = np.nan
    tree = cluster_rows(values)
    assert sorted(tree.order) == list(range(len(groups))) and tree.order[-1] == 7
    assert np.count_nonzero(np.diff(groups[tree.order[:-1]])) == 2
    assert len(tree.places) == MAX_LEAVES - 1


@pytest.mark.parametrize("size", [(8, 5), (13, 7)])
def test_widths_and_gaps_are_inches_at_any_figure_size(ax, size):
    ax.figure.set_size_inches(size)
    inches = {
        "dendrogram_width": 0.9,
        "dendrogram_pad": 0.11,
        "target_strip_width": 0.3,
        "strip_pad": 0.07,
        "colorbar_pad": 0.21,
        "colorbar_width": 0.25,
        "colorbar_gap": 0.4,
    }
    attributions(100).heatmap(ax, cluster=True, **inches)
    ax.figure.draw_without_rendering()
    names = "dendrogram", "target strip", "attribution bar", "target bar"
    tree, strip, upper, lower = (part(ax, name).bbox for name in names)
    measured = [tree.width, strip.x0 - tree.x1, strip.width, ax.bbox.x0 - strip.x1]
    measured += [upper.x0 - ax.bbox.x1, lower.width, upper.y0 - lower.y1]
    assert np.divide(measured, ax.figure.dpi) == pytest.approx(list(inches.values()))


def test_a_failed_row_is_blank_and_counted(ax):
    messy_attributions().heatmap(ax)
    assert np.isnan(cells(ax)).all(axis=1).sum() == 1
    assert part(ax, "target strip").get_ylabel().startswith("1 of 60 rows not explained")
