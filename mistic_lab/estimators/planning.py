"""From an estimator's parameters and a dataset to the study that the engine runs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from mistic_lab import plugins
from mistic_lab.checks import check_count, check_number
from mistic_lab.estimators import defaults
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.estimators.feature_groups import in_own_order, read_choices
from mistic_lab.estimators.grids import CompletedGrid
from mistic_lab.estimators.plan import Plan, Route
from mistic_lab.estimators.settings import settings_in_words
from mistic_lab.estimators.sklearn_scoring import resolve_scoring
from mistic_lab.estimators.splits import make_splits
from mistic_lab.kernels import get_kernel
from mistic_lab.presenting import recipe_of
from mistic_lab.selection.annealing.loop import Schedule
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.knee import best_point, knee_point
from mistic_lab.selection.needs import needs_of
from mistic_lab.selection.path import SizeRule
from mistic_lab.selection.search import Stepping
from mistic_lab.selection.study import Study
from mistic_lab.selection.tall.sampling import independent_cases, sample, within
from mistic_lab.selection.tall.training import Tall
from mistic_lab.svm.problem import Problem, Split
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks.synthetic_outliers import with_synthetic_outliers
from mistic_lab.weights import effective_rows
from mistic_lab.wording import in_words

# A normal column is then straight to within 1%, and a wild value is still pulled in.
_STRAIGHTER = 5.0
_SIZE_RULES: dict[str, SizeRule] = {"knee": knee_point, "best": best_point}


def draw_seed(random_state: Any) -> int:
    """Turn any of scikit-learn's forms of ``random_state``, or a Generator, into a seed."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def make_plan(params: dict[str, Any], data: Dataset) -> Plan:
    """Check the parameters against the data, and fill in the defaults."""
    seed, space = draw_seed(params["random_state"]), _space(params, data)
    groups, keep, limit = read_choices(params, data, space)
    shape = _shape(data, space, limit)
    splits = make_splits(_chosen(params["cv"], defaults.FOLDS), data, seed)
    problem, splits = _problem(params, data, space, splits, seed)
    groups = in_own_order(groups, problem.X)
    if defaults.has_presets(shape, problem.kernel):
        shape = defaults.with_noise(shape, problem, groups)
    if shape.clean and data.task.defaults.clean_presets:
        # With so little noise, even the soft bound on far values can bend a straight relation.
        straight = space.straightened(_STRAIGHTER)
        rival = _problem(params, data, straight, splits, seed)[0]
        if defaults.with_noise(shape, rival, groups).noise < shape.noise:
            space, problem = straight, rival
    study, scoring = _study(params, data, shape, problem, splits, groups)
    study, tall = replace(study, keep=keep), None
    if shape.rows > defaults.EXACT_ROWS:
        tall, study, shape = _sampled(params, study, shape, seed)
    ranker = _chosen(params["ranker"], data.task.ranker(shape.labelled))
    size_rule = _chosen(params["size_rule"], defaults.size_rule(shape))
    routes, refinement = _routes(params, study, shape), _refinement(params["refine"], seed)
    synthetic = len(problem.X) - shape.rows
    recipe = recipe_of(
        study,
        **_table_facts(data),
        ranker=in_words(ranker),
        scoring=in_words(scoring),
        size_rule=in_words(size_rule),
        search="auto" if len(routes) > 1 else routes[0].name,
        scaling=params["scaling"],
        per_fold=study.per_fold,
        refined=refinement is not None,
        synthetic_outliers=synthetic,
        search_rows=len(study.problem.X) - synthetic if tall else None,
        machine=dict(problem.defaults),
        settings=settings_in_words(params),
    )
    options, margin = _stepping(params, shape, problem, ranker), defaults.path_margin(shape)
    rule = _size_rule(size_rule)
    return Plan(routes, options, margin, rule, refinement, data, space, recipe, tall, params)


def _space(params: dict[str, Any], data: Dataset) -> FeatureSpace:
    return learn_space(
        data.table,
        data.left_out,
        data.task.scaled_by(data.target.observed),
        params["scaling"],
        data.target.quantity,
        data.rows.weights,
        data.strays,
    )


def _shape(data: Dataset, space: FeatureSpace, limit: int | None) -> defaults.Shape:
    target, rows = data.target, len(data.rows)
    weights = replace(data.rows, strata=target.strata).weights_within_strata()
    cases = target.cases * (effective_rows(weights) / rows)
    return defaults.Shape(
        data.task, rows, len(space.features), limit, target.labelled, cases, data.num_groups
    )


