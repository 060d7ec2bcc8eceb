import _thread
import dataclasses
import json
import threading

import pytest
from numpy.testing import assert_array_equal

import mistic_lab as ml
from tests.workbench.support import build, events, grid, searched


def test_a_search_tells_its_story_in_order_from_the_calling_thread(capsys):
    model, seen, threads = build(), [], set()
    model.subscribe(seen.append)
    model.subscribe(lambda event: threads.add(threading.current_thread()))
    model.greedy_backward_selection(grid())
    assert tuple(seen) == model.history_
    assert threads == {threading.current_thread()}
    assert [event.seq for event in seen] == list(range(len(seen)))
    assert len({event.run_id for event in seen}) == 1
    assert (seen[0].kind, seen[-1].status) == ("backward", "done")
    steps = events(model, ml.StepCompleted)
    assert [len(step.scores) for step in steps] == [3] * 8
    assert [step.removed for step in steps[1:]] == [
        (f"x{c}",) for c in model.sorted_features[:0:-1]
    ]
    assert [(p.done, p.total) for p in events(model, ml.Progress)] == [(k, 8) for k in range(1, 9)]
    assert events(model, ml.KneeChosen)[0].num_features == model.knee_num_features_
    assert capsys.readouterr() == ("", "")


def test_events_are_frozen_and_strict_json():
    model = searched()
    for event in model.history_:
        assert (
            json.loads(event.to_json(), parse_constant=pytest.fail)["type"] == type(event).__name__
        )
    step = events(model, ml.StepCompleted)[0]
    assert step.to_dict()["metrics"]["brier"] == [None] * 3
    with pytest.raises(dataclasses.FrozenInstanceError):
        step.score = 1
    with pytest.raises(TypeError, match="read-only"):
        step.parameters["C"] = 1


def test_a_handle_unsubscribes_and_a_raising_subscriber_only_warns():
    model, seen = build(), []
    model.subscribe(seen.append).unsubscribe()
    model.subscribe(lambda event: 1 / 0)
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        model.tune_models(grid())
    assert (seen, len(model.models)) == ([], 3)


@pytest.mark.parametrize("ending", [KeyboardInterrupt, ml.Stopped])
def test_an_early_end_keeps_the_previous_model_and_the_finished_steps(ending):
    model = searched()
    before, curve = model.decision_function(model.cv.X, 0), model.feature_performance_

    def end_at_the_third_step(event):
        if isinstance(event, ml.StepCompleted) and event.step == 2:
            (model.stop if ending is ml.Stopped else _thread.interrupt_main)()

    with model.subscribe(end_at_the_third_step), pytest.raises(ending):
        model.greedy_forward_selection(grid())
    assert_array_equal(model.decision_function(model.cv.X, 0), before)
    assert model.feature_performance_ is curve
    assert (model.history_[-1].status, model.busy) == ("stopped", False)
    last = events(model, ml.StepCompleted)[-1]
    model.adopt(last)
    assert len(model.features) == len(model.feature_performance_) == last.num_features == 3


def test_a_failure_is_reported_and_a_second_run_is_refused():
    model = build(scorer=lambda view, k: model.tune_models(grid()))
    with pytest.raises(RuntimeError, match="busy"):
        model.tune_models(grid())
    assert (model.history_[-1].status, model.busy, model.models) == ("failed", False, [])
