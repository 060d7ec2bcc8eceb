"""A kernel. Tuning, selection, explanations and widgets all follow from its first two methods."""

import numpy as np
from scipy.spatial.distance import cdist


class Cauchy:
    """1 / (1 + gamma * |x - y|^2): like rbf nearby, but distant rows keep some influence."""

    def values(self, X, Y, gamma=0.1):
        return 1 / (1 + gamma * cdist(X, Y, "sqeuclidean"))

    def gradient(self, X, Y, gamma=0.1):
        return -2 * gamma * self.values(X, Y, gamma)[..., None] ** 2 * (X[:, None] - Y)

    def path_integrals(self, starts, X, Y, coef, gamma=0.1):
        """Optional: exact integrated gradients, in place of quadrature."""
        # Along a path's line the kernel is 1 / (h + u^2), where u is the distance past y's foot.
        paths, gaps = gamma**0.5 * (X - starts), gamma**0.5 * (starts[:, None] - Y)
        length = np.linalg.norm(paths, axis=1, keepdims=True)
        heading = paths / np.where(length > 0, length, 1)
        first = np.einsum("nvj,nj->nv", gaps, heading)
        across = gaps - first[..., None] * heading[:, None]
        h, u = 1 + (across**2).sum(axis=2), np.stack([first, first + length])
        before, after = coef * (u / (h + u**2) + np.arctan(u / h**0.5) / h**0.5) / h
        change = np.diff((1 / (h + u**2)) @ coef, axis=0).T
        return heading * (heading * change - np.einsum("nv,nvj->nj", after - before, across))
