"""The call that writes a report."""

from collections.abc import Hashable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from mistic_lab.assessment.result import Assessment
from mistic_lab.doors import Door
from mistic_lab.files import check_destination, replacing


def report(
    model: Door,
    X: Any,
    y: Any = None,
    path: str | PathLike[str] = "report.html",
    assessment: Assessment | None = None,
    *,
    title: str = "Model report",
    immutable: Any = (),
    bounds: Mapping[Hashable, Any] | None = None,
    max_changes: int | None = None,
    target: Any = None,
    exports: str | PathLike[str] | None = None,
) -> Path:
    """Write one HTML file that explains a model, and opens with no kernel and no network.

    It holds the panel, its evidence and selection curve, performance, a clickable heatmap,
    counterfactuals and a methods paragraph. Of the data it holds only the labels of ``X``'s
    rows, their panel columns and ``y``.

    Parameters
    ----------
    model : fitted estimator or svmSet
    X : DataFrame or array-like
        The rows to show. The first 200 get counterfactuals.
    y : array-like, optional
        Their true labels or values. Rows that the model was fitted on are scored apart.
    path : path
        The file. An older one is replaced only once the new one is complete.
    assessment : Assessment, optional
        From `assess`. Its summaries are shown, and none of its rows.
    title : str
    immutable, bounds, max_changes, target : optional
        As for ``counterfactuals``. A regression's default target is the prediction at the
        training medians.
    exports : path, optional
        A folder that also gets each figure as SVG and each table as CSV.

    Returns
    -------
    pathlib.Path
        Where the report is.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = MisticClassifier(max_features=3, random_state=0).fit(X[::2], y[::2])
    >>> with TemporaryDirectory() as folder:
    ...     page = report(model, X[1::20], y[1::20], f"{folder}/wine.html")
    ...     "Held-out" in page.read_text("utf-8")
    True
    """
    from mistic_lab.reporting.page import build_page  # Matplotlib loads only now.

    path = check_destination(path)
    limits = {"immutable": immutable, "bounds": bounds, "max_changes": max_changes}
    page, files = build_page(model, X, y, assessment, title, limits | {"target": target})
    if exports is not None:
        folder = Path(exports).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            with replacing(folder / name) as file:
                file.write(content)
    with replacing(path) as file:
        file.write(page.encode())
    return path
