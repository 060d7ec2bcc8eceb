"""The record of one call of ``adapt``, which a model keeps, saves and reports."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass, fields

import pandas as pd

from mistic_lab.wording import listing, quote


@dataclass(frozen=True)
class Move:
    """What became of one numeric feature.

    Attributes
    ----------
    how : str
        "linear" or "curved" if it was moved, and otherwise why it was left.
    rows : int
        How many values, or pairs of values, there were.
    slope, offset : float or None
        A linear move reads ``slope * old + offset`` as the model used to read ``old``.
    correlation, error : float or None
        How well paired samples agree afterwards, as the model sees them. The error is their root
        mean square difference, in standard deviations of the training rows.
    """

    feature: Hashable
    how: str
    rows: int
    slope: float | None = None
    offset: float | None = None
    correlation: float | None = None
    error: float | None = None

    @property
    def moved(self) -> bool:
        return self.how in ("linear", "curved")


@dataclass(frozen=True, repr=False)
class Adaptation:
    """One call of ``adapt``. It prints as a description, and `table` has each feature's move.

    Attributes
    ----------
    rows : int
        How many new rows were given.
    paired : bool
        Whether their first measurements were given too.
    recalibration : str
        What their labels did to the output, in words; empty without labels.
    prevalence : dict or None
        The share of each class, if one was asked for.
    shares : tuple of float
        The share of each class that the probabilities assume from here on; empty if unchanged.
    """

    rows: int = 0
    paired: bool = False
    moves: tuple[Move, ...] = ()
    recalibration: str = ""
    prevalence: dict[Hashable, float] | None = None
    shares: tuple[float, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        """A row for each numeric feature, with the fields of its `Move`."""
        columns = [field.name for field in fields(Move)]
        table = pd.DataFrame(list(map(asdict, self.moves)), columns=columns).set_index("feature")
        table = table.astype(dict.fromkeys(["slope", "offset", "correlation", "error"], float))
        return table if self.paired else table.drop(columns=["correlation", "error"])

    @property
    def description(self) -> str:
        """What was done, and what that assumes."""
        sentences = [self._moves_in_words()] if self.moves else []
        if self.recalibration:
            sentences.append(f"On {self.rows:,} labelled rows, {self.recalibration}.")
        if self.prevalence:
            shares = (f"{100 * part:.3g}% for {quote(k)}" for k, part in self.prevalence.items())
            sentences.append(f"The probabilities were shifted to shares of {', '.join(shares)}.")
        return " ".join(sentences) or "The panel has no numeric feature to move."

    def _moves_in_words(self) -> str:
        if not (moved := [move for move in self.moves if move.moved]):
            return f"The {self.rows:,} new rows moved no feature."
        names = listing([move.feature for move in moved])
        if self.paired:
            worst = min(moved, key=lambda move: move.correlation or 0.0)
            return (
                f"{self.rows:,} paired samples bridged {names}. The two measurements agree least "
                f"for {quote(worst.feature)}, with a correlation of {worst.correlation:.3f}."
            )
        basis = (
            "allowing for their outcomes"
            if self.recalibration
            else "which assumes a similar mix of patients here and in training"
        )
        return f"{self.rows:,} new rows gave the units and level of {names}, {basis}."

    def __repr__(self) -> str:
        return self.description
