"""Keeping the selected row, rows and feature alike in all of a Lab's views."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import traitlets

from mistic_lab.arrays import IntArray
from mistic_lab.widgets.card import Card

SHARED = ("selected_sample", "selected_rows", "selected_feature")
REFUSALS = (traitlets.TraitError, ValueError, LookupError, TypeError)


class Links:
    """Passes the `SHARED` traits between a Lab and the views on its cards.

    ``places`` says, for a view of another table than the Lab's, where each of its rows is in
    the Lab's, or -1.
    """

    def __init__(self, lab: traitlets.HasTraits, cards: Mapping[str, Card]) -> None:
        self._lab, self._cards = lab, cards
        self._sharing, self._source = False, ""
        self.places: dict[str, IntArray] = {}

    def take(self, name: str, change: Any) -> None:
        """Hand the Lab what was selected in one view."""
        if not self._sharing:
            value = change.new
            if change.name == "selected_rows":
                value = self._own_rows(name, value)
            self._source = name
            try:
                setattr(self._lab, change.name, value)
            finally:
                self._source = ""

    def _own_rows(self, name: str, rows: Any) -> Any:
        """Return where a view's rows are in ``X``, without those that it lacks."""
        places = self.places.get(name)
        return rows if places is None else [row for row in places[rows].tolist() if row >= 0]

    def share(self, trait: str) -> None:
        """Hand one of the Lab's selections to every view but the one that made it."""
        self._sharing = True
        try:
            for name, card in self._cards.items():
                if name != self._source and card.view is not None and card.view.has_trait(trait):
                    value, places = getattr(self._lab, trait), self.places.get(name)
                    if places is not None and trait == "selected_rows":
                        if self._own_rows(name, card.view.selected_rows) == value:
                            continue  # It may hold more, which X lacks.
                        value = np.flatnonzero(np.isin(places, value)).tolist()
                    with card.showing_errors():
                        _offer(card.view, trait, value)
        finally:
            self._sharing = False


def _offer(view: Any, name: str, value: object) -> None:
    """Set a view's trait. One that refuses, say a feature outside its panel, selects nothing."""
    for candidate in (value, None):
        with suppress(*REFUSALS):
            setattr(view, name, candidate)
            break
