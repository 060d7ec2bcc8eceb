import numpy as np
import pandas as pd
import pytest

from mistic_lab.model.identity import training_positions
from tests.widgets.samples import classifier, table

X, y = table(rows=120, index=[f"p{row}" for row in range(120)])
BITS = pd.DataFrame(np.random.default_rng(0).integers(2, size=(160, 5)), columns=list("abcde"))


@pytest.fixture(scope="module")
def fitted():
    return classifier(search="none").fit(X[:80], y[:80]).fitted_


@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_old_and_new_rows_is_told_apart_with_or_without_labels(fitted, seed):
    rows = np.random.default_rng(seed).permutation(120)[:50]
    expected = np.where(rows < 80, rows, -1).tolist()
    some = X.iloc[rows]
    for given in (some, some.reset_index(drop=True), some.to_numpy(), some.iloc[:, ::-1]):
        assert training_positions(fitted, given).tolist() == expected


def test_another_patient_with_equal_cells_or_a_reused_label_is_new(fitted):
    assert training_positions(fitted, X[:2].rename({"p0": "twin"})).tolist() == [-1, 1]
    assert training_positions(fitted, X[80:].set_axis(X.index[:40])).max() == -1


def test_rows_of_a_few_yes_no_columns_do_not_match_by_chance():
    fitted = classifier(search="none").fit(BITS[:80], BITS["a"][:80] | BITS["b"][:80]).fitted_
    for new in (BITS[80:], BITS[80:].reset_index(drop=True), BITS[80:].to_numpy()):
        assert training_positions(fitted, new).max() == -1
    assert training_positions(fitted, BITS[79::-1]).tolist() == list(range(80))[::-1]
    assert training_positions(fitted, BITS[:80].to_numpy()).tolist() == list(range(80))


def test_positions_count_empty_rows():
    gappy, labels = X.copy(), pd.Series(y, X.index)
    gappy.iloc[3], labels.iloc[3] = np.nan, None
    fitted = classifier(search="none").fit(gappy, labels).fitted_
    assert training_positions(fitted, gappy[2:6]).tolist() == [2, -1, 4, 5]
