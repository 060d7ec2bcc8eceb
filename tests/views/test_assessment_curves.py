import numpy as np
from sklearn.calibration import calibration_curve

from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.views.assessment import reliability


def curve(risk):
    rng, rows = np.random.default_rng(0), np.arange(len(risk))
    y, chances = 1 * (rng.random(len(risk)) < risk), np.column_stack([1 - risk, risk])
    return y, reliability(HeldOut(rows, 0 * rows, y, y, chances, chances, (0, 1)), 1)


def test_spread_probabilities_get_scikit_learns_bins_however_small_they_are():
    risk = np.linspace(0.001, 0.08, 1000)
    y, found = curve(risk)
    np.testing.assert_allclose(
        found, calibration_curve(y, risk, n_bins=10, strategy="quantile")[::-1]
    )


def test_nearly_equal_probabilities_share_one_point():
    y, (said, seen) = curve(np.repeat([0.2, 0.9], 200) + np.linspace(0, 1e-3, 400))
    np.testing.assert_allclose(
        [said, seen], [[0.2, 0.9], [y[:200].mean(), y[200:].mean()]], atol=1e-3
    )


def test_probabilities_that_differ_by_rounding_error_are_not_parted():
    noise = np.random.default_rng(1).integers(-4, 5, 300) * 1e-16
    y, found = curve(np.repeat([0.1, 0.5, 0.9], [25, 250, 25]) + noise)
    # Either end may join the middle, which stays whole.
    cuts = [[25, 275], [25], [275]]
    assert any(
        len(found[1]) == len(own) + 1
        and np.allclose(found[1], [part.mean() for part in np.split(y, own)])
        for own in cuts
    )
