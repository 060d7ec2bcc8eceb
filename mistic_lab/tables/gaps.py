"""What a blank means, and how a model is kept from learning where the blanks are."""

import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import spearmanr

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.tables.copies import FEW_GROUPS
from mistic_lab.tables.frames import find_columns
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.table import Table
from mistic_lab.wording import listing, quote

MEANINGS = ("typical", "low")
# Gaps are hidden from training on a hint that they follow the target: this many standard errors
# and this correlation. Hiding all gaps would only add noise to the columns that have them.
_HINT, _FAINT = 3.0, 0.05
# A warning needs a clear correlation, which chance gives in this share of tables.
_CLEAR, _BY_CHANCE = 0.2, 0.002
# Blanks gather in the faint columns if, over so many columns, their share falls with the median
# at this rank correlation, and so many of the table's cells are blank.
_ENOUGH_COLUMNS, _GATHERED, _NOTABLE_GAPS = 20, -0.3, 0.01
_ADVICE = 'If a blank means "below the detection limit", give the model gaps="low"'


def read_gaps(gaps: Any, names: Sequence[Hashable]) -> dict[int, str]:
    """Return what ``gaps=`` says a blank means, for the columns that it speaks of.

    Examples
    --------
    >>> read_gaps({"crp": "low"}, ["age", "crp"]), read_gaps("typical", ["age", "crp"])
    ({1: 'low'}, {})
    """
    for meaning in gaps.values() if isinstance(gaps, Mapping) else [gaps]:
        if not (isinstance(meaning, str) and meaning in MEANINGS):
            raise ValueError(
                "gaps must be 'typical', 'low' or a mapping from columns to one of these, such as "
                f"{{'crp': 'low'}}; got {quote(meaning)}."
            )
    if isinstance(gaps, Mapping):
        return {find_columns("gaps", [name], names)[0]: meaning for name, meaning in gaps.items()}
    return dict.fromkeys(range(len(names)), gaps) if gaps == "low" else {}


def low_columns(meanings: Mapping[int, str]) -> frozenset[int]:
    return frozenset(k for k, meaning in meanings.items() if meaning == "low")


def with_gaps_hidden(table: Table, columns: IntArray, targets: FloatArray) -> Table:
    """Fill the gaps that follow the target with values of their own column, dealt out at random.

    A median in every gap would leave a spike, which a kernel finds. ``targets`` has a row for
    each number that describes the target.
    """
    columns = _with_gaps(table, columns)
    correlation, errors = _link(table, columns, targets, None)
    if not len(telling := columns[(errors > _HINT) & (correlation > _FAINT)]):
        return table
    values = table.values.copy(order="F")
    for position in telling.tolist():
        column = values[:, position]
        gaps = np.isnan(column)
        known, count = column[~gaps], int(gaps.sum())
        if position in table.categories:
            # Numbered by first appearance, the draws do not depend on what categories are called.
            _, first, codes = np.unique(known, return_index=True, return_inverse=True)
            known = known[np.sort(first[codes])]
        else:
            known = np.sort(known)
        # Evenly spaced quantiles leave the gaps with the very distribution of the other rows.
        draws = known[((np.arange(count) + 0.5) * len(known) / count).astype(np.intp)]
        # Seeded by the column's own pattern, so that its place in the table changes nothing.
        pattern = zlib.crc32(gaps.tobytes() + (column == known[0]).tobytes())
        column[gaps] = np.random.default_rng(pattern).permutation(draws)
    return replace(table, values=values)


def gap_findings(
    table: Table, columns: IntArray, targets: FloatArray | None, subjects: IntArray | None
) -> Iterator[Finding]:
    """Point out gaps that follow the target, or that look like values too low to detect."""
    if not len(gappy := _with_gaps(table, columns)):
        return
    if targets is not None:
        # A few sites are too few to judge an error by.
        many = subjects is not None and subjects.max() >= FEW_GROUPS
        correlation, errors = _link(table, gappy, targets, subjects if many else None)
        needed = -ndtri(_BY_CHANCE / (2 * len(gappy) * len(targets)))
        order = np.argsort(-errors, kind="stable")
        telling = gappy[order][((errors > needed) & (correlation > _CLEAR))[order]]
        if names := tuple(table.names[k] for k in telling.tolist()):
            # A category has no detection limit.
            amounts = [table.names[k] for k in telling.tolist() if k not in table.categories]
            accepted = f"gaps={{{quote(names[0])}: 'typical'}}"
            advice = f"To accept that and silence this warning, give the model {accepted}."
            if amounts:
                advice = f"{_ADVICE}, or gaps={{{quote(amounts[0])}: 'low'}}."
            message = (
                f"The gaps in {listing(names)} follow the target. The model is kept from learning "
                f"that, since gaps often reveal a site or a work-up and not the disease. {advice} "
                "If being blank is a finding, add a column for it."
            )
            yield Finding("warning", "gaps follow the target", names, message)
    if names := _faint_columns(table, columns):
        message = (
            f"Blanks gather in the faintest columns, such as {listing(names, 3)}, as values below "
            f"a detection limit do. They were read as typical values. {_ADVICE}."
        )
        yield Finding("warning", "non-detects", names, message)


def _with_gaps(table: Table, columns: IntArray) -> IntArray:
    """Return those of some columns that have values, and gaps of unknown meaning."""
    present = table.survey.present[columns]
    gappy = columns[(present > 0) & (present < len(table.values))]
    return gappy[[not table.has_low_gaps(k) for k in gappy.tolist()]]


def _link(
    table: Table, columns: IntArray, targets: FloatArray, subjects: IntArray | None
) -> FloatArray:
    """Return how closely each column's gaps follow the target: as a correlation, and in errors."""
    links = np.zeros((2, len(columns)))
    for target in targets - targets.mean(axis=1, keepdims=True):
        for part in blocks(len(columns), len(target)) if target.any() else ():
            gaps = np.isnan(table.values.T[columns[part]]).astype(np.float64)
            gaps -= gaps.mean(axis=1, keepdims=True)
            scores = gaps * target
            if subjects is not None:
                scores = np.array([np.bincount(subjects, own) for own in scores])
            total = np.abs(scores.sum(axis=1))
            correlation = total / np.linalg.norm(gaps, axis=1) / np.linalg.norm(target)
            errors = total / (np.linalg.norm(scores, axis=1) + 1e-12)
            links[:, part] = np.maximum(links[:, part], [correlation, errors])
    return links


def _faint_columns(table: Table, columns: IntArray) -> tuple[Hashable, ...]:
    """Return the columns with most blanks, if blanks are commoner the fainter a column is."""
    survey = table.survey
    amounts = columns[(survey.low[columns] > 0) & table.numeric[columns]]
    shares = 1 - survey.present[amounts] / len(table.values)
    if len(amounts) < _ENOUGH_COLUMNS or shares.mean() < _NOTABLE_GAPS or not np.ptp(shares):
        return ()
    ordered = np.sort(table.values.T[amounts])
    medians = ordered[np.arange(len(amounts)), survey.present[amounts] // 2]
    if not np.ptp(medians):
        return ()
    correlation, chance = spearmanr(medians, shares)
    if not (correlation < _GATHERED and chance < _BY_CHANCE):
        return ()
    order = np.argsort(-shares, kind="stable")[: np.sum(shares > shares.mean())]
    return tuple(table.names[k] for k in amounts[order].tolist())
