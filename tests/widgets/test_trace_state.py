import json
import threading

import numpy as np
import pytest
from traitlets import TraitError

import mistic_lab as ml
from mistic_lab.widgets import SelectionTrace
from mistic_lab.widgets.background import Throttle
from tests.widgets.samples import GRID, classifier, ensemble, hold, log, steps_of, table

X, y = table()


@pytest.mark.parametrize("interface", ["estimator", "svmSet"])
def test_a_stopped_run_keeps_its_steps_for_adoption(interface):
    model = classifier() if interface == "estimator" else ensemble(X, y)
    call = (
        (model.fit, X, y) if interface == "estimator" else (model.greedy_backward_selection, GRID)
    )
    trace, reached = SelectionTrace(model), threading.Event()
    hold(model, 2, reached.set)
    trace.start(*call)
    assert reached.wait(60) and trace.status == "running"
    for second in (lambda: trace.start(*call), lambda: call[0](*call[1:])):
        with pytest.raises(RuntimeError, match="busy"):
            second()
    trace.stop()
    with pytest.raises(ml.Stopped):
        trace.wait()
    assert (trace.status, trace.error, len(steps_of(model))) == ("stopped", "", 3)

    trace.selected_step = -1
    trace.adopt()
    assert set(model.feature_table_.query("selected").index) == set(steps_of(model)[2].panel)


def test_a_stop_before_the_run_has_begun_is_not_lost(monkeypatch):
    monkeypatch.setattr("mistic_lab.widgets.background.CLAIM_SECONDS", 0)
    model, gate = classifier(), threading.Event()
    trace = SelectionTrace(model)
    trace.start(lambda: gate.wait(60) and model.fit(X, y))
    trace.stop()
    gate.set()
    with pytest.raises(ml.Stopped):
        trace.wait()


def test_a_background_error_is_shown_and_raised_by_wait():
    trace = SelectionTrace(classifier())
    trace.start(trace.model.fit, X, y[:5])
    with pytest.raises(ValueError) as raised:
        trace.wait()
    assert str(raised.value) in trace.error


def test_closing_stops_its_own_run():
    trace = SelectionTrace(classifier())
    hold(trace.model, 1, lambda: False)
    trace.start(trace.model.fit, X, y)
    trace.close()
    with pytest.raises(ml.Stopped):
        trace.wait()


def test_a_new_run_clears_the_selected_step():
    model = classifier().fit(X, y)
    trace = SelectionTrace(model, selected_step=1)
    assert trace.step is steps_of(model)[1] and trace.status == "done"
    model.fit(X, y)
    assert trace.step is None and trace.selected_step is None


def test_bad_arguments_name_their_cause():
    with pytest.raises(TypeError, match="estimator, an svmSet or a history_"):
        SelectionTrace(X)
    with pytest.raises(TypeError, match="no argument 'colour'"):
        SelectionTrace([], colour="red")
    trace = SelectionTrace(log([0.5, 0.6]))
    for name, value, words in [
        ("metric", "f1", "auc"),
        ("run", 1, "0 to 0"),
        ("selected_step", 2, "0 to 1"),
    ]:
        with pytest.raises(TraitError, match=words):
            setattr(trace, name, value)
    with pytest.raises(ValueError, match="Select a step"):
        trace.adopt()
    trace.selected_step = 0
    with pytest.raises(ValueError, match="replays a history"):
        trace.adopt()


@pytest.mark.parametrize("scores", [[0.5, np.nan, np.inf, 0.7], [np.nan, np.nan], [0.5]])
def test_state_stays_strict_json_around_gaps(scores):
    trace = SelectionTrace(log(scores))
    front, figure = trace.children
    json.dumps(front.get_state(), allow_nan=False)
    assert all(np.isfinite(mark.y).all() for mark in figure.marks)
    assert [at is not None for at in front.scene["curve"]["y"]] == np.isfinite(scores).tolist()


def test_many_requests_make_one_draw():
    calls, done = [], threading.Event()
    throttle = Throttle(lambda: (calls.append(1), done.set()))
    throttle._wait = 60
    for _ in range(1000):
        throttle.ask()
    throttle.ask(soon=True)
    assert done.wait(60) and calls == [1]


@pytest.mark.parametrize("interface", ["estimator", "svmSet"])
def test_a_finished_runs_step_is_adopted_after_a_stopped_runs_and_each_has_its_own_status(
    interface,
):
    model = classifier() if interface == "estimator" else ensemble(X, y)
    call = (
        (model.fit, X, y) if interface == "estimator" else (model.greedy_backward_selection, GRID)
    )
    trace, reached = SelectionTrace(model), threading.Event()
    call[0](*call[1:])
    hold(model, 2, reached.set)
    trace.start(*call)
    assert reached.wait(60)
    trace.stop()
    with pytest.raises(ml.Stopped):
        trace.wait()
    for run, step, state in [(1, 1, "stopped"), (0, 3, "done"), (1, 2, "stopped")]:
        trace.run, trace.selected_step = run, step
        assert trace.scene["adoptable"] and trace.scene["status"]["state"] == state
        trace.adopt()
        assert set(model.feature_table_.query("selected").index) == set(trace.step.panel)
