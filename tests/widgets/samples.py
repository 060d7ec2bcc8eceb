"""Small models and logs for the widgets' tests, in Python and in the browser."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.svm import SVC

import mistic_lab as ml

MARKUP = "<img src=x onerror=alert(1)>"
GRID = [ml.paramSet({"C": 2}, {"gamma": 0.2})]


def table(columns=("a", "b", "c", "d", "e", "f"), rows=80, index=None):
    """Normal rows, labelled by the sum of the first two columns."""
    values = np.random.default_rng(0).normal(size=(rows, len(columns)))
    X = pd.DataFrame(values, index=index, columns=list(columns))
    return X, np.where(values[:, 0] + values[:, 1] > 0, "sick", "well")


def classifier(**options):
    return ml.MisticClassifier(random_state=0, **options)


def ensemble(X, y):
    cv = ml.cvSet(X, y)
    cv.classification()
    return ml.svmSet(SVC(kernel="precomputed"), cv, ml.score_svc().score)


def steps_of(model):
    return [event for event in model.history_ if isinstance(event, ml.StepCompleted)]


def log(scores, kind="backward", run_id="r"):
    """A finished backward search whose members lie 0.1 either side of ``scores``."""
    names = [f"f{number}" for number in range(len(scores))]
    steps = [
        ml.StepCompleted(
            step=step,
            num_features=len(scores) - step,
            score=score,
            scores=(score - 0.1, score + 0.1),
            metrics={"auc": (score / 2, score / 2)},
            panel=tuple(names[: len(scores) - step]),
        )
        for step, score in enumerate(scores)
    ]
    events = [ml.RunStarted(kind=kind), *steps, ml.RunFinished(status="done")]
    return [replace(event, run_id=run_id, seq=seq) for seq, event in enumerate(events)]


def hold(model, step, until):
    """Keep a search waiting after ``step`` while ``until()`` is false and no stop is asked."""

    def wait(event):
        if isinstance(event, ml.StepCompleted) and event.step == step:
            deadline = time.monotonic() + 60
            while not (until() or model._channel.current.stop_flag[0]):
                assert time.monotonic() < deadline
                time.sleep(0.01)

    return model.subscribe(wait)


def click(view, action, **arguments):
    """Act as the browser does. What goes wrong ends up in ``view.error``."""
    view.front._handle_custom_msg({"action": action, **arguments}, ())
