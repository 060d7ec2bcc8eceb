"""From the selection that a plan made to the model that a user sees."""

from dataclasses import replace
from functools import partial

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.estimators.batches import differing_by_batch
from mistic_lab.estimators.plan import Plan
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.model.predictor import Predictor
from mistic_lab.presenting import fitted_from, with_population
from mistic_lab.runs import Run
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.study import Study
from mistic_lab.selection.tall.training import train
from mistic_lab.svm.batches import as_predicted, members_as_predicted
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.workers import open_workers
from mistic_lab.tables.notices import notify
from mistic_lab.tables.screening import screening_of
from mistic_lab.tasks.quantiles import held_out_quantiles
from mistic_lab.wording import listing

# Enough to show any feature that is worth a place in the panel.
_MOST_TESTED_ROWS = 20_000


def final_model(plan: Plan, selection: Selection, run: Run) -> Fitted:
    """Calibrate a selection's machines, and present them with their training rows."""
    data, columns = plan.data, np.sort(selection.unified.columns)
    study, tuned, fits = _trained(plan, selection, run)
    problem, splits = study.problem, study.splits
    finished = data.target.finish(problem, splits, tuned, [*fits, *tuned.members])
    kept, held_out = finished[: len(fits)], finished[len(fits) :]
    final, *members = (
        tuple(replace(each.within(columns), rows=data.rows.positions[each.rows]) for each in own)
        for own in kept
    )
    panel = plan.space.subset(np.unique(plan.space.owner[columns]))
    risks = data.target.risks(problem, splits, tuned, fits[0])
    predictor = Predictor(data.task, panel, final, data.target.classes, tuple(members), risks=risks)
    run.check()

    training, names = _training(plan, problem.X), data.table.names
    if not data.outer_fold:
        predictor = with_population(predictor, training)
    ignored = {names[position]: reason for position, reason in sorted(data.left_out.items())}
    recipe = replace(plan.recipe, path=selection.path.name if selection.path else "")
    # A detector learns from one class, so there is no target to shuffle.
    tested = partial(_tested_rows, plan) if problem.learnable.all() else None
    fitted = fitted_from(selection, predictor, training, recipe, ignored, tested)
    summary = replace(
        fitted.summary,
        parameters={**fits[0].candidate.model, **final[0].params},
        held_out_quantiles=held_out_quantiles(data.target, problem, splits, held_out, kept[0]),
    )
    if shifted := differing_by_batch(data.rows, data.target, panel, training.encoded[:, columns]):
        notify(
            f"The values of {listing(shifted)} differ by batch. The panel was chosen within "
            "batches and gained nothing from that, but its predictions will differ by batch "
            "too. For rows of a new batch, use model.adapt."
        )
    run.check()
    return replace(fitted, summary=summary)


def _trained(plan: Plan, selection: Selection, run: Run) -> tuple[Study, Ensemble, list[Fit]]:
    """Return the study of all rows, the members that calibrate, and the fits that are kept.

    Those are the machine of all rows, and then its own members.
    """
    study, tuned = selection.study, selection.ensemble
    fits = [selection.unified, *selection.shared.members]
    if plan.tall:
        study = plan.tall.study
        with open_workers(run, study.n_jobs) as workers:
            tuned, fits = train(plan.tall, selection, workers)
    fits = [as_predicted(fit, study.problem) for fit in fits]
    return study, members_as_predicted(tuned, study.problem), fits


def _training(plan: Plan, seen: FloatArray) -> Training:
    """Return the rows as `predict` reads them. In those that the engine saw, gaps may be hidden."""
    data, space = plan.data, plan.space
    encoded = seen[: len(data.rows)]
    if len(gappy := np.flatnonzero([feature.gap_share for feature in space.features])):
        encoded, part = encoded.copy(), space.subset(gappy)
        encoded[:, space.columns_of(part)] = part.encode_training(data.table)
    return Training(
        rows=data.rows.with_cells(data.table.frame, truth=data.target.observed),
        index=data.index,
        space=space,
        encoded=encoded,
        screen=partial(screening_of, data, plan.recipe.scaling, data.task.has_classes),
        independent=data.independent,
    )


def _tested_rows(plan: Plan) -> Problem:
    if plan.tall is None:
        return plan.routes[0].study.problem
    return plan.tall.study.problem.take(np.sort(plan.tall.rows[:_MOST_TESTED_ROWS]))
