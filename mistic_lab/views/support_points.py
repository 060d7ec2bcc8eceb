"""A machine's support vectors among the user's rows, with everything they can be plotted by."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.identity import training_positions
from mistic_lab.model.predictor import Predictor
from mistic_lab.svm.machine import Machine
from mistic_lab.tables.features import Categorical
from mistic_lab.tables.outcomes import as_marks, as_truth
from mistic_lab.tasks.readout import Amount, Labels, Readout
from mistic_lab.views.labels import format_label, row_names, shorten
from mistic_lab.views.scales import Scale

DECISION, PREDICTED, OBSERVED, TIME = Labels.title, Amount.title, "Observed", "Time"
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
    knees : dict of str to float
        Where a skewed feature's axis turns logarithmic.
    toward : str
        The class that a positive decision value stands for.
    sizes : ndarray of int or None
        For a machine over centres, how many rows each is the mean of.
    """

    headings: list[str]
    positions: IntArray
    vectors: IntArray
    table: pd.DataFrame
    coefficients: FloatArray
    at_bound: BoolArray
    observed: Scale
    measures: dict[str, Scale]
    features: dict[Any, str]
    missing: dict[str, BoolArray]
    knees: dict[str, float]
    toward: str
    sizes: IntArray | None

    @property
    def noun(self) -> str:
        return "support vector" if self.sizes is None else "centre"

    @property
    def upright(self) -> str:
        """What to plot against the output: the target, or the component least like it."""
        output, *others = self.measures
        if others[0] not in _COMPONENTS:
            return others[0] if others[0] in (OBSERVED, TIME) else others[-1]
        centred = self.measures[output].numbers - self.measures[output].numbers.mean()

        def likeness(name: str) -> float:
            scores = self.measures[name].numbers
            return abs(float(scores @ centred)) / (float(np.linalg.norm(scores)) or 1)

        return min(_COMPONENTS, key=likeness)


def support_points(fitted: Fitted, index: int, X: Any, y: Any) -> Points:
    """Gather the points of machine ``index``."""
    predictor, table = fitted.predictor, fitted.support()
    machine, space, centres = predictor.machines[index], predictor.space, predictor.has_centres
    readout = predictor.readout
    if readout.machine_labels:
        table = table[table["machine"] == readout.machine_labels[index]]
    if not centres:
        table = table.iloc[pd.Index(table["position"]).get_indexer(machine.rows)]
    support = np.zeros((len(table), space.spans[-1].stop))
    support[:, machine.columns] = machine.support

    rows = space.decode(support[:0]) if X is None else space.read(X)
    given = support[:0] if X is None else space.encode(rows)
    if y is not None:
        y = as_truth(y, rows.index)  # It refuses a y of other rows.
    places = np.full(len(table), -1)
    if X is not None and not centres:
        places = _find(fitted, machine, X, rows.index, given[:, machine.columns])
    absent = places < 0
    places[absent] = len(given) + np.arange(absent.sum())
    encoded = np.vstack([given, support[absent]])

    def spread(values: Any, fill: Any, dtype: Any = None) -> Any:
        full = np.full(len(encoded), fill, dtype=dtype)
        full[places] = values
        return full

    outcome, truth_measures = _truth(predictor, readout.truth_in(table), y, spread)
    toward, sign = _direction(readout, index)
    coefficients = sign * spread(machine.coef, 0.0)
    measures = {readout.title: Scale(sign * machine.decision(encoded)), **truth_measures}
    measures |= _components(encoded[:, machine.columns])
    measures["Coefficient"] = Scale(coefficients)
    values, features, missing, knees = space.decode(encoded), {}, {}, {}
    for feature in (space.features[at] for at in predictor.panel):
        key = format_label(feature.name)
        features[feature.name] = key = f"{key} (feature)" if key in measures else key
        measures[key] = Scale.of(values[feature.name], discrete=isinstance(feature, Categorical))
        knees[key] = 0.0 if isinstance(feature, Categorical) else feature.knee
        missing[key] = np.r_[rows[feature.name].isna(), np.zeros(absent.sum(), dtype=bool)]

    outside = machine.rows if X is None and not centres else np.full(absent.sum(), -1)
    kind = "Row" if X is None else "Training row"
    if centres:
        kind = "Centre"
    headings = [f"Row {shorten(label, 40)}" for label in row_names(rows.index)]
    return Points(
        headings=headings + [f"{kind} {shorten(label, 40)}" for label in table.index[absent]],
        positions=np.r_[np.arange(len(given)), outside],
        vectors=spread(np.arange(len(table)), -1),
        table=table,
        coefficients=coefficients,
        at_bound=spread(False if centres else machine.at_bound, False),
        observed=outcome,
        measures=measures,
        features=features,
        missing=missing,
        knees=knees,
        toward=toward,
        sizes=spread(machine.sizes, 0) if centres else None,
    )


def _truth(
    predictor: Predictor, known: Any, y: Any, spread: Callable[..., Any]
) -> tuple[Scale, dict[str, Scale]]:
    """Return what colours each point, and any truth that an axis can show.

    The support vectors' is ``known``, and ``spread`` over the points. ``y`` is the given rows'.
    """
    labels = predictor.readout.labels
    observed = spread(None if known is None else as_marks(known), None, object)
    if y is not None:
        observed[: len(y)] = np.asarray(as_marks(y), dtype=object)
    outcome = Scale.of(observed, discrete=bool(labels)).among(labels)
    if predictor.positive is not None:
        outcome = outcome.ending_with(labels[predictor.positive])
    if not isinstance(known, pd.DataFrame):
        return outcome, {OBSERVED: outcome} if outcome.known.size and not outcome.categories else {}
    times = spread(known["time"].to_numpy(), np.nan)
    if y is not None:
        times[: len(y)] = pd.to_numeric(y.iloc[:, 0], errors="coerce")
    return outcome, {TIME: Scale(times)} if np.isfinite(times).any() else {}


def _direction(readout: Readout, index: int) -> tuple[str, int]:
    """Return the class that a machine is shown toward, if any, and the sign that does that."""
    if readout.machine_labels:
        return format_label(readout.machine_labels[index]), 1
    if not readout.labels:
        return "", 1
    return format_label(readout.states[readout.toward]), 1 if readout.toward else -1


def _find(
    fitted: Fitted, machine: Machine, X: Any, labels: pd.Index, given: FloatArray
) -> IntArray:
    """Return each support vector's position among the given rows, or -1."""
    if fitted.training is not None:
        found, places = training_positions(fitted, X), np.full(len(fitted.training.index), -1)
        places[found[found >= 0]] = np.flatnonzero(found >= 0)
        return places[machine.rows]
    # A saved model knows only its vectors' positions. Those count if no row there contradicts them.
    guesses = [np.where(machine.rows < len(given), machine.rows, -1)]
    if labels.is_unique and labels.nlevels == 1:
        guesses.append(labels.get_indexer(pd.Index(machine.rows)))
    for guess in guesses:
        if np.allclose(given[guess[guess >= 0]], machine.support[guess >= 0], atol=0):
            return guess
    return np.full(len(machine.rows), -1)


def _components(encoded: FloatArray) -> dict[str, Scale]:
    if min(encoded.shape) < 2 or not np.ptp(encoded, axis=0).any():
        return {}
    scores = PCA(2, random_state=0).set_output(transform="default").fit_transform(encoded)
    return dict(zip(_COMPONENTS, map(Scale, scores.T), strict=True))
