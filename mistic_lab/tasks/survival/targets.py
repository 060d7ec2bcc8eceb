"""What searches and machines learn in place of a censored time."""

import numpy as np
from scipy.special import ndtri, xlogy

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.tasks.survival.follow_up import FollowUp


def normal_scores(truth: AnyArray, weights: FloatArray) -> FloatArray:
    """Place each time on a normal scale by the Kaplan-Meier curve. Sooner is higher.

    A censored row gets the mean score of those that outlast it. Its own time would ask too little
    where most rows are censored, and leave the machine to learn from the events' order alone.
    """
    follow_up = FollowUp(truth)
    # One more row that outlasts all keeps the curve above 0.
    after = np.cumprod(1 - follow_up.events(weights) / (follow_up.at_risk(weights) + 1))
    before, after = np.append(1, after)[follow_up.steps], after[follow_up.steps]
    edge = 0.5 / (len(truth) + 1)
    shares = np.where(follow_up.event, (before + after) / 2, after)
    shares = shares.clip(edge, 1 - edge)
    scores = ndtri(shares)
    mean_of_later = -np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi) / shares
    return np.asarray(np.where(follow_up.event, scores, mean_of_later))


def deviance_residuals(truth: AnyArray, weights: FloatArray) -> FloatArray:
    """Say how much sooner each row had the event than one without any feature would."""
    follow_up = FollowUp(truth)
    expected = follow_up.cumulative_hazard(weights)[follow_up.steps]
    excess = follow_up.event - expected
    deviance = np.maximum(-2 * (excess + xlogy(follow_up.event, expected)), 0)
    return np.asarray(np.sign(excess) * np.sqrt(deviance))
