"""Adding the features that a sample was too small to show.

A machine's errors on many rows are tested against every column, and against products of two.
"""

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.tall.training import PanelTrainer, Tall
from mistic_lab.svm.reduced import Hinges
from mistic_lab.svm.workers import Workers

_CENTRES = 150
_ROUNDS = 3
# A product has one of so many best-ranked columns in it, and so many terms get a closer look.
_PARTNERS, _SHORTLIST = 128, 200
# A term must be 5.5 standard errors from nothing, and explain this share of what is left.
_LEAST_STATISTIC, _LEAST_SHARE = 30.0, 0.002


def widened(tall: Tall, selection: Selection, limit: int, workers: Workers) -> IntArray:
    """Return the sample's panel, best first, followed by the groups that should join it."""
    groups, problem, ranking = tall.study.groups, tall.study.problem, selection.rankings[0]
    panel = ranking[np.isin(ranking, selection.panel)]
    if not (groups.sizes[groups.outside(panel)] <= limit - groups.size(panel)).any():
        return panel
    trainer = PanelTrainer(tall, panel, workers, _CENTRES)
    tuned = trainer.tune(selection.unified.candidate)
    ranked = np.concatenate([groups.members[group] for group in ranking])
    for _ in range(_ROUNDS):
        rows, wider = trainer.train, panel
        hinges = Hinges(problem, rows, tuned.candidate.model)
        slopes = hinges.at(tuned.basis.decision([tuned.solution], rows)[0], slice(None))[1]
        partners = ranked[: 0 if problem.kernel.linear else _PARTNERS]
        found = [
            term
            for errors in slopes
            for term in _terms(problem.X, rows, errors, trainer.columns, partners, workers)
        ]
        for _, columns in sorted(found, key=lambda term: -term[0]):
            joined = np.append(wider, np.setdiff1d(groups.owner[columns], wider))
            wider = joined if groups.size(joined) <= limit else wider
        if len(wider) == len(panel):
            break
        # The test above takes rows as independent. Held-out groups have the last word.
        trainer = PanelTrainer(tall, wider, workers, _CENTRES)
        rival = trainer.tune(tuned.candidate)
        if trainer.better(tuned, rival) is not rival:
            break
        panel, tuned = wider, rival
    return panel


def _terms(
    X: FloatArray,
    rows: IntArray,
    errors: FloatArray,
    known: IntArray,
    partners: IntArray,
    workers: Workers,
) -> list[tuple[float, IntArray]]:
    """Return the terms that explain ``errors`` beyond the ``known`` columns, each with its gain."""
    one = X.shape[1]
    partners, parts = np.append(partners, one), list(blocks(len(rows), one + _SHORTLIST, 1 << 20))

    def block(part: slice) -> FloatArray:
        workers.run.check()
        return np.pad(X[rows[part]], ((0, 0), (0, 1)), constant_values=1)

    sums, spreads = np.zeros((2, len(partners), one + 1))
    for part in parts:
        values = block(part)
        weighted = values[:, partners] * errors[part, None]
        sums += weighted.T @ values
        spreads += (weighted**2).T @ values**2
    best = np.argsort(-(sums**2 / (spreads + 1e-300)), axis=None, kind="stable")[:_SHORTLIST]
    given = np.append(known, one)
    left = np.append(np.full(len(given), one), partners[best // (one + 1)])
    right = np.append(given, best % (one + 1))

    score, gram = np.zeros(len(left)), np.zeros((len(left), len(left)))
    for part in parts:
        values = block(part)
        terms = values[:, left] * values[:, right] * errors[part, None]
        score += terms.sum(axis=0)
        gram += terms.T @ terms
    effective_rows = (errors**2).sum() ** 2 / ((errors**4).sum() + 1e-300)
    bar, found = max(_LEAST_STATISTIC, _LEAST_SHARE * effective_rows), []
    floor = 1e-6 * gram.diagonal() + 1e-300
    for step in range(len(left)):
        gains = score**2 / (gram.diagonal() + floor)
        term = step if step < len(given) else int(gains.argmax())
        if step >= len(given):
            if gains[term] < bar:
                break
            found.append((float(gains[term]), np.setdiff1d([left[term], right[term]], one)))
        # What this term explains is taken out of the others.
        share = gram[term] / (gram[term, term] + floor[term])
        score, gram = score - share * score[term], gram - np.outer(share, gram[term])
    return found
