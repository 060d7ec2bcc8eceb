"""A report's content, put together."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from mistic_lab.assessment.learning import LearningCurve
from mistic_lab.assessment.result import Assessment
from mistic_lab.calculators.formula import formula
from mistic_lab.events import jsonable
from mistic_lab.explain import IntegratedGradientsResult, explain
from mistic_lab.model.compact.rounding import with_rounded_medians
from mistic_lab.model.disclosure import rarely_varying
from mistic_lab.model.trust import check
from mistic_lab.reporting import methods, score_tables
from mistic_lab.reporting.characteristics import characteristics
from mistic_lab.reporting.embedding import data_url, live_view, view_loader
from mistic_lab.reporting.evidence import evidence_rows, evidence_table
from mistic_lab.reporting.explanations import aim_in_words
from mistic_lab.reporting.figures import figures
from mistic_lab.reporting.findings import findings, left_out
from mistic_lab.reporting.recourse import discreet_counterfactuals
from mistic_lab.reporting.scores import Scores, all_scores, with_known_design
from mistic_lab.reporting.sheets import predictions, score_sheets
from mistic_lab.reporting.sites import Site
from mistic_lab.reporting.spreadsheets import csv_bytes
from mistic_lab.reporting.subgroups import by_subgroup
from mistic_lab.reporting.topic import Topic
from mistic_lab.tables.features import Numeric
from mistic_lab.views import learning, performance
from mistic_lab.views.attribution.heatmap import heatmap_payload
from mistic_lab.views.counterfactual.path import path_payload
from mistic_lab.views.labels import format_label
from mistic_lab.wording import count_of

COUNTERFACTUAL_ROWS = 200
# A longer formula would bury the rest of the page.
_MOST_TERMS = 60
_MEDIA_TYPES = {"svg": "image/svg+xml", "csv": "text/csv"}

Files = dict[str, bytes]


def build_page(
    topic: Topic,
    results: Sequence[Assessment],
    *,
    title: str,
    curve: LearningCurve | None,
    held_out: bool | None,
    subgroups: Sequence[Hashable],
    reference: Any,
    limits: Mapping[str, Any],
) -> tuple[str, Files]:
    """Return the HTML, and its figures and tables by file name."""
    topic = with_known_design(topic, results)
    fitted, spoken = topic.model.fitted_, topic.spoken
    scores = all_scores(topic, results, held_out)
    parts = by_subgroup(scores, subgroups)
    shares = explain(spoken, topic.X, reference, target=topic.observed, toward=topic.positive)
    limits = {**limits, "target": _target(topic, shares, limits["target"])}
    first = topic.X.take(range(len(topic.frame))[:COUNTERFACTUAL_ROWS], axis=0)
    moves = discreet_counterfactuals(topic.predictor, first, limits)
    trust = check(spoken, topic.X).set_axis(topic.frame.index)
    evidence, site = evidence_table(topic), Site.of(topic)

    sheets = score_sheets(scores) | ({} if parts is None else {"subgroups": parts})
    sheets |= {
        "predictions": predictions(topic, trust),
        "evidence": evidence,
        # With its last column, a row adds up to the model's output.
        "attributions": shares.to_frame().assign(**{"(reference)": shares.base_values}),
        "counterfactuals": moves.changes(),
        **site.sheets,
    }
    if curve is not None:
        sheets["learning_curve"] = curve.table
    files = figures(topic, shares, scores, curve)
    files |= {f"{name}.csv": csv_bytes(table) for name, table in sheets.items()}

    paths_state = {"_data": path_payload(spoken, moves, spoken.positive), "selected_sample": 0}
    page = _template().render(
        title=title,
        today=date.today(),
        topic=topic,
        fitted=fitted,
        scores=scores,
        subgroups=parts,
        learning=live_view("learning", jsonable(learning.at_rest(curve))) if curve else None,
        learning_caution=curve.mismatch(topic.model, topic.steps) if curve else None,
        site=site,
        threshold=methods.boundary_in_words(topic),
        characteristics=characteristics(topic),
        left_out=left_out(fitted),
        findings=findings(fitted),
        doubted=trust.loc[~trust["trusted"], "reason"],
        evidence=evidence_rows(evidence, list(fitted.summary.ignored)),
        num_columns=len(evidence),
        shares=shares,
        heatmap=_heatmap(shares),
        paths=live_view("counterfactual-path", paths_state, "rows"),
        found=moves.found,
        aim=aim_in_words(spoken, limits["target"]),
        methods=methods.paragraphs(topic, scores, shares, limits),
        formula=_formula(topic),
        settings=methods.settings(fitted.summary.recipe),
        urls={name: data_url(data, _MEDIA_TYPES[name[-3:]]) for name, data in files.items()},
        loader=view_loader(),
    )
    return page, files


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mistic_lab.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals |= {"count_of": count_of, "tables": score_tables, "curves": _curves}
    environment.filters["label"] = format_label
    return environment.get_template("report.html")


def _target(topic: Topic, shares: IntegratedGradientsResult, target: Any) -> Any:
    """Return the counterfactuals' target, for just the rows that get one."""
    if target is None:
        return topic.predictor.readout.usual_target(lambda: float(np.median(shares.base_values)))
    return np.asarray(target)[topic.positions[:COUNTERFACTUAL_ROWS]] if np.ndim(target) else target


def _formula(topic: Topic) -> str:
    """Write out a short linear model, with its medians rounded."""
    predictor, space = topic.spoken, topic.spoken.space
    if not predictor.machines[0].kernel.linear or len(space.owner) > _MOST_TERMS:
        return ""
    if rarely_varying(topic.model.fitted_):
        return ""
    features = tuple(
        with_rounded_medians(each) if isinstance(each, Numeric) else each for each in space.features
    )
    rounded = replace(predictor, space=replace(space, features=features))
    return formula(replace(topic.model.fitted_, predictor=rounded), include_rows=True)


def _curves(scores: Scores) -> Markup:
    scene = performance.scene(scores.result, private=True)
    # The table above has said how the scores were earned, and knows more than the result does.
    scene |= {"title": "", "note": ""}
    state: dict[str, Any] = {"threshold": None, "horizon": None, "cell": "", "focus": 0}
    state |= {"selectable": False, "adoptable": False}
    return live_view("performance", {"scene": jsonable(scene), **state})


def _heatmap(shares: IntegratedGradientsResult) -> Markup:
    payload = heatmap_payload(shares)
    chosen = {"selected_sample": 0, "selected_feature": 0, "selected_rows": []}
    state = {"_data": payload, "order": next(iter(payload["orders"])), **chosen}
    return live_view("heatmap", state, "rows")
