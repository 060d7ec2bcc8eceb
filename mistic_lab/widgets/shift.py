"""New rows beside the training rows, and a button that adapts the model to them."""

import warnings
from typing import Any

import traitlets
from matplotlib.figure import Figure

from mistic_lab.interface import MisticModel
from mistic_lab.plots.shift import shift_figure
from mistic_lab.tables.notices import TableWarning
from mistic_lab.views.code import Script
from mistic_lab.views.shift import shift_of, shift_scene
from mistic_lab.widgets.base import Widget, require_model


class ShiftView(Widget):
    """Each panel feature's training and new values, its gaps, and what the shift does.

    The Adapt button calls the model's ``adapt`` on these rows, and shows before and after. The
    model itself stays as it is. If it changes, the view starts again.

    Parameters
    ----------
    model : fitted estimator or svmSet
    X : DataFrame or array-like
        The new rows, in real units.
    y : array-like, optional
        Their outcomes, which Adapt can recalibrate on.
    **traits
        First values for any of the settable attributes.

    Attributes
    ----------
    use_labels : bool
        Whether Adapt uses ``y``. The rows then count as training rows of the adapted model.
    adapted : estimator or None
        The model that Adapt made. Read-only.
    selected_feature : column name or None

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> view = ShiftView(MisticClassifier(max_features=3).fit(X[::2], y[::2]), 10 * X[1::2])
    >>> bool(view.table["level_differs"].all())
    True
    >>> view.adapt().score(10 * X[1::2], y[1::2]) > 0.85
    True
    >>> view.close()
    """

    front_end = "shift"
    use_labels = traitlets.Bool(False).tag(front=True, kept=True)
    adapted = traitlets.Any(None, read_only=True).tag(drawn=True, coded=True)
    selected_feature = traitlets.Any(None, allow_none=True)
    _marked = traitlets.Int(-1).tag(front=True)

    def __init__(self, model: MisticModel, X: Any, y: Any = None, **traits: Any) -> None:
        self._model, self._X, self._y = require_model(model), X, y
        self._cautions: list[str] = []
        self._shift = shift_of(model.predictor_, X)
        super().__init__(**traits)
        self._mark()
        self.follow(model, self.reset)
        self.observe(self._labels_changed, "use_labels")
        self.observe(self._mark, ["selected_feature", "scene"])

    @property
    def table(self) -> Any:
        """By feature: gaps, typical values, the shift, and its ``effect`` on the mean output."""
        return self._shift.table

    def adapt(self) -> Any:
        """Do what the button does, and return the adapted model."""
        if not hasattr(self._model, "adapt"):
            raise TypeError("An svmSet cannot be adapted. Fit an estimator instead.")
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", TableWarning)
            adapted = self._model.adapt(self._X, self._y if self.use_labels else None)
        self._cautions = [str(each.message) for each in raised if each.category is TableWarning]
        self.set_trait("adapted", adapted)
        return adapted

    def reset(self) -> None:
        """Drop the adapted model, and show the rows as the model reads them now."""
        self._cautions, self._shift = [], shift_of(self._model.predictor_, self._X)
        if self.adapted is None:
            self._redraw()
        self.set_trait("adapted", None)

    def write_code(self, script: Script) -> None:
        if self.adapted is not None:
            rows = [script.variable("X", "the rows shown")]
            if self.use_labels and self._y is not None:
                rows.append(script.variable("y", "their target"))
            script.call("local = model.adapt", *rows)

    def figure(self) -> Figure:
        return shift_figure(self.scene)

    def offline(self) -> tuple[str, dict[str, Any]]:
        return "shift", {"scene": self.scene | {"adaptable": False}, "_marked": -1}

    def _draw(self) -> dict[str, Any]:
        adapted = self.adapted
        scene = shift_scene(self._shift, None if adapted is None else adapted.predictor_)
        return scene | {
            "adaptable": hasattr(self._model, "adapt"),
            "labelled": self._y is not None,
            "adaptation": "" if adapted is None else adapted.adaptations_[-1].description,
            "cautions": self._cautions,
        }

    def _labels_changed(self, _: object) -> None:
        if self.adapted is not None:
            self.reset()
            self.adapt()

    def _mark(self, _: object = None) -> None:
        names = [self._name_of(line) for line in range(len(self.scene["features"]))]
        self._marked = names.index(self.selected_feature) if self.selected_feature in names else -1

    def _name_of(self, line: int) -> Any:
        return self._shift.predictor.space.names[self.scene["features"][line]["position"]]

    def _on_select(self, line: int) -> None:
        self.selected_feature = self._name_of(line)

    def _on_adapt(self) -> None:
        self.adapt()

    def _on_reset(self) -> None:
        self.reset()
