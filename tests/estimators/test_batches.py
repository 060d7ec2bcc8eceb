import numpy as np
import pandas as pd
import pytest

from mistic_lab import MisticClassifier, MisticRegressor, TableWarning

pytestmark = pytest.mark.filterwarnings("ignore:.*by batch:mistic_lab.TableWarning")


def plates(rows=200, columns=30, effect=0.0, seed=0):
    """Two plates with 80% and 20% cases. Every column shifts by plate; only x0 may be real."""
    rng = np.random.default_rng(seed)
    plate = np.arange(rows) % 2
    y = (rng.random(rows) < np.where(plate, 0.8, 0.2)) * 1
    X = rng.normal(size=(rows, columns)) + np.outer(plate, rng.normal(0, 1.5, columns))
    X[:, 0] += effect * y
    return pd.DataFrame(X).add_prefix("x"), y, np.array(["A", "B"])[plate]


@pytest.mark.parametrize("search", ["auto", "ridge"])
def test_a_weak_marker_is_found_among_shifted_columns(search):
    found = {True: 0, False: 0}
    for seed in range(4):
        X, y, plate = plates(300, effect=0.8, seed=seed)
        for known in found:
            model = MisticClassifier(search=search, max_features=1)
            model.fit(X, y, batches=plate if known else None)
            found[known] += model.selected_features_ == ["x0"]
    assert found[True] == 4 and found[False] <= 2


@pytest.mark.parametrize("rows", [300, 5000], ids=["exact", "reduced"])
def test_a_batch_effect_earns_nothing(rows):
    X, y, plate = plates(rows, 12)
    model = MisticClassifier().fit(X, y, batches=plate)
    risk = model.predict_proba(X)[:, 1]
    assert abs(risk[plate == "A"].mean() - risk[plate == "B"].mean()) < 0.15
    assert risk.mean() == pytest.approx(y.mean(), abs=0.04)
    assert model.selection_score_ < 0.66


def test_a_regressor_learns_the_slope_within_batches():
    X, _, plate = plates(columns=8)
    y = X.x0 + 10 * (plate == "B") + np.random.default_rng(1).normal(0, 0.3, len(X))
    model = MisticRegressor().fit(X.assign(plate=plate), y, batches="plate")
    assert model.selected_features_[0] == "x0"
    assert model.ignored_features_ == {"plate": "same as batches"}
    assert np.std(model.predict(X) - X.x0) < 0.5
    assert model.predict(X).mean() == pytest.approx(y.mean(), abs=0.3)


def test_the_fit_names_panel_columns_that_differ_by_batch():
    X, y, plate = plates(columns=3, effect=2)
    X = X.assign(x0=X.x0 + 3 * (plate == "A"), steady=np.random.default_rng(1).normal(y))
    with pytest.warns(TableWarning, match="differ.* by batch") as caught:
        MisticClassifier(keep=["x0", "steady"], max_features=2).fit(X, y, batches=plate)
    assert "'x0'" in str(caught[0].message) and "steady" not in str(caught[0].message)


def test_batches_that_coincide_with_the_class_are_refused():
    X, y, _ = plates()
    for batches in (y, 2 * y + np.arange(len(y)) % 2):
        with pytest.raises(ValueError, match="batches and y coincide"):
            MisticClassifier().fit(X, y, batches=batches)


def test_batches_go_with_groups_with_one_class_batches_and_with_pairs():
    X, y, plate = plates(effect=2, columns=6)
    lonely = np.where((y == 1) & (np.arange(len(y)) < 60), "C", plate)
    pairs = np.arange(len(y)) // 4 * 2 + (plate == "A")
    for options in (
        {"batches": plate, "groups": plate},
        {"batches": lonely, "groups": np.arange(len(y)) // 4},
        {"batches": pairs},
    ):
        assert MisticClassifier().fit(X, y, **options).selected_features_[0] == "x0"
