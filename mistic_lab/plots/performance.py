"""One line of a selection curve, for comparing searches on the current axes."""

from collections.abc import Sequence

from matplotlib.ticker import MaxNLocator

from mistic_lab.plots.style import plain, tidy


def performance_line(sizes: Sequence[int], values: Sequence[float], metric: str) -> None:
    """Add a line to pyplot's current axes."""
    from matplotlib import pyplot

    ax = tidy(pyplot.gca())
    ax.plot(sizes, values, marker="o", markersize=3.5)
    label = "Selection score" if metric == "score" else f"Selection {plain(metric)}"
    ax.set(xlabel="Features in the panel", ylabel=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
