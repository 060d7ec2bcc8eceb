"""A scorer, a ranker and a search."""

import numpy as np

from mistic_lab.protocols import Probe, Search, Trial


def hinge(trial: Trial):
    """One less the mean hinge loss, for each candidate."""
    return 1 - np.maximum(0, 1 - trial.truth * trial.decision).mean(axis=(1, 2))


def correlation(probe: Probe):
    """Each group's strongest correlation with the target, on this member's training rows."""
    study = probe.study
    rows = study.splits[probe.member].train
    X, targets = study.problem.X[rows], study.problem.targets[:, rows]
    covariance = (targets - targets.mean(axis=1, keepdims=True)) @ X
    strength = np.abs(covariance).max(axis=0) / (X.std(axis=0) + 1e-12)
    return [strength[study.groups.members[group]].max() for group in probe.groups]


def halving(search: Search):
    """Start from every group, and keep the better half until one is left."""
    panel = np.arange(len(search.study.groups))
    while len(panel):
        ensemble = search.tune(panel)
        yield ensemble
        panel = search.rank(ensemble)[0][: len(panel) // 2]
