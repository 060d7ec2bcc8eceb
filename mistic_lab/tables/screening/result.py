"""The result of `screen`, and how it is shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from mistic_lab.wording import as_html

_ROWS_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class Screening:
    """What `screen` found. In a notebook it shows as its three tables.

    Attributes
    ----------
    findings : DataFrame
        The ``level``, ``kind``, ``columns`` and ``message`` of each finding, gravest first.
        ``fit`` stops at an "error" and warns of a "warning"; a "note" is for you to judge.
    columns : DataFrame
        For each column, what it is ``read_as``, its ``gaps``, its number of ``distinct`` values,
        its ``values`` in brief, and a likely ``sentinel``.
    classes : DataFrame or None
        The rows of each class, by group if there are groups. None without classes.
    summary : str
        The table's size, in one sentence.
    """

    findings: pd.DataFrame
    columns: pd.DataFrame
    classes: pd.DataFrame | None
    summary: str

    def _parts(self) -> Iterator[tuple[str, pd.DataFrame]]:
        if len(self.findings):
            yield "Findings", self.findings.set_index("level")[["message"]]
        # Of a wide table, the columns that something was found about come first.
        named = {name for own in self.findings["columns"] for name in own}
        plain = [
            name not in named and len(self.columns) > _ROWS_SHOWN for name in self.columns.index
        ]
        columns = self.columns.iloc[np.argsort(plain, kind="stable")]
        sentinels = [f"{value:g}" if value == value else "" for value in columns["sentinel"]]
        shown = columns.assign(sentinel=sentinels).rename(columns={"read_as": "read as"})
        for title, table in {"Columns": shown, "Classes": self.classes}.items():
            if table is not None:
                part = (
                    f" ({_ROWS_SHOWN} of {len(table):,} rows)" if len(table) > _ROWS_SHOWN else ""
                )
                yield title + part, table.head(_ROWS_SHOWN)

    def __repr__(self) -> str:
        lines = [self.summary]
        for title, table in self._parts():
            found = (f"{level}: {text}" for level, text in table.iloc[:, 0].items())
            lines += ["", title, *(found if title == "Findings" else [table.to_string()])]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        style = (
            "<style>.mistic-screen table.dataframe :is(td, th) {text-align: left}"
            ".mistic-screen table.dataframe {margin: 0 0 1em; table-layout: auto}"
            ".mistic-screen table.dataframe tbody th {overflow-wrap: break-word; max-width: 24em}"
            ".mistic-screen p {margin: 0.5em 0}</style>"
        )
        with pd.option_context("display.max_colwidth", None):
            tables = "".join(
                f"<p><b>{title}</b></p>"
                + table.to_html(border=0, header=title != "Findings", index_names=False)
                for title, table in self._parts()
            )
        body = f"{style}<p>{escape(self.summary)}</p>{tables}"
        return as_html(f'<div class="mistic-screen">{body}</div>')
