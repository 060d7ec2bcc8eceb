"""A kernel. Tuning, selection, explanations and widgets all follow from its two methods."""

from scipy.spatial.distance import cdist


class Cauchy:
    """1 / (1 + gamma * |x - y|^2): like rbf nearby, but distant rows keep some influence."""

    def values(self, X, Y, gamma=0.1):
        return 1 / (1 + gamma * cdist(X, Y, "sqeuclidean"))

    def gradient(self, X, Y, gamma=0.1):
        return -2 * gamma * self.values(X, Y, gamma)[..., None] ** 2 * (X[:, None] - Y)
