"""An assessment's plot methods, which load Matplotlib only when they are called."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PlotMethods:
    def plot_kaplan_meier(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the survival of the two risk groups, with numbers at risk and the hazard ratio."""
        return self._plot("kaplan_meier_plot", ax)

    def plot_roc(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean of the folds' ROC curves."""
        return self._plot("roc_plot", ax)

    def plot_precision_recall(self, ax: "Axes | None" = None) -> "Axes":
        """Draw precision against recall."""
        return self._plot("precision_recall_plot", ax)

    def plot_calibration(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how often a class occurred, against its predicted probability."""
        return self._plot("calibration_plot", ax)

    def plot_decision_curve(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the net benefit at each threshold, beside treating all and treating none."""
        return self._plot("decision_curve_plot", ax)

    def plot_residuals(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a regression's errors against its predictions."""
        return self._plot("residual_plot", ax)

    def plot_stability(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how often the folds chose each feature."""
        return self._plot("stability_plot", ax)

    def plot_permutations(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the score among those of shuffled targets."""
        return self._plot("permutation_plot", ax)

    def _plot(self, name: str, ax: Any) -> "Axes":
        from mistic_lab import plots

        axes: Axes = getattr(plots, name)(self, ax=ax)
        return axes
