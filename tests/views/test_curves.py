import numpy as np
import pytest

import mistic_lab as ml
from mistic_lab import plots
from mistic_lab.events import by_run
from mistic_lab.plots.style import detached_axes, render
from mistic_lab.views.chart import Axis, round_ticks
from mistic_lab.views.trace.curves import read_curves
from mistic_lab.views.trace.status import run_status
from tests.widgets.samples import GRID, classifier, ensemble, log, steps_of, table


@pytest.fixture(scope="module")
def searched():
    model = ensemble(*table())
    model.greedy_backward_selection(GRID)
    model.stochastic_feature_selection(GRID, n_iterations=6, random_seed=0)
    return model


def test_the_curve_is_the_models_own_performance_table(searched):
    ax = plots.selection_curve(searched.history_, "auc", detached_axes())
    rows = list(searched.feature_performance_.values())
    (line,) = [line for line in ax.lines if len(line.get_xdata()) == len(rows)]
    assert line.get_xdata().tolist() == [row["num_features"] for row in rows]
    assert line.get_ydata() == pytest.approx([row["auc"] for row in rows])
    assert ax.get_ylabel() == "Selection AUC"


def legend_of(history, **options):
    ax = plots.selection_curve(history, ax=detached_axes(), **options)
    return [text.get_text() for text in ax.get_legend().texts]


def test_only_the_panel_that_the_model_holds_is_marked(searched):
    events = list(by_run(searched.history_).values())
    assert legend_of(events[0])[-1] == f"Chosen: {searched.knee_num_features_} features"
    assert not [text for text in legend_of(searched.history_) if "Chosen" in text]


def test_both_paths_are_drawn_each_through_its_own_steps():
    model = classifier(min_features=3, max_features=3).fit(*table(list(map(str, range(40)))))
    ax = plots.selection_curve(model.history_, ax=detached_axes())
    for line, path in zip(ax.lines, ["backward", "ridge"], strict=False):
        steps = [step for step in steps_of(model) if step.path == path]
        assert line.get_xydata().tolist() == [[s.num_features, s.score] for s in steps] != []
    assert legend_of(model.history_)[:2] == ["Backward path", "Ridge path"]


def test_a_capped_forward_search_draws_no_line_over_sizes_that_it_never_tried():
    model = classifier(search="forward", max_features=3).fit(*table())
    ax = plots.selection_curve(model.history_, ax=detached_axes())
    assert ax.lines[0].get_xdata().tolist() == [1, 2, 3]
    assert sorted(x for dots in ax.collections[1:] for x, _ in dots.get_offsets()) == [1, 2, 3, 6]


def test_a_metric_without_any_value_is_not_offered():
    step = ml.StepCompleted(
        step=0, num_features=1, score=1, scores=(1,), metrics={"f1": (np.nan,), "auc": (0.5,)}
    )
    assert read_curves([step])[0].metrics == ["score", "auc"]


@pytest.mark.parametrize("values", [[0, 1, 5e4], [-300, 2, 9000], [120, 180, 400], [1e-4, 2e-2]])
def test_a_skewed_axis_has_ticks_in_real_units_that_do_not_crowd(values):
    axis = Axis.of_feature("x", np.array(values, float), abs(values[1]) / 10)
    shares = axis.share(axis.ticks)
    assert len(shares) >= 3 and np.diff(shares).min() > 0.08 and 0 <= shares[0] < shares[-1] <= 1
    written = [float(name.replace("−", "-").replace(",", "")) for name in axis.names]
    assert written == pytest.approx(axis.ticks)


def test_an_annealed_curve_has_its_temperature(searched):
    ax = plots.selection_curve(searched.history_, ax=detached_axes(), run=-1)
    moves = [event for event in searched.history_ if isinstance(event, ml.MoveProposed)]
    assert ax.figure.axes[1].lines[0].get_ydata().tolist() == [move.temperature for move in moves]
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(moves)


def test_membership_is_each_steps_panel(searched):
    curve = read_curves(searched.history_)[0]
    held = curve.membership(names := curve.features_on(curve.paths[0]))
    panels = [set(np.compress(column, names)) for column in held.T]
    assert panels == [set(step.panel) for step in steps_of(searched)]
    assert set(names[:2]) == {"a", "b"}


@pytest.mark.parametrize("scores", [[0.5, np.nan, 0.7, np.inf, -np.inf], [np.nan] * 3, [0.5]])
def test_scores_that_are_not_finite_are_gaps(scores):
    mean, low, high = read_curves(log(scores))[0].scores()
    for drawn in (mean, low, high):
        assert np.isnan(drawn).tolist() == (~np.isfinite(scores)).tolist()
    assert render(plots.selection_curve(log(scores), ax=detached_axes()))


def test_folds_that_finish_out_of_order_sit_at_their_own_numbers():
    folds = [
        ml.FoldCompleted(fold=fold, num_features=2, metric="r2", score=fold / 10)
        for fold in (2, 0, 1)
    ]
    ax = plots.selection_curve(folds, ax=detached_axes())
    assert ax.collections[0].get_offsets().tolist() == [[3, 0.2], [1, 0], [2, 0.1]]
    assert [(tick.get_position()[0], tick.get_text()) for tick in ax.get_xticklabels()] == [
        (1, "1"),
        (2, "2"),
        (3, "3"),
    ]
    assert (ax.get_xlim(), ax.get_ylabel()) == ((0.5, 3.5), "Held-out R²")


def test_the_plot_names_what_it_cannot_draw():
    with pytest.raises(ValueError, match="holds no search"):
        plots.selection_curve([])
    with pytest.raises(ValueError, match=r"'f1'.*\['score', 'auc'\]"):
        plots.selection_curve(log([0.5]), "f1")
    with pytest.raises(ValueError, match="from -1 to 0"):
        plots.selection_curve(log([0.5]), run=1)


def test_status_gives_progress_and_time_left():
    running = [
        ml.RunStarted(kind="forward"),
        ml.Progress(done=2, total=8, stage="steps", seconds_left=11.6),
    ]
    status = run_status(log([0.5]) + running)
    assert (status.text, status.fraction) == ("Steps: 2 of 8, about 12 s left", 0.25)
    failed = run_status([*running, ml.RunFinished(status="failed", message="no memory")])
    assert (failed.state, failed.failure) == ("failed", "no memory")


@pytest.mark.parametrize("centre", [0, 1e-9, -3, 1e9])
@pytest.mark.parametrize("spread", [0, 1e-4, 1, 50])
def test_ticks_are_distinct_and_inside_the_axis(centre, spread):
    values = centre + (abs(centre) or 1) * spread * np.array([-1, 0.3, 1])
    axis = Axis.around("x", values)
    assert len(set(axis.names)) == len(axis.ticks) >= 2
    shares = axis.share([*values, *axis.ticks])
    assert ((shares >= 0) & (shares <= 1)).all()
    written = [float(name.replace("−", "-").replace(",", "")) for name in axis.names]
    assert axis.share(written) == pytest.approx(axis.share(axis.ticks), abs=1e-3)


def test_round_ticks_reach_both_ends_of_the_unit_axis():
    assert round_ticks(0, 1, 5) == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1])
