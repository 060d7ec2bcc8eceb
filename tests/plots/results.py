"""Results built by hand, so that each figure can be checked against known numbers."""

import numpy as np
import pandas as pd

from mistic_lab.explain import BoundaryCounterfactualResult, IntegratedGradientsResult

HOSTILE = ("<img src=x onerror=alert(1)>", "$a_$", "=1+1")


def attributions(rows=40, names=tuple("abcd"), **fields):
    """Later features matter more, and the last one's effect depends on the first."""
    inputs = np.random.default_rng(0).normal(size=(rows, len(names)))
    values = inputs * np.linspace(0.1, 2, len(names)) ** 2
    values[:, -1] += 2 * inputs[:, 0]
    made = {
        "values": values,
        "inputs": inputs,
        "feature_indices": np.arange(len(names)),
        "feature_names": names,
        "reference_points": None,
        "model_indices": (),
        "num_steps": 8,
        "target": np.where(inputs[:, -1] > 0, "sick", "well"),
        "base_values": np.full(rows, 0.5),
    }
    return IntegratedGradientsResult(**made | fields)


def messy_attributions(rows=60):
    """Markup, a long name, a category, gaps, three classes, repeated labels and a failed row."""
    names = (*HOSTILE, "serum concentration of a protein with a very long name", "pain")
    plain = attributions(rows, names)
    inputs, values = plain.inputs.astype(object), plain.values.copy()
    inputs[:, 4] = np.array(["none", "$b_$", "<b>sharp</b>"])[np.arange(rows) % 3]
    values[:, 4] = np.arange(rows) % 3 * 3 - 3 + plain.inputs[:, 4] / 3
    inputs[::7, 3:], values[5] = np.nan, np.nan
    classes = np.array(["<i>one</i>", "$two_$", "three"])[np.arange(rows) // 2 % 3]
    return attributions(
        rows,
        names,
        values=values,
        inputs=inputs,
        target=classes,
        toward=classes,
        categories={"pain": ("none", "$b_$", "<b>sharp</b>")},
        row_labels=pd.Index([f"<u>$p_${row // 2}</u>" for row in range(rows)]),
    )


def counterfactuals(names=tuple("abc"), **fields):
    """Two members and three rows. Member 7 moves each row by (1, -3, 2); member 9 by (5, 1, 0)."""
    inputs = np.arange(9.0).reshape(3, 3)
    made = {
        "values": inputs + np.array([[[1, -3, 2]], [[5, 1, 0]]]),
        "inputs": inputs,
        "feature_names": names,
        "model_indices": (7, 9),
        "decision_values": np.zeros((2, 3)),
        "optimization_success": np.ones((2, 3), dtype=bool),
    }
    return BoundaryCounterfactualResult(**made | fields)
