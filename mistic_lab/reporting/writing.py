"""The call that writes a report."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from mistic_lab.assessment.learning import LearningCurve
from mistic_lab.assessment.result import Assessment
from mistic_lab.checks import listed
from mistic_lab.files import check_destination, replacing
from mistic_lab.interface import MisticModel, as_ours
from mistic_lab.pipelines import split_pipeline
from mistic_lab.reporting.exports import write_exports
from mistic_lab.tables.notices import quietly
from mistic_lab.wording import quote


def report(
    model: MisticModel | Pipeline,
    X: Any,
    y: Any = None,
    path: str | PathLike[str] = "report.html",
    assessment: Assessment | Sequence[Assessment] | None = None,
    *,
    title: str = "Model report",
    learning_curve: LearningCurve | None = None,
    positive: Hashable = None,
    held_out: bool | None = None,
    groups: Any = None,
    batches: Any = None,
    sample_weight: Any = None,
    subgroups: Hashable | Iterable[Hashable] = (),
    reference: Any = None,
    immutable: Any = (),
    bounds: Mapping[Hashable, Any] | None = None,
    max_changes: int | None = None,
    target: Any = None,
    plausible: bool = True,
    exports: str | PathLike[str] | None = None,
) -> Path:
    """Write one HTML file that explains a model, and opens with no kernel and no network.

    It holds the data's summaries, performance with intervals and curves, the panel with its
    evidence, a clickable heatmap, counterfactuals and the methods. Of single rows it holds only
    those of ``X``: their labels, their panel columns and ``y``.

    Parameters
    ----------
    model : fitted estimator or svmSet
        Or a fitted Pipeline that ends in one. Features are then shown as they leave its steps.
    X : DataFrame or array-like
        The rows to show. The first 200 get counterfactuals.
    y : array-like, optional
        Their true labels or values. Rows that the model was fitted on are scored apart.
    path : path
        The file. An older one is replaced only once the new one is complete.
    assessment : Assessment or a list of them, optional
        From `assess` on the model's training table, or from `validate`. Their summaries are shown,
        and none of their rows. A validation of ``X`` itself supplies the scores of these rows.
    title : str
    learning_curve : LearningCurve, optional
        From `learning_curve` on the model's training table.
    positive : label, optional
        The class that every score and explanation refers to: by default the assessment's, or else
        the model's.
    held_out : bool, optional
        Whether the model never saw these rows. Where that is neither said nor plain from the
        training table, their scores get a neutral heading.
    groups, batches, sample_weight : array-like or str, optional
        Each row's patient or site, its batch and its sampling weight, or the columns of ``X`` that
        hold them. They are used as `validate` uses them, and default to the model's own.
    subgroups : column name, or several
        Columns to break the scores down by, such as sex or site. Numbers are binned, and cells of
        fewer than five patients are pooled.
    reference : optional
        What attributions compare each row with, as for ``explain``.
    immutable, bounds, max_changes, target, plausible : optional
        As for ``counterfactuals``. A regression's default target is the prediction for the
        reference.
    exports : path, optional
        A folder that also gets each figure as SVG and each table as CSV. Those of an earlier
        report there are removed. If one of your own files has such a name, nothing is written.

    Returns
    -------
    pathlib.Path
        Where the report is.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = MisticClassifier(max_features=3, random_state=0).fit(X[::2], y[::2])
    >>> with TemporaryDirectory() as folder:
    ...     page = report(model, X[1::20], y[1::20], f"{folder}/wine.html")
    ...     "Held-out" in page.read_text("utf-8")
    True
    """
    # Matplotlib loads only now.
    from mistic_lab.reporting.page import build_page
    from mistic_lab.reporting.topic import Topic

    if as_ours(last := split_pipeline(model)[1]) is None:
        raise TypeError(
            "model must be an estimator, an svmSet or a Pipeline that ends in one, not "
            f"{type(last).__name__}."
        )
    results = _assessments(assessment)
    if not isinstance(learning_curve, LearningCurve | None):
        raise TypeError(
            f"learning_curve must come from learning_curve, not be {quote(learning_curve)}."
        )
    if held_out not in (None, True, False):
        raise ValueError(f"held_out must be True, False or None, not {quote(held_out)}.")
    folder = None if exports is None else Path(exports).expanduser()
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    path = check_destination(path)
    for result in results:
        result.mismatch(last)  # It refuses another model's, before any work is done.
        positive = result.positive if positive is None else positive
    limits = {"immutable": immutable, "bounds": bounds, "max_changes": max_changes}
    design = {"groups": groups, "batches": batches, "sample_weight": sample_weight}
    topic = Topic.read(model, X, y, design, positive)
    with quietly():
        page, files = build_page(
            topic,
            results,
            title=title,
            curve=learning_curve,
            held_out=None if held_out is None else bool(held_out),
            subgroups=listed(subgroups),
            reference=reference,
            limits=limits | {"target": target, "plausible": plausible},
        )
    if folder is not None:
        write_exports(files, folder)
    with replacing(path) as file:
        file.write(page.encode())
    return path


def _assessments(assessment: Any) -> list[Assessment]:
    given = () if assessment is None else assessment
    results = list(given) if isinstance(given, list | tuple) else [given]
    for result in results:
        if not isinstance(result, Assessment):
            raise TypeError(
                "assessment must come from assess or validate, or be a list of such results; "
                f"got a {type(result).__name__}."
            )
    return results
