import numpy as np
import pytest
from matplotlib.colors import to_hex

from mistic_lab import MisticRegressor
from mistic_lab.views import palette
from tests.explain.models import patients
from tests.plots.results import attributions, messy_attributions


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_summary_puts_each_attribution_on_its_features_line(ax):
    result = attributions()
    result.summary_plot(ax, max_features=2, jitter=0, cmap="PuOr", scatter_kwargs={"s": 99})
    points = ax.collections[0]
    assert names(ax) == ["d", "c"] and ax.yaxis_inverted()
    np.testing.assert_array_equal(points.get_offsets()[:, 0], result.values[:, [3, 2]].T.ravel())
    np.testing.assert_array_equal(points.get_offsets()[:, 1], np.repeat([0, 1], 40))
    assert (points.get_cmap().name, points.get_sizes().tolist()) == ("PuOr", [99])
    shades = points.get_array()[:40][np.argsort(result.inputs[:, 3])]
    assert (shades[0], shades[-1]) == (0, 1) and (np.diff(shades) >= 0).all()


def test_summary_jitter_is_bounded_and_seeded():
    def heights(seed):
        ax = attributions().summary_plot(max_features=1, jitter=0.4, random_state=seed)
        return ax.collections[0].get_offsets()[:, 1]

    assert 0.3 < np.abs(heights(1)).max() <= 0.4
    assert (heights(1) == heights(1)).all() and (heights(1) != heights(2)).all()


def test_summary_keeps_gaps_and_names_the_categories_that_push_furthest(ax):
    messy_attributions().summary_plot(ax)
    ax.figure.draw_without_rendering()
    numeric, categorical = ax.collections
    assert len(numeric.get_offsets()) + len(categorical.get_offsets()) == 59 * 5
    assert list(map(to_hex, numeric.get_facecolors())).count(palette.MISSING) == 9
    assert [text.get_text().strip() for text in ax.texts] == ["◂ none", "<b>sharp</b> ▸"]


@pytest.mark.parametrize("plot", ["summary_plot", "interaction_plot"])
def test_one_colour_may_replace_the_scale(ax, plot):
    getattr(attributions(), plot)(ax=ax, scatter_kwargs={"color": "red", "lw": 2})
    assert set(map(to_hex, ax.collections[0].get_facecolors())) == {"#ff0000"}
    assert ax.figure.axes == [ax]


@pytest.mark.parametrize(
    ("given", "across", "colour"),
    [((None, None), 3, 0), (("d", None), 3, 0), ((None, "d"), 0, 3), (("b", 2), 1, 2)],
)
def test_interaction_plot_shows_the_pair_asked_for_or_the_planted_one(ax, given, across, colour):
    result = attributions(200)
    points = result.interaction_plot(*given, ax=ax, cmap="magma").collections[0]
    expected = np.c_[result.inputs[:, across], result.values[:, across]]
    np.testing.assert_array_equal(points.get_offsets(), expected)
    np.testing.assert_array_equal(points.get_array(), result.inputs[:, colour])
    assert (ax.get_xlabel(), points.get_cmap().name) == ("abcd"[across], "magma")


def test_interaction_plot_gives_each_category_and_the_gaps_a_place(ax):
    messy_attributions().interaction_plot("pain", ax=ax)
    ticks = [label.get_text() for label in ax.get_xticklabels()]
    assert ticks == [r"\$b_\$", "<b>sharp</b>", "none", "imputed"]
    assert (ax.collections[0].get_offsets()[:, 0].round() == 3).sum() == 9


def test_waterfall_steps_join_the_reference_to_the_output(ax):
    result = attributions(values=np.tile([1.0, -4, 0.5, 2], (40, 1)), inputs=np.ones((40, 4)))
    result.waterfall(-1, ax, max_features=2)
    assert names(ax) == ["Reference", "b = 1", "d = 1", "2 other features", "Output"]
    steps = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
    assert steps == [(0.5, -4), (-3.5, 2), (-1.5, 1.5)]
    colours = [to_hex(bar.get_facecolor()) for bar in ax.patches]
    assert colours == [palette.NEGATIVE, palette.POSITIVE, palette.POSITIVE]
    assert ax.get_title() == "Row 39"
    assert result.waterfall(0, bar_kwargs={"height": 0.2}).patches[0].get_height() == pytest.approx(
        0.2
    )


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda result: result.waterfall(5), ValueError, "has no attributions"),
        (lambda result: result.waterfall(60), IndexError, "from 0 to 59"),
        (lambda result: result.summary_plot(max_features=0), ValueError, "max_features"),
        (lambda result: result.summary_plot(jitter=-1), ValueError, "jitter"),
        (lambda result: result.interaction_plot("pian"), ValueError, "feature is 'pian'"),
        (lambda result: result.interaction_plot(0, 9), ValueError, "interaction_feature is 9"),
    ],
)
def test_bad_arguments_are_named(draw, error, message):
    with pytest.raises(error, match=message):
        draw(messy_attributions())


@pytest.fixture(scope="module")
def skewed():
    X, risk = patients()
    X = X.assign(age=np.exp(X.age / 5), bmi=np.exp(X.bmi / 2))
    return MisticRegressor(search="none").fit(X, risk).explain(X), X


def test_a_skewed_feature_keeps_its_units_on_a_log_like_axis_and_colour_scale(skewed, ax):
    result, X = skewed
    dots = result.interaction_plot("bmi", "age", ax).collections[0]
    places = dots.get_offsets()[:, 0]
    np.testing.assert_allclose(places[X.bmi.notna()], X.bmi.dropna())
    assert (places[X.bmi.isna()] > X.bmi.max()).all()
    assert ax.get_xscale() == "asinh"
    assert dots.norm(X.age.median()) > 0.25 > 5 * X.age.median() / X.age.max()


def test_figures_name_the_reference_and_mark_imputed_cells(skewed, ax):
    result, X = skewed
    labels = [label.get_text() for label in result.waterfall(0, ax).get_yticklabels()]
    assert labels[0] == "Population average"
    assert [label.split()[0] for label in labels if label.endswith("(imputed)")] == ["bmi"]
    cells = result.heatmap()
    assert "training population" in cells.get_title().replace("\n", " ")
    columns = [label.get_text() for label in cells.get_xticklabels()]
    across, down = cells.lines[0].get_data()
    np.testing.assert_array_equal((down, across), np.nonzero(X[columns].isna().to_numpy()))
