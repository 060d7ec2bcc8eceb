"""From an estimator's parameters and a dataset to the study that the engine runs."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.utils import check_random_state

from mistic_lab import plugins
from mistic_lab.arrays import IntArray
from mistic_lab.checks import check_count, check_number
from mistic_lab.estimators import defaults
from mistic_lab.estimators.dataset import Dataset, find_columns
from mistic_lab.estimators.grids import CompletedGrid
from mistic_lab.estimators.sklearn_scoring import resolve_scoring
from mistic_lab.estimators.splits import make_splits, thinned
from mistic_lab.kernels import get_kernel
from mistic_lab.selection.annealing.loop import Schedule
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.knee import best_point, knee_point
from mistic_lab.selection.path import SizeRule
from mistic_lab.selection.search import Options, Strategy
from mistic_lab.selection.study import Study
from mistic_lab.svm.problem import Problem, Split
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.notices import quote
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks.synthetic import synthetic_outliers
from mistic_lab.tasks.targets import Target

_SIZE_RULES: dict[str, SizeRule] = {"knee": knee_point, "best": best_point}


@dataclass(frozen=True, eq=False)
class Plan:
    """A study, how to search it, and how to read its results in the user's terms.

    Attributes
    ----------
    index : pandas.Index
        The labels of the rows that were passed.
    rows : ndarray of int
        The positions among those of the study's rows.
    ignored : dict
        Why some columns are no features, by name.
    recipe : dict
        The resolved settings, in plain values.
    """

    study: Study
    options: Options
    strategy: Strategy
    size_rule: SizeRule
    refinement: Schedule | None
    space: FeatureSpace
    target: Target
    index: pd.Index
    rows: IntArray
    ignored: dict[Hashable, str]
    recipe: dict[str, Any]


def draw_seed(random_state: Any) -> int:
    """Turn any of scikit-learn's forms of ``random_state``, or a Generator, into a seed."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def make_plan(params: dict[str, Any], data: Dataset) -> Plan:
    """Check the parameters against the data, and fill in the defaults."""
    table, target, seed = data.table, data.target, draw_seed(params["random_state"])
    novelty = target.task == "novelty"
    space = learn_space(table, data.left_out, target.observed > 0 if novelty else None)
    groups = _feature_groups(params["feature_groups"], data, space)
    group_of = groups.owner[[span.start for span in space.spans]]
    keep = np.unique(group_of[np.searchsorted(space.positions, data.keep)])
    limit = params["max_features"]
    if limit is not None:
        check_count("max_features", limit, groups.size(keep) or 1, len(table.names))
        limit = min(int(limit), len(space.features))
    labelled = not novelty or bool(target.observed.min() < 0)
    shape = defaults.Shape(target.task, len(data.rows), len(space.features), limit, labelled)

    def setting(name: str, default: Any) -> Any:
        return default if _is_auto(params[name]) else params[name]

    repeats = defaults.repeats(shape) if _is_auto(params["cv"]) else 1
    splits = make_splits(setting("cv", defaults.folds(shape)), data, seed, repeats)
    if _is_auto(params["cv"]):
        splits = thinned(splits, target.strata, defaults.SEARCH_ROWS, seed)
    X, outputs = space.encode(space.read(table.frame)), target.outputs
    if not labelled:
        made_up = synthetic_outliers(X, space, seed)
        extra = len(X) + np.arange(len(made_up))
        splits = [Split(train, np.concatenate([test, extra])) for train, test in splits]
        X, outputs = np.vstack([X, made_up]), np.hstack([outputs, -np.ones((1, len(extra)))])

    mixed = np.mean([np.ptp(outputs[:, split.test], axis=1).any() for split in splits])
    scoring = setting("scoring", defaults.scorer(shape, comparable=novelty or mixed >= 0.5))
    scorer, calibrated = resolve_scoring(scoring, target)
    kernel, machine = get_kernel(params["kernel"]), _machine_defaults(params)
    labels = target.observed if target.task == "classification" else None
    subjects = data.subjects if labelled else None
    problem = Problem(target.task, X, outputs, kernel, labels, subjects, machine, calibrated)
    grid = CompletedGrid(params["grid"], shape, kernel)
    slack = defaults.SLACK if params["grid"] is None else 0.0
    study = Study(problem, tuple(splits), groups, grid, scorer, keep=keep, slack=slack)
    study = replace(study, n_jobs=params["n_jobs"], memory_limit=params["memory_limit"])

    search, ranker = (
        setting("search", defaults.search(shape)),
        setting("ranker", defaults.ranker(shape)),
    )
    search = "none" if params["search"] is None else search
    share = check_number("step", setting("step", defaults.step_share(shape)), 0, 0.99)
    size_rule = setting("size_rule", defaults.size_rule(shape))
    refinement = _refinement(params["refine"], seed)
    # Witnesses must take the joint run's steps. Unequal groups reach a cap at different steps.
    steady = search == "none" or (search == "backward" and limit is None)
    in_step = steady or (search in ("backward", "forward") and not np.ptp(groups.sizes))
    options = Options(
        ranker=plugins.get("ranker", ranker),
        factor=share,
        max_features=limit,
        paced=_is_auto(params["step"]),
        witnessed=in_step and ranker != "validation" and defaults.witnessed(shape),
    )
    chosen = {"search": search, "ranker": ranker, "scoring": scoring, "size_rule": size_rule}
    recipe = {
        "kernel": kernel.name,
        **{name: in_words(value) for name, value in chosen.items()},
        "witnessed": options.witnessed,
        "refined": refinement is not None,
        "splits": len(splits),
        "rows_per_split": max(len(split.train) for split in splits),
        "candidates": len(grid(shape.features)),
        "rows": shape.rows,
        "features": shape.features,
        "groups": None if data.subjects is None else int(data.subjects.max()) + 1,
        "synthetic_outliers": len(X) - shape.rows,
        **machine,
    }
    names = table.names
    return Plan(
        study,
        options,
        plugins.get("search", search),
        _size_rule(size_rule),
        refinement,
        space,
        target,
        data.index,
        data.rows,
        {names[position]: reason for position, reason in sorted(data.left_out.items())},
        recipe,
    )


