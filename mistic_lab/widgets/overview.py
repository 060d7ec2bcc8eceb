"""Gathering what a Lab leads with from its model and its views."""

from collections.abc import Hashable, Mapping
from typing import Any

from mistic_lab.assessment.provenance import key_of
from mistic_lab.events import Assessed
from mistic_lab.views.overview import panel_scene, row_scene, score_scene
from mistic_lab.views.small_chart import Json
from mistic_lab.views.trace.scene import caution_about
from mistic_lab.widgets.heatmap import AttributionHeatmap
from mistic_lab.widgets.session import Session

# The trace's buttons that score a model, the most telling first, and what the Lab calls them.
_SCORING = {"Validate": "Score it on these rows", "Assess": "Score it in folds"}


class Overview:
    """The panel, its score and one prediction. It keeps what is slow to work out again."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._logged: Json | None = None
        self._explained: tuple[object, int, Json] = None, 0, {}

    def read_history(self) -> None:
        """Keep the last score that `assess` gave the model, for want of a whole assessment."""
        model, self._logged = self._session.model, None
        verdicts = [event for event in model.history_ if isinstance(event, Assessed)]
        # A saved model has no key, and cannot tell whether the score is its own.
        if verdicts and self._session.fitted is not None and (key := key_of(model)):
            caution = caution_about(verdicts[-1], model.history_, key)
            self._logged = score_scene(verdicts[-1], caution)

    def scene(self, views: Mapping[str, Any], row: int | None, feature: Hashable) -> Json | None:
        """Describe a fitted model, with the Lab's selected ``row`` and ``feature``."""
        if (fitted := self._session.fitted) is None:
            return None
        shown, button = views.get("performance"), scoring_button(views)
        score = self._logged if shown is None else score_scene(shown.result, shown.stale)
        # Rows that are new to the model are worth scoring, even after a score in folds.
        unused = shown is None and button == "Validate"
        wanted = unused or not (score and score["trusted"])
        return {
            "panel": panel_scene(fitted.summary.panel, feature),
            "score": score,
            "scoring": _SCORING.get(button, "") if wanted else "",
            "row": self._row(views.get("attributions"), row or 0),
        }

    def _row(self, heatmap: object, row: int) -> Json | None:
        """Explain a row as the heatmap does."""
        if not isinstance(heatmap, AttributionHeatmap) or heatmap.result.predictor is None:
            return None
        if self._explained[:2] != (heatmap.result, row):
            self._explained = heatmap.result, row, row_scene(heatmap.result, row)
        return self._explained[2] | {
            "title": self._session.describe_row(row, predicted=False),
            "first": row == 0,
            "last": row == len(self._session.frame) - 1,
        }


def scoring_button(views: Mapping[str, Any]) -> str:
    """Name the trace's button that scores the model best; "" if it has none."""
    trace = views.get("selection")
    offered = () if trace is None else trace.buttons.offer.calls
    return next((label for label in _SCORING if label in offered), "")
