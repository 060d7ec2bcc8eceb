"""All that the interactive heatmap needs to run without Python; js/src/heatmap/data.ts reads it."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from mistic_lab.arrays import IntArray
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.model.trust import doubts
from mistic_lab.views import palette
from mistic_lab.views.attribution.clustering import cluster_rows
from mistic_lab.views.attribution.order import (
    colour_limit,
    drawn_values,
    failure_note,
    input_scales,
    largest_first,
    stand_ins,
    target_scale,
)
from mistic_lab.views.attribution.waterfall import STARTS, waterfalls
from mistic_lab.views.labels import (
    format_label,
    format_number,
    row_names,
    sentence_case,
    shorten_all,
)
from mistic_lab.views.scales import Scale
from mistic_lab.wording import count_of

# Each cell costs the page eight bytes.
MAX_CELLS = 10_000_000
WATERFALL_FEATURES = 8
_RAMP_STOPS = 33


def row_orders(result: IntegratedGradientsResult) -> dict[str, IntArray]:
    """Return the row orders that need no clustering, the most telling first."""
    outputs = np.where(result.found, -result.outputs, np.nan)
    keys = [outputs]
    if result.toward is not None:  # Outputs toward different classes do not compare.
        keys.append(Scale.of(result.toward, discrete=True).numbers)
    orders = {"output": np.lexsort(keys), "input": np.arange(len(outputs))}
    target = target_scale(result)
    return orders if target is None else {"target": np.lexsort([*keys, target.numbers]), **orders}


def require_drawable(result: IntegratedGradientsResult) -> None:
    """Refuse a result that is empty, or too large for a page."""
    rows, features = result.values.shape
    if not 0 < rows * features <= MAX_CELLS:
        raise ValueError(
            f"The heatmap takes 1 to {MAX_CELLS:,} cells, not {count_of(rows, 'row')} of "
            f"{count_of(features, 'feature')}. Explain a sample of the rows."
        )


def heatmap_payload(result: IntegratedGradientsResult) -> dict[str, Any]:
    """Return JSON types and bytes, made from the explained rows alone."""
    require_drawable(result)
    rows, features = result.values.shape
    columns = largest_first(result.importance)
    names = [result.feature_names[column] for column in columns]
    values = drawn_values(result).take(columns, axis=1)
    scales = input_scales(result, columns)
    # Single precision would flatten a column that varies little around a large number.
    offsets = [min(max(0.0, low), high) for low, high in (scale.limits for scale in scales)]
    inputs = np.array([scale.numbers for scale in scales]).T - offsets
    tree = cluster_rows(values.astype(np.float32))
    steps = waterfalls(values, result.base_values, WATERFALL_FEATURES)
    orders = {**row_orders(result), "cluster": tree.order}
    toward = [] if result.toward is None else list(map(format_label, result.toward))
    notes = [f"{count_of(rows, 'row')}, {count_of(features, 'feature')}", failure_note(result)]
    return {
        "output": sentence_case(result.description),
        "reference": result.reference_words,
        "start": STARTS[result.reference],
        "rows": row_names(result.row_labels),
        "toward": toward if len(set(toward)) > 1 else [],
        "features": list(map(format_label, names)),
        "short_features": shorten_all(names, 22),
        "categories": [list(scale.categories) for scale in scales],
        "offsets": offsets,
        "log_axes": [_log_axis(scale) for scale in scales],
        "stand_ins": stand_ins(result, columns),
        "imputed": int(result.imputed.sum()),
        "doubts": _doubts(result),
        "values": _packed(values, "<f4"),
        "inputs": _packed(inputs, "<f4"),
        "leaders": _packed(steps.features, "<i4"),
        "levels": _packed(steps.levels, "<f8"),
        "rest": steps.rest,
        "limit": colour_limit(values),
        "ramps": {"light": _ramp(palette.DIVERGING), "dark": palette.DIVERGING_ON_DARK},
        "pushes": {"up": palette.POSITIVE, "down": palette.NEGATIVE},
        "strip": _strip(result),
        "orders": {name: _packed(order, "<i4") for name, order in orders.items()},
        "tree": {
            "places": _packed(tree.places, "<f4"),
            "heights": _packed(tree.heights / colour_limit(tree.heights), "<f4"),
        },
        "note": f"{'; '.join(filter(None, notes))}. {result.note}".strip(),
    }


def _log_axis(scale: Scale) -> dict[str, Any] | None:
    if not scale.knee or not scale.known.size:
        return None
    return {"knee": scale.knee, "ticks": [[at, format_number(at)] for at in scale.log_ticks()]}


def _doubts(result: IntegratedGradientsResult) -> dict[str, str]:
    """Say, by position, why the model is not to be trusted on some rows."""
    if (predictor := result.predictor) is None:
        return {}
    table = result.inputs_frame()
    found = doubts(predictor, table, predictor.space.encode(table))
    return {str(row): reason for row, reason in found.items()}


def _strip(result: IntegratedGradientsResult) -> dict[str, Any]:
    """Colour the rows by their target, or failing that by what the model says of them."""
    title, scale = "Target", target_scale(result)
    if scale is None and result.toward is not None and len(set(result.toward)) > 1:
        title, scale = "Predicted", Scale.of(result.toward, discrete=True)
    elif scale is None:
        title, scale = "Output", Scale(result.outputs)
    low, high = scale.limits
    if scale.categories:
        colours, shades = palette.category_colours(len(scale.categories)), scale.numbers
    else:
        colours = _ramp(palette.SEQUENTIAL)
        shades = np.round((scale.numbers - low) / (high - low or 1) * (len(colours) - 1))
    known = np.isfinite(shades)
    return {
        "title": title,
        "categories": list(scale.categories),
        "limits": [low, high],
        "has_gaps": not known.all(),
        "colours": [*colours, palette.MISSING],
        "shades": _packed(np.where(known, shades, len(colours)), "<i4"),
        "values": _packed(scale.numbers, "<f8"),
    }


def _ramp(name: str) -> list[str]:
    return [to_hex(colour) for colour in colormaps[name](np.linspace(0, 1, _RAMP_STOPS))]


def _packed(array: Any, dtype: str) -> bytes:
    return np.ascontiguousarray(array, dtype=dtype).tobytes()
