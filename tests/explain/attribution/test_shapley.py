from functools import partial
from itertools import product
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.explain import models
from tests.explain.models import TASKS, member_set, new_rows


def enumerated(worth, count):
    """Shapley values from the worth of every subset of the features."""
    subsets = list(product([False, True], repeat=count))
    worths, values = dict(zip(subsets, worth(np.array(subsets)), strict=True)), np.zeros(count)
    for subset, j in product(subsets, range(count)):
        if not subset[j]:
            gain = worths[(*subset[:j], True, *subset[j + 1 :])] - worths[subset]
            values[j] += gain / (count * comb(count - 1, sum(subset)))
    return values


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "linear+rbf"])
def test_values_match_enumeration_at_eight_features(kernel, task):
    model, rows = member_set(kernel, task, "abcdefgh"), new_rows(7, 8)
    output = partial(model.decision_function, prediction_mode="set")
    result = model.explain_shapley(rows[:2], background=rows[2:])
    for row, values in zip(rows[:2], result.values, strict=True):

        def worth(masks, row=row):
            return np.mean([output(np.where(masks, row, other)) for other in rows[2:]], axis=0)

        assert_allclose(values, enumerated(worth, 8), atol=1e-10)
    assert_allclose(result.base_values, output(rows[2:]).mean())
    assert_array_equal(result.reference_points, rows[2:])
    assert result.method == "shapley"


def test_a_categorical_column_is_one_player():
    model, X = models.patient_classifier()

    def worth(masks):
        mixed = {name: X[name].array[np.where(masks[:, j], 0, 5)] for j, name in enumerate(X)}
        return model.decision_function(type(X)(mixed))

    result = model.explain(X[:1], X[5:6], method="shapley")
    assert_allclose(result.values[0], enumerated(worth, 6), atol=1e-10)


def test_factors_that_underflow_do_no_harm():
    result = member_set(gamma=50).explain_shapley(models.table_b()[0], 30 * new_rows())
    assert np.abs(result.residuals).max() < 1e-10


def test_the_background_defaults_to_training_rows_and_the_model_can_be_chosen():
    model, (X, _) = member_set(), models.table_b()
    for arguments in ({"model_index": 1}, {"prediction_mode": "unified"}):
        outputs = model.decision_function(X, **arguments)
        values = model.explain_shapley(X, **arguments).values
        assert_allclose(values.sum(axis=1), outputs - outputs.mean(), atol=1e-10)


def test_other_kernels_and_probabilities_are_refused():
    with pytest.raises(ValueError, match=r"need an rbf, laplacian or linear kernel.*sigmoid"):
        member_set("sigmoid").explain_shapley(new_rows())
    model, X = models.classifier_b()
    with pytest.raises(ValueError, match="only for output='decision'"):
        model.explain(X, method="shapley", output="probability")
