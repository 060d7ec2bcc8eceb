"""The counterfactual explorer as a still picture."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from mistic_lab.plots.style import GUIDE, plain, tidy
from mistic_lab.views.counterfactual.what_if import Dial
from mistic_lab.views.labels import format_number, shorten
from mistic_lab.views.palette import BLUE, PURPLE

_MOST_CURVES = 9


def response_curves(
    about: Mapping[str, Any],
    scene: Mapping[str, Any],
    answer: Mapping[str, Any],
    axes: Sequence[Dial],
) -> Figure:
    """Draw the output against each of the strongest features, with the others held still."""
    dials, path, here = answer["features"][:_MOST_CURVES], scene["path"], answer["here"]
    columns = min(3, len(dials))
    rows = -(-len(dials) // columns)
    figure = Figure(figsize=(6.4, 0.9 + 1.35 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for ax, dial, marks, axis in zip(grid, dials, scene["features"], axes, strict=False):
        outputs = dial["curve"]["output"]
        if options := dial["options"]:
            ax.plot(outputs, "o", color=BLUE, markersize=4)
            names = [plain(shorten(option, max(3, 27 // len(options)))) for option in options]
            ax.set_xticks(range(len(options)), names if len(options) < 10 else [""] * len(options))
            ax.margins(x=0.2)
        else:
            ax.plot(axis.grid(), outputs, color=BLUE)
            ax.locator_params(axis="x", nbins=4)
        ax.axhline(path["gauge"]["threshold"], **GUIDE)
        lines = {"observed": (marks["from"], "grey", "-"), "now": (dial["value"], "black", ":")}
        if marks["to"] != marks["from"]:
            lines["counterfactual"] = marks["to"], PURPLE, "--"
        for label, (value, colour, style) in lines.items():
            if value is not None:
                ax.axvline(value, color=colour, linestyle=style, linewidth=1.2, label=label)
        tidy(ax).set_title(plain(shorten(dial["name"], 20)), fontsize=9)
        ax.tick_params(labelsize=8)
    for ax in grid[len(dials) :]:
        ax.remove()

    verdict = about["states"][here["state"][0]]["name"]
    verdict = format_number(here["output"][0], 4) if path["gauge"]["regression"] else verdict
    note = "; no counterfactual found" if path["status"] == "not found" else ""
    title = f"Row {shorten(path['label'])}: predicted {shorten(verdict)}{note}"
    figure.suptitle(plain(title), fontsize=11)
    figure.supylabel(plain(shorten(path["gauge"]["output"])), fontsize=9)
    keys = {str(line.get_label()): line for ax in figure.axes for line in ax.lines}
    keys = {label: line for label, line in keys.items() if not label.startswith("_")}
    figure.legend(handles=list(keys.values()), loc="outside lower center", ncols=3, frameon=False)
    return figure
