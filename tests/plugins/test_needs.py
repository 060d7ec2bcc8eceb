"""The engine reads what a search or ranker declares, and never asks which one it is."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import mistic_lab as ml
from mistic_lab.protocols import Needs

X, y = (part[::4] for part in load_breast_cancer(return_X_y=True))


def outputs(**options):
    return ml.MisticClassifier(random_state=0, **options).fit(X, y).decision_function(X)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("search", "backward"), ("search", "ridge"), ("search", "none"), ("ranker", "soft_margin")],
)
def test_a_wrapped_built_in_with_the_same_needs_gives_the_same_model(kind, name):
    built_in = ml.plugins.get(kind, name)
    wrapped = built_in.needs(lambda tools: built_in(tools))
    np.testing.assert_array_equal(outputs(**{kind: wrapped}), outputs(**{kind: name}))


@pytest.mark.parametrize(("scores", "splits"), [(True, {5, 3}), (False, {1})])
def test_only_a_search_that_needs_scores_gets_inner_folds(scores, splits):
    seen = set()

    @Needs(scores=scores, ranker=False)
    def first_two(search):
        seen.add(len(search.study.splits))
        yield np.arange(2)

    outputs(search=first_two)
    assert seen == splits


def test_needs_of_another_type_are_refused():
    def search(tools):
        yield np.arange(2)

    search.needs = {"scores": False}
    with pytest.raises(TypeError, match="Needs"):
        outputs(search=search)
