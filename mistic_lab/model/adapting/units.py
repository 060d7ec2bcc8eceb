"""A feature in other units. A kernel sees the same patient as before, so no machine changes."""

from dataclasses import replace

from mistic_lab.tables.features import Numeric


def converted(feature: Numeric, slope: float, offset: float) -> Numeric:
    """Return the feature that reads ``slope * x + offset`` as this one reads ``x``."""
    if feature.knee:
        origin, knee = slope * feature.origin + offset, slope * feature.knee
        new = replace(feature, origin=origin, knee=knee)
    else:
        new = replace(feature, centre=slope * feature.centre + offset, scale=slope * feature.scale)
    stays_whole = feature.integer and slope == 1 and float(offset).is_integer()
    return _with_values(replace(new, integer=stays_whole), feature)


def on_axis(feature: Numeric, knee: float, slope: float, offset: float) -> Numeric:
    """Return the feature whose place on an axis with this knee is a line in its old place."""
    centre, scale = slope * feature.centre + offset, slope * feature.scale
    new = replace(feature, origin=0.0, knee=knee, centre=centre, scale=scale, integer=False)
    return _with_values(new, feature)


def _with_values(new: Numeric, old: Numeric) -> Numeric:
    """Carry over the values that a feature holds in its real units."""
    known = [old.typical, old.low, old.high, *old.beyond]
    typical, low, high, below, above = new.translate(known, old).tolist()
    # A code such as 999 may be an ordinary value in the new units.
    codes = tuple(code for code in old.codes if not below <= code <= above)
    return replace(new, typical=typical, low=low, high=high, stand_ins=(below, above), codes=codes)
