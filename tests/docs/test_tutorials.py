"""Each tutorial runs in a real kernel, and its results bear out its prose."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"
WIDGET = "application/vnd.jupyter.widget-view+json"

# Run after a tutorial's last cell. When one fails, the prose needs another look.
CLAIMS = {
    "01-quick-start": """
        assert len(model.selected_features_) <= 6 and auc > 0.96
        curve = [e for e in model.history_ if isinstance(e, ml.StepCompleted)]
        assert np.ptp([step.score for step in curve if step.num_features > 3]) < 0.015
        assert lab.views["attributions"].result.description.endswith("malignant")
    """,
    "02-selection-strategies": """
        chosen = next(e for e in backward.history_ if isinstance(e, ml.KneeChosen))
        assert set(chosen.panel) == {"marker", "drug", "enzyme"}
        assert forward.selected_features_[0] == "marker"
        assert not {"drug", "enzyme"} & set(forward.selected_features_)
        assert set(groups["radius"]) <= set(grouped.selected_features_)
        assert len(grouped.selected_features_) in (3, 6, 9)
    """,
    "03-importance-and-attribution": """
        table, twins = model.feature_table_[measures], ["twin a", "twin b"]
        assert table.rank(ascending=False).loc["rare"].tolist() == [2, 2, 4]
        assert table.importance["noise"] < 0
        assert by_carrier.idxmax(axis=1).tolist() == ["rare", "common"]
        shares, alone = table.mean_abs_attribution, single.feature_table_.mean_abs_attribution
        assert shares[twins].between(0.4 * shares["common"], 0.6 * shares["common"]).all()
        assert alone["twin a"] > 0.75 * alone["common"]
    """,
    "04-counterfactuals": """
        assert (model.counterfactuals(patients).to_frame().age < patients.age).mean() > 0.5
        oldest = patients.nlargest(1, "age")
        assert "unlike" in model.counterfactuals(oldest, **limits).reasons[0]
        assert model.counterfactuals(oldest, plausible=False, **limits).found.all()
        assert np.allclose(model.predict_proba(feasible.to_frame()[feasible.found]), 0.5, atol=0.05)
        assert (model.predict_proba(rows[safer.found])[:, 0] <= 0.25).all() and safer.found.any()
        assert len(explorer.result.to_frame()) > 1
    """,
    "05-honest-assessment": """
        assert min(picked_first.metrics.low["roc_auc"], by_sample.metrics.low["roc_auc"]) > 0.5
        assert by_patient.metrics.low["roc_auc"] < 0.5 < by_patient.metrics.high["roc_auc"]
        assert real.metrics.low["roc_auc"] > 0.7
        assert real.metrics.estimate["roc_auc"] > real.baseline.estimate["roc_auc"]
        assert set(real.stability.query("selection_frequency > 0.5").index) == {"gene 0", "gene 1"}
    """,
    "06-regression-and-novelty": """
        assert set(regressor.selected_features_[:2]) == {"bmi", "s5"}
        assert 0.2 < regressor.score(X_test, y_test) < 0.5
        assert regressor.predict(worst) > 200 and lower.found.all()
        rates = flagged.groupby(diagnosis).mean()
        assert 0.05 <= rates["benign"] <= 0.2 and rates["malignant"] > 0.8
        assert len(detector.selected_features_) == 30 > len(guided.selected_features_)
    """,
    "07-mistic-api": """
        assert len(model.features) == model.knee_num_features_ < 15
        assert model.mean_performance().score > before - 1e-3
        assert min(aucs.values()) > 0.95
    """,
    "08-plugins-and-events": """
        assert set(model.selected_features_) == {"cortisol", "melatonin"}
        assert accuracy["clock"] > accuracy["default"] + 0.02
        lab.views["attributions"].selected_sample = 3
        assert "hours apart" in lab.views["Gap"].value
    """,
    "09-rule-out-test": """
        panel = model.selected_features_
        assert set(panel[:5]) == {"age", "sex", "marker 0", "marker 1", "marker 2"}
        assert len(panel) <= 6
        lead = result.comparison.xs("roc_auc", level="metric")
        assert lead.low["age and sex"] > 0.1
        assert lead.low["elastic net"] < 0 < lead.high["elastic net"]
        assert west.metrics.low["sensitivity"] < 0.95 < west.metrics.high["sensitivity"]
        assert west.metrics.low["calibration_slope"] < 1 < west.metrics.high["calibration_slope"]
    """,
    "10-another-site": """
        assert set(model.selected_features_) == {"age", "marker 0", "marker 1", "marker 2"}
        sharp = shift.table.query("level_differs")
        assert set(sharp.index) == {"marker 0", "marker 1"} and (sharp.effect < -5).all()
        assert (model.predict(X_site[y_site == "disease"]) == "disease").mean() < 0.5
        slopes = bridged.adaptations_[-1].table.slope
        assert np.allclose(slopes[["marker 0", "marker 1"]], [0.4, 2], rtol=0.1)
        assert bridged.predict_proba(X_later)[:, 0].mean() > (y_later == "disease").mean() + 0.1
        assert result.kind == "Validation"
        for metric, aim in {"sensitivity": 0.9, "calibration_intercept": 0}.items():
            assert result.metrics.low[metric] < aim < result.metrics.high[metric]
        assert set(pd.read_excel("panel.xlsx", "Samples")) > {*local.selected_features_, "call"}
    """,
    "11-survival": """
        assert {"stage", "marker 0", "marker 1", "marker 2"} <= set(model.selected_features_)
        assert result.comparison.low["stage alone", "concordance"] > 0.05
        assert risks.diff(axis=1).abs().mean().iloc[1] < 0.09
        thirds = shape.groupby(pd.qcut(shape["marker 2"], 3), observed=True).attribution.mean()
        assert thirds.iloc[1] < 0 < min(thirds.iloc[0], thirds.iloc[2])
        assert abs(model.predict_risk(explorer.result.to_frame())[0] - 0.3) < 0.02
    """,
}
AFRESH = """
import ipywidgets
ipywidgets.Widget.close_all()
%reset -f
"""
NO_WIDGET_FAILED = """
import ipywidgets
widgets = ipywidgets.widgets.widget._instances.values()
assert not (errors := [each.error for each in widgets if getattr(each, "error", "")]), errors
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One kernel for all, because importing takes longer than a tutorial."""
    folder = tmp_path_factory.mktemp("tutorials")
    client = NotebookClient(nbformat.v4.new_notebook(), timeout=300, kernel_name="python3")
    with client.setup_kernel(cwd=folder, env=os.environ | {"IPYTHONDIR": str(folder / "ipython")}):
        yield client


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(FOLDER.glob("[0-9]*.ipynb")), ids=lambda path: path.stem)
def test_a_tutorial_runs_and_shows_what_it_says(path, kernel):
    notebook = kernel.nb = nbformat.read(path, as_version=4)
    # A stored widget reads "model not found" until its cell is run again.
    assert not any(cell.get("outputs") for cell in notebook.cells), "Clear the outputs."

    code = nbformat.v4.new_code_cell
    checks = map(code, ["import numpy as np", CLAIMS[path.stem], NO_WIDGET_FAILED])
    notebook.cells = [code(AFRESH), *notebook.cells, *checks]
    for index, cell in enumerate(notebook.cells):
        kernel.execute_cell(cell, index)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any(WIDGET in output.get("data", ()) for output in outputs), "Nothing to click."
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]
