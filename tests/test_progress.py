import io

import pytest

import mistic_lab as ml
from tests.widgets.samples import classifier, steps_of, table


def test_each_run_gets_a_bar_that_ends_full():
    model, screen = classifier(), io.StringIO()
    with model.subscribe(ml.ProgressBar(file=screen, ncols=200)):
        model.fit(*table()).fit(*table())
    bars = [line.rpartition("\r")[2] for line in screen.getvalue().split("\n")[:-1]]
    last = steps_of(model)[-1]
    assert len(bars) == 2
    assert all("100%" in bar and f"selection score {last.score:.3f}" in bar for bar in bars)


def test_a_stopped_run_says_so():
    model, screen = classifier(), io.StringIO()
    model.subscribe(ml.ProgressBar(file=screen))
    model.subscribe(lambda event: isinstance(event, ml.StepCompleted) and model.stop())
    with pytest.raises(ml.Stopped):
        model.fit(*table())
    assert screen.getvalue().rstrip().endswith("stopped]")
