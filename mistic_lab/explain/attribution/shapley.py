"""Exact Shapley values of a decision value, for sums of product kernels and linear ones."""

from dataclasses import replace

import numpy as np
from scipy.special import roots_sh_legendre

from mistic_lab.arrays import FloatArray, IntArray, blocks, compiled
from mistic_lab.model.marginals import Marginals
from mistic_lab.svm.machine import Machine

# The integrand is a polynomial, but over many features a gentle one, so few nodes often do.
_FIRST_NODES = 8
_TOLERANCE = 1e-13


def has_shapley_values(machine: Machine) -> bool:
    """Whether each part of the machine's kernel is linear, or a product over columns."""
    row = np.zeros((1, len(machine.columns)))
    parts = machine.kernel.parts(machine.params)
    return all(k.linear or k.factors(row, row, **own) is not None for _, k, own in parts)


def shapley_values(
    machine: Machine, X: FloatArray, references: FloatArray, starts: IntArray
) -> FloatArray:
    """Return each feature's Shapley value against the mean over background rows.

    ``references`` has shape (1 or rows, background rows, columns), and ``starts`` holds each
    feature's first column.
    """
    out, size, paired = np.zeros((len(X), len(starts))), machine.support.size, len(references) > 1
    for part in _parts(machine):
        if part.kernel.linear:
            out += _linear_shares(part, X - references.mean(axis=1), starts)
            continue
        for some in blocks(references.shape[1], size, 1 << 18):
            background = references[:, some]
            shared = None if paired else _factors(part, background, starts)
            for rows in blocks(len(X), size * (background.shape[1] if paired else 1), 1 << 18):
                others = _factors(part, background[rows], starts) if shared is None else shared
                out[rows] += _product_shares(part, X[rows], others, starts) / references.shape[1]
    return out


def population_values(
    machine: Machine, X: FloatArray, population: Marginals, starts: IntArray
) -> tuple[FloatArray, float]:
    """Return Shapley values against independent marginals, and the mean output over those.

    The mean of a product is then the product of the factors' means, which act as one background
    row.
    """
    out, base, size = np.zeros((len(X), len(starts))), machine.intercept, machine.support.size
    mean, factors = population_means(machine, population, starts)
    for part in _parts(machine):
        if part.kernel.linear:
            out += _linear_shares(part, X - mean, starts)
            base += float(part.coef @ part.support @ mean)
            continue
        means = factors.pop(0)
        for rows in blocks(len(X), size, 1 << 17):
            out[rows] += _product_shares(part, X[rows], means[None, None], starts)
        base += means.prod(axis=0) @ part.coef
    return out, float(base)


def population_means(
    machine: Machine, population: Marginals, starts: IntArray
) -> tuple[FloatArray, list[FloatArray]]:
    """Return the mean row, and each product kernel's mean factors, as (features, vectors)."""
    points, shares, factors = population.points, population.shares, []
    for part in _parts(machine):
        if not part.kernel.linear:
            means = np.zeros((len(starts), len(part.coef)))
            for some in blocks(len(points), machine.support.size, 1 << 18):
                means += np.einsum("pf,pfv->fv", shares[some], _factors(part, points[some], starts))
            factors.append(means)
    widths = np.diff(starts, append=points.shape[1])
    return (points * np.repeat(shares, widths, axis=1)).sum(axis=0), factors


def _parts(machine: Machine) -> list[Machine]:
    if not has_shapley_values(machine):
        raise ValueError(
            "Exact Shapley values need an rbf, laplacian or linear kernel, a sum of those, or a "
            f"plugin with factors(); this model's is {machine.kernel.name}. Integrated gradients "
            "work with every kernel."
        )
    return [
        replace(machine, kernel=kernel, params=params, coef=weight * machine.coef)
        for weight, kernel, params in machine.kernel.parts(machine.params)
    ]


def _linear_shares(machine: Machine, shifts: FloatArray, starts: IntArray) -> FloatArray:
    return np.add.reduceat(shifts * (machine.coef @ machine.support), starts, axis=1)


def _product_shares(
    machine: Machine, X: FloatArray, others: FloatArray, starts: IntArray
) -> FloatArray:
    """Sum Shapley values over backgrounds' factors, with nodes doubled until they add up."""
    own, coef, exact = _factors(machine, X, starts), np.array(machine.coef), (len(starts) + 1) // 2
    count = exact if exact <= 2 * _FIRST_NODES else _FIRST_NODES
    while True:
        shares = np.zeros((len(X), len(starts)))
        nodes, weights = roots_sh_legendre(count)
        _add_shares(own, others, coef, nodes, weights, shares)
        if count == exact:
            return shares
        changes = (own.prod(axis=1)[:, None] - others.prod(axis=2)).sum(axis=1) @ coef
        allowed = _TOLERANCE * np.abs(coef).sum() * others.shape[1]
        if (np.abs(shares.sum(axis=1) - changes) <= allowed).all():
            return shares
        count = min(2 * count, exact)


def _factors(machine: Machine, X: FloatArray, starts: IntArray) -> FloatArray:
    """Return each feature's factor of the kernel, with shape (..., features, vectors)."""
    factors = machine.kernel.factors(X.reshape(-1, X.shape[-1]), machine.support, **machine.params)
    assert factors is not None
    factors = factors.swapaxes(1, 2)
    if len(starts) < X.shape[-1]:
        # Several times quicker than multiply.reduceat along a middle axis.
        columns, factors = factors, factors.take(starts, axis=1)
        for column in np.setdiff1d(np.arange(X.shape[-1]), starts):
            factors[:, np.searchsorted(starts, column) - 1] *= columns[:, column]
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
