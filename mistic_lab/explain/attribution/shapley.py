"""Exact Shapley values of a decision value, for sums of product kernels and linear ones."""

from dataclasses import replace

import numpy as np
from scipy.special import roots_sh_legendre

from mistic_lab.arrays import FloatArray, IntArray, blocks, compiled
from mistic_lab.svm.machine import Machine


def shapley_values(
    machine: Machine, X: FloatArray, references: FloatArray, starts: IntArray
) -> FloatArray:
    """Return each feature's Shapley value against the mean over background rows.

    ``references`` has shape (1 or rows, background rows, columns), and ``starts`` holds each
    feature's first column.
    """
    return np.sum([_shares(part, X, references, starts) for part in _parts(machine)], axis=0)


def _parts(machine: Machine) -> list[Machine]:
    return [
        replace(machine, kernel=kernel, params=params, coef=weight * machine.coef)
        for weight, kernel, params in machine.kernel.parts(machine.params)
    ]


def _shares(
    machine: Machine, X: FloatArray, references: FloatArray, starts: IntArray
) -> FloatArray:
    if machine.kernel.linear:
        shifts = (X - references.mean(axis=1)) * (machine.coef @ machine.support)
        return np.add.reduceat(shifts, starts, axis=1)
    nodes, weights = roots_sh_legendre((len(starts) + 1) // 2)
    out = np.zeros((len(X), len(starts)))
    coef, size = np.array(machine.coef), machine.support.size
    for some in blocks(references.shape[1], size, 1 << 18):
        background, paired = references[:, some], len(references) > 1
        shared = None if paired else _factors(machine, background, starts)
        for rows in blocks(len(X), size * (background.shape[1] if paired else 1), 1 << 18):
            others = _factors(machine, background[rows], starts) if shared is None else shared
            _add_shares(_factors(machine, X[rows], starts), others, coef, nodes, weights, out[rows])
    return np.asarray(out / references.shape[1])


def _factors(machine: Machine, X: FloatArray, starts: IntArray) -> FloatArray:
    """Return each feature's factor of the kernel, with shape (..., features, vectors)."""
    factors = machine.kernel.factors(X.reshape(-1, X.shape[-1]), machine.support, **machine.params)
    if factors is None:
        raise ValueError(
            "Exact Shapley values need an rbf, laplacian or linear kernel, or one with factors(), "
            f"and this model's is {machine.kernel.name}. Integrated gradients work with any kernel."
        )
    factors = factors.swapaxes(1, 2)
    if len(starts) < X.shape[-1]:
        factors = np.multiply.reduceat(factors, starts, axis=1)
    return np.ascontiguousarray(factors).reshape(*X.shape[:-1], *factors.shape[1:])


@compiled
def _add_shares(
    own: FloatArray,
    others: FloatArray,
    coef: FloatArray,
    nodes: FloatArray,
    weights: FloatArray,
    out: FloatArray,
) -> None:
    """Integrate (u_j - w_j) * prod over k != j of (t u_k + (1 - t) w_k) for t from 0 to 1.

    Dividing j's factor out of the whole product is safe, since (u_j - w_j) over that factor
    lies between -1 / (1 - t) and 1 / t.
    """
    features, vectors = own.shape[1:]
    product, sums = np.empty(vectors), np.empty((features, vectors))
    for row in range(len(own)):
        backgrounds = others[row % len(others)]
        sums.fill(0.0)
        for background in range(len(backgrounds)):
            for node in range(len(nodes)):
                t = nodes[node]
                product.fill(weights[node])
                for j in range(features):
                    u, w = own[row, j], backgrounds[background, j]
                    for i in range(vectors):
                        product[i] *= w[i] + t * (u[i] - w[i])
                for j in range(features):
                    u, w, total = own[row, j], backgrounds[background, j], sums[j]
                    for i in range(vectors):
                        gap = u[i] - w[i]
                        total[i] += product[i] * gap / (w[i] + t * gap + 1e-300)
        for j in range(features):
            for i in range(vectors):
                out[row, j] += coef[i] * sums[j, i]
