"""A page of the evidence view as a still picture."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mistic_lab.plots.style import plain, tidy
from mistic_lab.views.evidence import evidence_bars
from mistic_lab.views.labels import shorten_all
from mistic_lab.views.palette import BLUE, GREY


def evidence_figure(table: pd.DataFrame, shown: pd.DataFrame) -> Figure:
    """Draw the rows ``shown`` of a feature table, with a column of bars for each measure."""
    figure = Figure(figsize=(6.4, 0.7 + 0.22 * len(shown)), layout="constrained")
    columns = [bars for bars in evidence_bars(table, shown).values() if not bars.blank]
    axes = figure.subplots(1, len(columns), sharey=True)
    rows, colours = np.arange(len(shown)), np.where(shown["selected"], BLUE, GREY).tolist()
    for ax, bars in zip(axes, columns, strict=True):
        tidy(ax).barh(rows, bars.lengths, left=bars.zero, color=colours or GREY)
        for row, text in enumerate(bars.texts):
            ax.text(1.7, row, text, ha="right", va="center", fontsize=7)
        ax.set(xlim=(0, 1.75), xticks=[])
        ax.set_title(f"{bars.heading}\n{bars.note}".strip(), fontsize=7)
        ax.tick_params(labelsize=7)
    axes[0].set_yticks(rows, map(plain, shorten_all(shown.index)))
    axes[0].invert_yaxis()
    return figure
