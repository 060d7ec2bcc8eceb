"""No search, ranker or refinement may learn from the rows that score it."""

import numpy as np
import pytest

import mistic_lab as ml
from mistic_lab.selection.per_fold import FoldRun

TRIPLES = [list(range(start, start + 3)) for start in range(0, 90, 3)]


def whole_table_screen(search):
    """A careless plugin, which reads every row that it can reach."""
    problem = search.study.problem
    order = np.argsort(-np.abs(problem.targets[0] @ problem.X))
    for size in (20, 10, 5):
        yield search.tune(order[:size])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"refine": 20},
        {"ranker": "validation"},
        {"ranker": "importance"},
        {"search": whole_table_screen},
        {"feature_groups": TRIPLES, "max_features": 12},
        {"feature_groups": TRIPLES, "max_features": 12, "search": "forward"},
    ],
    ids=lambda options: "-".join(options),
)
def test_noise_gives_no_confident_model(options):
    X, new = np.random.default_rng(0).normal(size=(2, 60, 500))
    model = ml.MisticClassifier(**options).fit(X, np.arange(60) % 2)
    assert model.recipe_["per_fold"]
    assert (model.predict_proba(new).max(axis=1) > 0.9).mean() < 0.05


class Sized:
    """Stands in for a search whose steps are their own panels."""

    study = groups = run = property(lambda self: self)
    check = staticmethod(lambda: None)
    size = staticmethod(len)

    def panels(self, step):
        return [step]


def test_a_fold_is_joined_by_size_and_runs_no_further_than_it_must():
    steps = iter(["abcdef", "abcd", "abce", "ab", "a"])
    run = FoldRun(Sized(), steps)
    assert run.panel(6, 0) == "abcdef"
    assert run.panel(5, 0) == "abcd"
    assert run.panel(4, 1) == "abce"
    assert run.panel(3, 0) == "ab"
    assert list(steps) == ["a"]
    assert run.panel(1, 0) == "ab"
