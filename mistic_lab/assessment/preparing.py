"""From the arguments of `assess` or `learning_curve` to outer folds that are ready to run."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from mistic_lab.assessment.cohort import Cohort
from mistic_lab.assessment.edits import Edit, threshold_set_by_eye
from mistic_lab.assessment.fingerprint import Fingerprint
from mistic_lab.assessment.inheriting import Design, inherited, require_subjects
from mistic_lab.assessment.outer_folds import OuterFolds
from mistic_lab.assessment.provenance import Refitted
from mistic_lab.assessment.rivals import self_contained
from mistic_lab.assessment.wrappers import (
    final_estimator,
    is_fitted,
    models_within,
    names_before,
    steps_in_words,
)
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.dataset import Dataset, read_dataset
from mistic_lab.estimators.planning import draw_seed, make_plan
from mistic_lab.estimators.settings import comparable_settings, usable_params
from mistic_lab.estimators.splits import make_splits
from mistic_lab.kernels import get_kernel
from mistic_lab.model.identity import recognise
from mistic_lab.pipelines import split_pipeline
from mistic_lab.runs import Run
from mistic_lab.svm.problem import Split
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.design import column_of
from mistic_lab.tables.notices import Finding, announce
from mistic_lab.tables.reading import read_training
from mistic_lab.tasks.threshold import check_threshold, positive_position


class Prepared(NamedTuple):
    """``job`` has no rivals yet, and no run of the model's. ``positive`` is a class's position."""

    job: OuterFolds
    splits: list[Split]
    origin: Refitted
    positive: int | None


def prepare(
    caller: str,
    model: Any,
    X: Any,
    y: Any,
    design: Design,
    cv: Any,
    positive: Hashable,
    unit: str,
    n_jobs: int | None,
    random_state: Any,
) -> Prepared:
    """Check the arguments, and take from a fitted model whatever they leave unsaid."""
    steps, given = split_pipeline(model)
    if (last := final_estimator(given)) is None:
        raise TypeError(
            f"{caller} takes a MISTIC estimator such as MisticClassifier, or a Pipeline that ends "
            f"in one, not {type(given).__name__}. Other models go in the compare= of assess."
        )
    if is_fitted(last):
        last.fitted_.refuse_if_adapted(caller)
    params, seed = usable_params(last), draw_seed(random_state)
    data, raw = _read_as_fitted(model, X, y, design)
    if not data.target.labelled:
        raise ValueError("A novelty detector can be assessed only against known outliers in y.")
    classes, template = data.target.classes, clone(model)
    positive = params.get("positive") if positive is None else positive
    place, ours = positive_position(data.task, classes, positive), split_pipeline(template)[1]
    if "positive" in params:
        check_threshold(params["threshold"], classes, place)
        ours.set_params(positive=positive)
        params["positive"] = positive
    ours.set_params(**data.target.settled_params)
    if effective_n_jobs(n_jobs) > 1 and params["n_jobs"] is None:
        ours.set_params(n_jobs=1)
    cohort = Cohort.of(data, unit).checked(data.task, data.target.observed)
    cv = list(cv) if isinstance(cv, Iterator) else cv
    origin = Refitted(
        settings=comparable_settings(params, get_kernel(params["kernel"]).name),
        table=Fingerprint.of(data.table.frame, data.target.observed, data.rows),
        steps=steps_in_words(steps),
        edit=(edit := Edit.of(last)),
        by_eye=threshold_set_by_eye(last),
    )
    if edit and steps is not None and is_fitted(steps):
        edit = edit.renamed(names_before(steps, last))
    elif edit and steps is None:
        edit = edit.renamed(_names_in(data, last))
    job = OuterFolds(self_contained(template, seed), {}, data, raw, cohort, cv, seed, Run(), edit)
    return Prepared(job, make_splits(cv, data, seed, nested=True), origin, place)


def _names_in(data: Dataset, model: MisticEstimator) -> dict[Hashable, Hashable]:
    """Return what the table calls each feature of the panel. A missing one is refused."""
    frame, space = data.table.frame[:1], model.predictor_.space
    found = space.select(frame if data.table.named else frame.to_numpy())
    return dict(zip(space.names, found.columns, strict=True))


def _read_as_fitted(model: Any, X: Any, y: Any, design: Design) -> tuple[Dataset, Any]:
    """Read the rows with the groups, batches and weights that a fitted model had."""
    steps, last = split_pipeline(model)
    if not is_fitted(last):
        return _read(steps, last, X, y, design)
    fitted, as_read = last.fitted_, next(models_within(model, X))[1]
    design = inherited(fitted, X, design, as_read)
    data, raw = _read(steps, last, X, y, design)
    # For a table of other subjects, the model is only a recipe.
    if len(data.rows) == fitted.summary.recipe.rows or recognise(fitted, as_read).learned.any():
        require_subjects(fitted, design, data)
    return data, raw


def _read(
    steps: Pipeline | None, model: MisticEstimator, X: Any, y: Any, design: Design
) -> tuple[Dataset, Any]:
    """Return the table that is split and, if that is not what a pipeline takes, its own rows."""
    params = usable_params(model)
    if steps is None:
        # Faulty parameters are refused here, in their own words, before any worker starts.
        return make_plan(params, read_dataset(model.task, params, X, y, **design)).data, None
    params |= {"keep": None, "exclude": None}
    try:
        return read_dataset(model.task, params, X, y, **design), None
    except ValueError:
        # Cleaning the table may be the very job of the steps. No fold sees this fit of them.
        frame, named = as_frame(X)
        raw = frame if named else frame.to_numpy()
        # The steps may drop an identifier or a named column, or hide it among their numbers.
        design = {
            name: given if given is False else column_of(name, given, X, frame)
            for name, given in design.items()
        }
        kept = [name for name in np.ravel(model.get_params()["keep"]).tolist() if name in frame]
        rows = read_training(X, y, keep=kept, **design, tell=_about_identifiers).rows
        if rows.groups is not None:
            spread = pd.Series(rows.groups, rows.positions).reindex(range(len(frame)))
            design["groups"] = spread.to_numpy()
        cleaned = as_frame(clone(steps).fit_transform(raw, y))[0].set_axis(frame.index)
        data = read_dataset(model.task, params, cleaned, y, **design)
        return data, raw.take(data.rows.positions, axis=0)


def _about_identifiers(finding: Finding) -> None:
    if finding.kind in ("groups", "identifier"):
        announce(finding)