def in_words(value: object) -> str:
    """Name a setting, whether it was given as a name, a function or an object."""
    if isinstance(value, str):
        return value
    if type(value).__module__.startswith("sklearn."):
        return " ".join(repr(value).split())
    return str(getattr(value, "__name__", type(value).__name__))


def _is_auto(value: object) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def _machine_defaults(params: dict[str, Any]) -> dict[str, Any]:
    given = {name: params[name] for name in ("class_weight", "nu") if name in params}
    if given.get("class_weight") == "auto":
        given["class_weight"] = defaults.CLASS_WEIGHT
    return {name: dict(v) if isinstance(v, Mapping) else v for name, v in given.items()}


def _size_rule(rule: Any) -> SizeRule:
    found: SizeRule | None = _SIZE_RULES.get(rule) if isinstance(rule, str) else rule
    if not callable(found):
        raise ValueError(f"size_rule must be 'auto', 'knee', 'best' or a function, not {rule!r}.")
    return found


def _refinement(refine: Any, seed: int) -> Schedule | None:
    if isinstance(refine, Schedule):
        return refine if refine.seed is not None else replace(refine, seed=seed)
    if isinstance(refine, bool | np.bool_):
        return replace(defaults.REFINEMENT, seed=seed) if refine else None
    count = check_count("refine", refine, 0)
    return replace(defaults.REFINEMENT, seed=seed, n_iterations=count, patience=None)


def _feature_groups(given: Any, data: Dataset, space: FeatureSpace) -> Groups:
    """Make one group of each listed set of columns, and one of every other feature."""
    names = data.table.names
    leader, titles = np.arange(len(names)), [str(name) for name in names]
    listed = [] if given is None else given
    if not is_list_like(listed) or not (
        isinstance(listed, Mapping) or all(map(is_list_like, listed))
    ):
        raise ValueError(
            "feature_groups must map names to lists of columns, or be a list of such lists; "
            f"got {quote(given)}."
        )
    pairs = listed.items() if isinstance(listed, Mapping) else ((None, own) for own in listed)
    taken: set[int] = set()
    for title, columns in pairs:
        positions = find_columns("feature_groups", columns, data.table)
        if twice := taken.intersection(positions):
            raise ValueError(f"feature_groups lists {quote(names[min(twice)])} in two groups.")
        if not positions:
            raise ValueError("feature_groups has a group without columns.")
        taken.update(positions)
        first = leader[positions] = min(positions)
        titles[first] = " + ".join(titles[k] for k in positions) if title is None else str(title)
    leaders, group_of = np.unique(leader[space.positions], return_inverse=True)
    return Groups(group_of[space.owner], tuple(titles[k] for k in leaders), np.bincount(group_of))
