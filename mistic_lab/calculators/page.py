"""The model as one offline page, on which a patient's values are entered."""

from typing import Any

import numpy as np
from scipy.special import roots_sh_legendre

from mistic_lab.calculators.description import Description
from mistic_lab.calculators.entries import NOTES
from mistic_lab.calculators.templating import filled
from mistic_lab.explain.attribution.shapley import has_shapley_values, population_means
from mistic_lab.expressions import Expression, Language

# JavaScript has no arithmetic on lists, so `total` loops over their items, which are at [k].
_JAVASCRIPT = Language(
    {name: f"Math.{name}({{0}})" for name in ("abs", "asinh", "exp", "sqrt", "tanh")}
    | {
        "max": "Math.max({0}, {1})",
        "min": "Math.min({0}, {1})",
        "square": "({0}) ** 2",
        "power": "({0}) ** {1}",
        "where": "({0} ? {1} : {2})",
        "is_category": "({0} === {1})",
        "total": "total(count, (k) => {0})",
        "largest": "Math.max(...scores)",
        "position_of_largest": "scores.indexOf(Math.max(...scores)) + 1",
    }
)
# Enough for exact Shapley values of twice as many features, and close ones beyond.
_NODES = 32


def content(model: Description) -> bytes:
    return filled("page.html", model, js=_javascript, data=_data(model)).encode()


def _javascript(expression: Expression) -> str:
    lists = ("row", "centre", "slopes", "coefficients", "similarities", "scores")
    return _JAVASCRIPT.write(expression, **{name: f"{name}[k]" for name in lists})


def _data(model: Description) -> dict[str, Any]:
    answer, space = model.answer, model.predictor.space
    nodes, weights = roots_sh_legendre(_NODES)
    return {
        "entries": [
            {
                "name": e.name,
                "span": e.span,
                "allowed": e.allowed,
                "blank": e.blank,
                "codes": e.codes,
            }
            for e in model.entries
        ],
        "columns": [[span.start, span.stop] for span in space.spans],
        "centres": model.centres.tolist(),
        "intercepts": model.intercepts.tolist(),
        "slopes": model.slopes.tolist(),
        "coefficients": model.coefficients.tolist(),
        "chance": answer.chance,
        "calls": answer.calls,
        "scales": answer.scales,
        "slope": answer.slope,
        "offset": answer.offset,
        "notes": NOTES,
        "nodes": nodes.tolist(),
        "weights": weights.tolist(),
        **_reference(model),
    }


def _reference(model: Description) -> dict[str, Any]:
    """Return what `explain` compares a row with: the population if it can, or else the median."""
    predictor, space = model.predictor, model.predictor.space
    machine = predictor.machines[0].over(model.centres, model.coefficients[0], 0)
    if predictor.marginals is None or not has_shapley_values(predictor.machines[0]):
        typical = [f.encode(np.array([f.typical], dtype=object))[0] for f in space.features]
        return {"reference": np.concatenate(typical).tolist(), "factors": None}
    mean, factors = population_means(machine, predictor.marginals, space.starts)
    return {"reference": mean.tolist(), "factors": factors[0].T.tolist() if factors else []}