def _study(
    params: dict[str, Any],
    data: Dataset,
    shape: defaults.Shape,
    problem: Problem,
    splits: list[Split],
    groups: Groups,
) -> tuple[Study, Any]:
    """Return the study of all rows, and the ``scoring`` that it goes by."""
    task, target = data.task, data.target
    varied = [np.ptp(problem.targets[:, test], axis=1).any() for _, test in splits]
    mixed = bool(2 * sum(varied) >= len(splits))
    scoring = _chosen(params["scoring"], task.scorer(target, mixed))
    scorer, probability = resolve_scoring(scoring, task, target, params.get("positive"))
    reach = task.defaults.reach if params["scaling"] == "auto" else math.inf
    study = Study(
        replace(problem, probability=probability, reach=reach),
        tuple(splits),
        groups,
        CompletedGrid(params["grid"], shape, problem.kernel),
        scorer,
        per_fold=task.defaults.per_fold,
        margin=defaults.grid_margin(shape) if params["grid"] is None else 0.0,
        pooled=not (mixed or _is_auto(params["scoring"])),
        n_jobs=params["n_jobs"],
        memory_limit=params["memory_limit"],
    )
    return study, scoring


def _table_facts(data: Dataset) -> dict[str, Any]:
    """Return what a recipe says of the whole table, whichever rows are searched."""
    target = data.target
    return {
        "rows": len(data.rows),
        "groups": data.num_groups,
        "keep": tuple(data.table.names[k] for k in data.keep),
        "class_rows": tuple(int((target.observed == label).sum()) for label in target.labels),
        "class_names": target.names,
    }


def _sampled(
    params: dict[str, Any], study: Study, shape: defaults.Shape, seed: int
) -> tuple[Tall, Study, defaults.Shape]:
    """Part a tall table's study into the whole, and the sample that is searched."""
    cases = independent_cases(shape.cases, study.problem.targets, study.problem.rows.subjects)
    ample, free = cases >= defaults.AMPLE_CASES, params["grid"] is None
    chooses = params["search"] == "auto" and _is_auto(params["size_rule"])
    tall = Tall(
        study,
        sample(study, defaults.TUNING_ROWS, seed),
        margin=defaults.path_margin(replace(shape, cases=min(cases, defaults.EXACT_ROWS))),
        free=free,
        widens=chooses and ample and shape.task.defaults.widens,
    )
    shape = replace(shape, cases=min(cases, defaults.SEARCH_ROWS / 2))
    part = within(study, np.sort(sample(study, defaults.SEARCH_ROWS, seed)))
    part = replace(
        part, per_fold=study.per_fold and not ample, margin=free * defaults.grid_margin(shape)
    )
    return tall, part, shape


def _routes(params: dict[str, Any], study: Study, shape: defaults.Shape) -> tuple[Route, ...]:
    searches: tuple[Any, ...] = (params["search"] or "none",)
    if searches == ("auto",):
        # A user's own ranker leaves only the paths that ask it, however few the cases.
        ranked = not _is_auto(params["ranker"])
        cases_a_feature = math.inf if ranked else shape.cases / shape.features
        searches = shape.task.searches(shape.labelled, bool(shape.max_features), cases_a_feature)
        if ranked:
            searches = tuple(s for s in searches if needs_of(plugins.get("search", s)).ranker)
        elif defaults.hides_interactions(shape):
            searches = searches[-1:]
    routes = []
    for name, search in zip(map(in_words, searches), searches, strict=True):
        strategy = plugins.get("search", search)
        curved = needs_of(strategy).curved_machine
        grid = CompletedGrid(params["grid"], shape, study.problem.kernel, curved)
        routes.append(Route(name, strategy, replace(study, grid=grid)))
    return tuple(routes)


def _stepping(
    params: dict[str, Any], shape: defaults.Shape, problem: Problem, ranker: Any
) -> Stepping:
    paced, least = _is_auto(params["step"]), params["min_features"]
    most, presets = (
        shape.max_features or shape.features,
        defaults.has_presets(shape, problem.kernel),
    )
    return Stepping(
        ranker=plugins.get("ranker", ranker),
        factor=0.0 if paced else check_number("step", params["step"], 0, 0.99),
        max_features=shape.max_features,
        min_features=1 if least is None else check_count("min_features", least, 1, most),
        retune=params["grid"] is not None or not presets,
        paced=paced,
        rough=presets,
    )


def _problem(
    params: dict[str, Any], data: Dataset, space: FeatureSpace, splits: list[Split], seed: int
) -> tuple[Problem, list[Split]]:
    """Encode the table. Without labels, made-up outliers join every split's validation rows."""
    rows = data.encoded(space)
    if not data.target.labelled:
        rows = with_synthetic_outliers(rows, space, seed)
        extra = np.arange(len(data.rows), len(rows))
        splits = [Split(train, np.concatenate([test, extra])) for train, test in splits]
    kernel, machine = get_kernel(params["kernel"]), _machine_defaults(params)
    machine["rounding"] = data.task.defaults.rounding
    data.task.check_kernel(kernel)
    return Problem(data.task, rows, kernel, machine), splits


def _is_auto(value: object) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def _chosen(given: Any, usual: Any) -> Any:
    return usual if _is_auto(given) else given


def _machine_defaults(params: dict[str, Any]) -> dict[str, Any]:
    given = {name: params[name] for name in ("class_weight", "nu") if name in params}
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
