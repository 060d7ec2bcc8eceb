"""Gradients of the distance kernels, integrated in closed form along straight paths."""

import numpy as np
from scipy.special import erf, exprel

from mistic_lab.arrays import FloatArray, blocks


def rbf(
    starts: FloatArray, ends: FloatArray, support: FloatArray, coef: FloatArray, gamma: float
) -> FloatArray:
    """Split the gradient into its parts along the path and across it.

    Along the path it integrates to the change in output. Across it, each support vector pulls in
    a fixed direction with a Gaussian strength, which integrates to a difference of error
    functions. Written so, nothing divides by a short path's length.
    """
    root, centre = np.sqrt(gamma), support[0]
    support = root * (support - centre)
    out = np.empty(starts.shape)
    for rows in blocks(len(starts), len(support)):
        start, path = root * (starts[rows] - centre), root * (ends[rows] - starts[rows])
        length = np.linalg.norm(path, axis=1, keepdims=True)
        heading = path / np.where(length > 0, length, 1)
        position = (start * heading).sum(axis=1, keepdims=True)
        along = position - heading @ support.T
        # Measured from the line's nearest point to the data, a far start costs no precision.
        foot = start - position * heading
        across = (foot * foot).sum(axis=1, keepdims=True) - 2 * foot @ support.T
        across += (support * support).sum(axis=1) - (along - position) ** 2
        strength = coef * np.exp(-np.maximum(across, 0))
        change = strength * (np.exp(-((along + length) ** 2)) - np.exp(-(along**2)))
        strength *= np.sqrt(np.pi) * (erf(along + length) - erf(along))
        pull = strength @ support - strength.sum(axis=1, keepdims=True) * foot
        pull += heading * (change.sum(axis=1) - (pull * heading).sum(axis=1))[:, None]
        out[rows] = heading * pull
    return out


def kink_times(support: FloatArray, starts: FloatArray, paths: FloatArray) -> FloatArray:
    """Return when, from 0 to 1, each path passes each coordinate of each support vector."""
    offsets, speeds = support - starts[:, None], paths[:, None]
    times = np.divide(offsets, speeds, out=np.zeros(offsets.shape), where=speeds != 0)
    return np.asarray(np.clip(times, 0, 1))


def laplacian(
    starts: FloatArray, ends: FloatArray, support: FloatArray, coef: FloatArray, gamma: float
) -> FloatArray:
    """Between kinks the kernel is an exponential in time, and each column's slope has one sign."""
    out = np.empty(starts.shape)
    for rows in blocks(len(starts), support.size):
        paths = ends[rows] - starts[rows]
        speeds = gamma * np.abs(paths)[:, None]
        times = kink_times(support, starts[rows], paths)
        order = np.argsort(times, axis=2)
        spans = np.diff(np.take_along_axis(times, order, axis=2), prepend=0, append=1)
        passed = _running(np.take_along_axis(speeds, order, axis=2))
        rises = (2 * passed - passed[..., -1:]) * spans
        first = gamma * np.abs(support - starts[rows, None]).sum(axis=2, keepdims=True)
        exponents = first + _running(rises)
        peaks = np.exp(-np.minimum(exponents[..., :-1], exponents[..., 1:]))
        areas = np.cumsum(peaks * spans * exprel(-np.abs(rises)), axis=2)
        signed = np.empty(times.shape)
        np.put_along_axis(signed, order, 2 * areas[..., :-1] - areas[..., -1:], axis=2)
        out[rows] = speeds[:, 0] * (coef @ signed)
    return out


def _running(values: FloatArray) -> FloatArray:
    """Return running totals along the last axis, starting from 0."""
    return np.cumsum(np.concatenate([np.zeros_like(values[..., :1]), values], axis=-1), axis=-1)
