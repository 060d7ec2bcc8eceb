"""A Lab panel."""

import ipywidgets
import pandas as pd
import traitlets


class RowValues(ipywidgets.HTML):
    """The selected row's values."""

    # Lab links any trait of this name to its other views.
    selected_sample = traitlets.Int(None, allow_none=True)

    def __init__(self, model, X, y):
        super().__init__("Click a row in another view.")
        self._rows = pd.DataFrame(X)

    @traitlets.observe("selected_sample")
    def _show(self, change):
        # to_html escapes its cells, so markup in a table stays text.
        self.value = "" if change.new is None else self._rows.iloc[[change.new]].T.to_html()
