"""Feasible counterfactuals for the rows of a user's table."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.checks import check_count
from mistic_lab.explain.counterfactual.aims import read_aim
from mistic_lab.explain.counterfactual.crossings import shown_decisions
from mistic_lab.explain.counterfactual.limits import read_constraints
from mistic_lab.explain.counterfactual.result import BoundaryCounterfactualResult, statuses
from mistic_lab.explain.counterfactual.sparse import find_answers
from mistic_lab.explain.counterfactual.variables import Variables
from mistic_lab.explain.counterfactual.writing import aliases, whole_table, written
from mistic_lab.explain.records import categories_of
from mistic_lab.model.machines import shared_support
from mistic_lab.model.predictor import Predictor, narrowed
from mistic_lab.model.region import Region
from mistic_lab.tables.notices import quietly

IMPLAUSIBLE = "only rows unlike the training data reach the target"
OUT_OF_REACH = "no allowed change reaches the target"


def counterfactuals(
    predictor: Predictor,
    X: Any,
    immutable: Hashable | Iterable[Hashable] = (),
    bounds: Mapping[Hashable, Any] | None = None,
    max_changes: int | None = None,
    target: Any = None,
    *,
    plausible: bool = True,
    alternatives: int = 1,
) -> BoundaryCounterfactualResult:
    """Find, for each row, the fewest and smallest changes that alter its prediction.

    A changed cell holds a real category, or a round number inside the training range. Missing
    cells never change, and nor do columns outside the panel, but to keep a set of dummies whole.

    Parameters
    ----------
    predictor : Predictor
        A fitted model's ``predictor_``.
    X : DataFrame or array-like
        The rows, in real units.
    immutable : column name, or several
        Columns that must not change.
    bounds : mapping, optional
        For a column, ``(low, high)`` in place of the training range, or a list of categories.
        None keeps that end, and infinity lifts it. An observed value outside has to move.
        "increase" or "decrease" lets a number, or a yes/no column, move only that way, and
        ``(low, high, "decrease")`` asks for both.
    max_changes : int, optional
        The most features of one row that may change. A set of dummy columns counts once.
    target : optional
        By default, any other prediction. Otherwise a class; a float, for that probability of the
        positive class, or else the second; ``{class: probability}``, for at least that much; or
        the value that a regression should reach. Classes and values may be given for each row.
    plausible : bool
        Whether an answer must lie among the training rows, correlations included.
    alternatives : int
        The most answers for one row. Each leaves alone something that every earlier one changed.

    Examples
    --------
    >>> import pandas as pd
    >>> from mistic_lab import MisticClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    >>> model = MisticClassifier(search="none", random_state=0).fit(X, X.a + X.b > 0)
    >>> result = counterfactuals(model.predictor_, X[:3], immutable=["b"])
    >>> result.changes().feature.tolist(), result.found.tolist()
    (['a', 'a', 'a'], [True, True, True])
    """
    predictor = narrowed(predictor)
    space = predictor.space
    frame, places = whole_table(space, X)
    constraints = read_constraints(immutable, bounds, max_changes, aliases(space, frame))

    variables = Variables(predictor, constraints, realistic=True)
    if plausible not in (True, False):
        raise ValueError(f"plausible must be True or False, not {plausible!r}.")
    alternatives = check_count("alternatives", alternatives, 1)

    observed = space.read(frame)
    encoded = space.encode(observed)
    before = predictor.decision(encoded)
    aim, missing = read_aim(predictor, before, target), observed.isna().to_numpy()[:, space.owner]

    def search(rows: IntArray, region: Region | None, taken: BoolArray) -> Any:
        return find_answers(
            predictor, variables, encoded[rows], missing[rows], aim[rows], region, taken
        )

    region = _region(predictor) if plausible else None
    rows, ranks, points, found = _answers(search, variables, encoded, region, alternatives)
    reasons = np.where(found, "", OUT_OF_REACH).astype(object)
    if region is not None and not found.all():
        nothing = np.zeros((int(np.sum(~found)), 0, len(variables)), dtype=bool)
        reasons[np.flatnonzero(~found)[search(rows[~found], None, nothing)[1]]] = IMPLAUSIBLE
    frame, observed, encoded = frame.iloc[rows], observed.iloc[rows], encoded[rows]
    before, aim = before[rows], aim[rows]

    # The verdict is taken from the very table that the user gets.
    while True:
        table = written(frame, places, space, variables, encoded, points)
        with quietly():
            proposed = space.read(table)
        moved = space.encode(proposed)
        after = predictor.decision(moved)
        broken = [own.broken_by(proposed.iloc[:, at]) for at, own in enumerate(variables.limits)]
        refuted = found & (~aim.met(predictor, after) | np.any(broken, axis=0))
        if not refuted.any():
            break
        points[refuted], found[refuted], reasons[refuted] = encoded[refuted], False, OUT_OF_REACH

    moves = moved - encoded
    lengths = np.sqrt(space.sum_by_feature(moves * moves))
    signs = np.where([item.width > 1 for item in space.features], 1, space.sum_by_feature(moves))
    return BoundaryCounterfactualResult(
        proposed.to_numpy()[None],
        observed.to_numpy(),
        space.names,
        (),
        shown_decisions(predictor, after, aim)[None],
        found[None],
        status=statuses(found, np.asarray(moves.any(axis=1)))[None],
        reasons=reasons,
        positions=rows,
        alternatives=ranks,
        predictions=predictor.labels(before)[None],
        new_predictions=predictor.labels(after)[None],
        **predictor.readout.risk_changes(before, after),
        scaled_deltas=np.where(found[:, None], np.copysign(lengths, signs), np.nan)[None],
        row_labels=frame.index,
        categories=categories_of(space),
        stamp=predictor.stamp,
        many_classes=len(predictor.machines) > 1,
        _table=table,
    )


def _region(predictor: Predictor) -> Region | None:
    """Return where answers may lie. A version-1 file knows only its support vectors."""
    if predictor.region is not None:
        return predictor.region
    region = Region.of(shared_support(predictor.machines)[0])
    # These crowd the boundary, so that ordinary rows can lie well beyond them.
    return None if region is None else replace(region, rare=region.far)


def _answers(
    search: Callable[..., Any],
    variables: Variables,
    encoded: FloatArray,
    region: Region | None,
    most: int,
) -> tuple[IntArray, IntArray, FloatArray, BoolArray]:
    """Search again for each alternative. Returns each answer's row, rank, point and success."""
    rows, taken = np.arange(len(encoded)), np.zeros((len(encoded), 0, len(variables)), dtype=bool)
    parts = []
    for rank in range(most):
        points, found = search(rows, region, taken)
        kept = found | (rank == 0)
        parts.append((rows[kept], np.full(kept.sum(), rank), points[kept], found[kept]))
        moved = variables.any(points != encoded[rows])
        going = moved.any(axis=1)
        rows, taken = rows[going], np.concatenate([taken, moved[:, None]], axis=1)[going]
        if not len(rows):
            break
    rows, ranks, points, found = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], ranks[order], points[order], found[order]
