"""Whether each group of a panel adds more than the best of all columns would by chance."""

import numpy as np
from scipy.linalg import orth

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, blocks
from mistic_lab.model.machines import JointOutputs
from mistic_lab.model.significance import LEVEL
from mistic_lab.selection.centring import centred
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.shuffles import Shuffles
from mistic_lab.svm.problem import Problem

# With the real target they make 500, so the smallest p-value is 0.002.
_SHUFFLES = 499
# A column with less than this share of its variance left only repeats those before it.
_LEAST_LEFT = 1e-5
# In standard errors. Noise passes it about once in a hundred features.
_CLEARLY_CURVED = 2.33
_BLOCK_CELLS = 1 << 21


def p_values(selection: Selection, problem: Problem, order: IntArray) -> FloatArray:
    """Test the groups of ``order`` in turn, on the rows of ``problem``. NaN is "not tested".

    No p-value is lower than that of the panel's strongest group alone. That holds the chance of
    any claim about a table of noise to `LEVEL`, however many groups are tested.
    """
    keep = selection.study.keep
    residuals = _Residuals(problem, selection.study.groups)
    for group in keep:
        residuals.allow_for(group)
    found, curved = np.full(len(order), np.nan), _acts_by_curve(selection, order)
    places, least = np.flatnonzero(~np.isin(order, keep)), None
    for place in places:
        each = residuals.p_values()
        least = each[order[places]].min() if least is None else least
        p_value = max(least, each[order[place]])
        if p_value <= LEVEL or not curved[place]:
            found[place] = p_value
        residuals.allow_for(order[place])
    return found


class _Residuals:
    """What is left of the targets and the columns, once some groups are allowed for."""

    def __init__(self, problem: Problem, groups: Groups) -> None:
        rows, self._groups = np.arange(len(problem.X)), groups
        self._X, self._targets = centred(problem, rows, np.arange(problem.X.shape[1]))
        self._whole = np.einsum("ij,ij->j", self._X, self._X)
        self._weights = problem.rows.weights_within_strata()
        self._shuffles = Shuffles(problem, _SHUFFLES)
        self._basis = np.empty((len(rows), 0), np.float32)
        self._freedom = np.ones(len(groups))
        for group in np.flatnonzero(np.bincount(groups.owner) > 1):
            self._freedom[group] = _independent_columns(self._X[:, groups.members[group]])

    def allow_for(self, group: int) -> None:
        columns = self._groups.members[group]
        new = orth(self._X[:, columns[self._left()[columns] > 0]], rcond=1e-4)
        self._X -= new @ (new.T @ self._X)
        self._targets -= self._targets @ new @ new.T
        self._basis = np.hstack([self._basis, new])

    def p_values(self) -> FloatArray:
        """Return how often the best group of a shuffled target gains as much as each group."""
        roots = np.sqrt(self._weights).astype(np.float32)
        # Shuffling parts a residual from its weight, though large ones may go together.
        together = np.average(self._weights, weights=(self._targets**2).sum(axis=0) + 1e-30)
        apart = np.average(self._weights, weights=self._weights)
        own = self._gains(self._targets[:, None], 1.0)[0]
        best = []
        for part in blocks(_SHUFFLES, len(self._whole) + self._targets.size, _BLOCK_CELLS):
            shuffled = np.array([self._shuffles.of(each, part) for each in self._targets / roots])
            shuffled *= roots
            best.append(self._gains(shuffled, together / apart).max(axis=1))
        beaten = np.sort(np.concatenate(best)).searchsorted(own - 1e-6)
        return np.asarray((1 + _SHUFFLES - beaten) / (1 + _SHUFFLES))

    def _left(self) -> AnyArray:
        left = np.einsum("ij,ij->j", self._X, self._X)
        return np.where(left > _LEAST_LEFT * self._whole, left, 0)

    def _gains(self, targets: AnyArray, factor: float) -> AnyArray:
        """Return how well each group explains (outputs, shuffles, rows), in normal scores."""
        left, groups = self._left(), self._groups
        squares = sum((each @ self._X) ** 2 for each in targets) / np.where(left, left, np.inf)
        # The columns have no part in what was allowed for, so only the targets' size must lose it.
        size = np.einsum("ksr,ksr->s", targets, targets) - ((targets @ self._basis) ** 2).sum(
            (0, 2)
        )
        squares *= factor * len(self._X) / np.maximum(size, 1e-30)[:, None]
        if len(groups) == len(left):
            return np.asarray(squares[:, np.argsort(groups.owner)])
        widths, order = np.bincount(groups.owner), np.argsort(groups.owner, kind="stable")
        means = np.add.reduceat(squares[:, order], widths.cumsum() - widths, axis=1) / widths
        # Wilson and Hilferty's cube root puts a category of any width on one scale with a number.
        variance = 2 / (9 * self._freedom * max(1, len(targets) - 1))
        return np.asarray((np.cbrt(means) - 1 + variance) / np.sqrt(variance))


def _independent_columns(X: AnyArray) -> float:
    """Return how many unrelated columns would vary by chance as much as these do together."""
    unit = X / (np.linalg.norm(X, axis=0) + 1e-30)
    return max(1.0, float((unit**2).sum() ** 2 / (((unit.T @ unit) ** 2).sum() + 1e-30)))


def _acts_by_curve(selection: Selection, order: IntArray) -> BoolArray:
    """Mark the groups whose effect in the model explains held-out rows beyond any straight line.

    The same rows chose the panel, so this is no test. It only shows where a straight line would
    not be a fair one.
    """
    study, problem = selection.study, selection.study.problem
    effects = np.zeros((len(order), *problem.targets.shape))
    for member, (_, test) in zip(selection.shared.members, study.splits, strict=True):
        columns = np.sort(member.columns)
        X = problem.X[np.ix_(test, columns)]
        inside = study.groups.owner[columns] == order[:, None, None]
        without = np.where(inside, X.mean(axis=0), X).reshape(-1, len(columns))
        machines = [machine.within(columns) for machine in member.machines(problem)]
        outputs = JointOutputs(machines)(np.vstack([X, without])).reshape(-1, len(X), len(machines))
        effects[:, :, test] = (outputs[0] - outputs[1:]).swapaxes(1, 2)
    X, targets = centred(problem, np.arange(len(problem.X)), selection.unified.columns)
    straight = orth(np.column_stack([X, np.ones(len(X))]), rcond=1e-5)
    curves, targets = (own - own @ straight @ straight.T for own in (effects, targets))
    products = (curves * targets).sum(axis=1)
    bent = (curves**2).sum(axis=(1, 2)) > _LEAST_LEFT * (effects**2).sum(axis=(1, 2))
    return np.asarray(
        bent & (products.sum(axis=1) > _CLEARLY_CURVED * np.linalg.norm(products, axis=1))
    )
