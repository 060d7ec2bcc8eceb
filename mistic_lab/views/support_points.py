"""A machine's support vectors among the user's rows, with everything they can be plotted by."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.features import Categorical
from mistic_lab.tables.targets import require_same_order
from mistic_lab.views.labels import format_label
from mistic_lab.views.scales import Scale

DECISION, PREDICTED, OBSERVED = "Decision value", "Predicted", "Observed"
_COMPONENTS = ("Principal component 1", "Principal component 2")


@dataclass(frozen=True, eq=False)
class Points:
    """The given rows in order, followed by any support vectors that are not among them.

    Attributes
    ----------
    positions : ndarray of int
        In the given table, or in the training table if none was given; -1 for neither.
    vectors : ndarray of int
        Which row of ``table`` each point is; -1 if it is no support vector.
    table : DataFrame
        The machine's rows of ``support_vectors_``.
    observed : Scale
        Each point's class or target, where it is known.
    measures : dict of str to Scale
        What an axis can show. ``features`` gives the key of each of the panel's features.
    missing : dict of str to ndarray of bool
        Where a feature's value was filled in.
    """

    labels: list[Any]
    positions: IntArray
    vectors: IntArray
    table: pd.DataFrame
    coefficients: FloatArray
    at_bound: BoolArray
    observed: Scale
    measures: dict[str, Scale]
    features: dict[Any, str]
    missing: dict[str, BoolArray]

    @property
    def upright(self) -> str:
        """What to plot against the output: the target, or the component least like it."""
        output, *others = self.measures
        if others[0] not in _COMPONENTS:
            return others[0] if others[0] == OBSERVED else others[-1]
        centred = self.measures[output].numbers - self.measures[output].numbers.mean()

        def likeness(name: str) -> float:
            scores = self.measures[name].numbers
            return abs(float(scores @ centred)) / (float(np.linalg.norm(scores)) or 1)

        return min(_COMPONENTS, key=likeness)


def support_points(predictor: Predictor, table: pd.DataFrame, index: int, X: Any, y: Any) -> Points:
    """Gather the points of machine ``index``; ``table`` is the model's ``support_vectors_``."""
    machine, space = predictor.machines[index], predictor.space
    if len(predictor.machines) > 1:
        assert predictor.classes is not None
        table = table[table["machine"] == predictor.classes[index]]
    table = table.iloc[pd.Index(table["position"]).get_indexer(machine.rows)]
    support = np.zeros((len(table), space.spans[-1].stop))
    support[:, machine.columns] = machine.support

    rows = space.decode(support[:0]) if X is None else space.read(X)
    given = support[:0] if X is None else space.encode(rows)
    if y is not None and len(y) != len(given):
        raise ValueError(f"X has {len(given):,} rows, but y has {len(y):,}.")
    require_same_order("y", y, rows.index)
    places = _find(table, machine.support, rows.index, given[:, machine.columns])
    absent = places < 0
    places[absent] = len(given) + np.arange(absent.sum())
    encoded = np.vstack([given, support[absent]])

    def spread(values: Any, fill: Any, dtype: Any = None) -> Any:
        full = np.full(len(encoded), fill, dtype=dtype)
        full[places] = values
        return full

    known = None if predictor.task.one_class else table.get("class", table.get("target"))
    observed = spread(None if known is None else known.to_numpy(), None, object)
    if y is not None:
        observed[: len(given)] = np.ravel(np.asarray(y, dtype=object))
    regression = not predictor.task.has_classes
    outcome = Scale.of(observed, discrete=not regression)
    coefficients = spread(machine.coef, 0.0)

    measures = {PREDICTED if regression else DECISION: Scale(machine.decision(encoded))}
    if regression and outcome.known.size:
        measures[OBSERVED] = outcome
    measures |= _components(encoded[:, machine.columns])
    measures["Coefficient"] = Scale(coefficients)
    values, features, missing = space.decode(encoded), {}, {}
    for feature in (space.features[at] for at in predictor.panel):
        key = format_label(feature.name)
        features[feature.name] = key = f"{key} (feature)" if key in measures else key
        measures[key] = Scale.of(values[feature.name], discrete=isinstance(feature, Categorical))
        missing[key] = np.r_[rows[feature.name].isna(), np.zeros(absent.sum(), dtype=bool)]

    outside = machine.rows if X is None else np.full(absent.sum(), -1)
    return Points(
        labels=[*rows.index, *table.index[absent]],
        positions=np.r_[np.arange(len(given)), outside],
        vectors=spread(np.arange(len(table)), -1),
        table=table,
        coefficients=coefficients,
        at_bound=spread(machine.at_bound, False),
        observed=outcome,
        measures=measures,
        features=features,
        missing=missing,
    )


def _find(
    table: pd.DataFrame, support: FloatArray, labels: pd.Index, given: FloatArray
) -> IntArray:
    """Return each support vector's position among the given rows, or -1.

    They may be other rows than the training table's, or in another order, so a row found by
    its training position or by its label must also hold the same values.
    """
    places = np.full(len(table), -1)
    guesses = [table["position"].to_numpy(dtype=np.intp)]
    if labels.is_unique and labels.nlevels == table.index.nlevels:
        guesses.append(labels.get_indexer(table.index))
    for guess in guesses:
        inside = np.flatnonzero((guess >= 0) & (guess < len(given)))
        same = inside[np.isclose(given[guess[inside]], support[inside], atol=0).all(axis=1)]
        places[same] = guess[same]
    places[pd.Index(places).duplicated()] = -1
    return places


def _components(encoded: FloatArray) -> dict[str, Scale]:
    if min(encoded.shape) < 2 or not np.ptp(encoded, axis=0).any():
        return {}
    scores = PCA(2, random_state=0).fit_transform(encoded)
    return dict(zip(_COMPONENTS, map(Scale, scores.T), strict=True))
