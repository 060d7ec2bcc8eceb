"""The form of a task's defaults, and the machines that they choose among."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mistic_lab.kernels import Params


class Preset(NamedTuple):
    """A machine of the default kernel. ``sharpness`` is gamma times the root of the panel size."""

    C: float
    linear_weight: float
    sharpness: float


STRAIGHT = Preset(C=0.5, linear_weight=0.25, sharpness=0.02)  # nearly linear
SOFT = Preset(C=0.5, linear_weight=0.05, sharpness=0.2)  # a trend with gentle bends
CURVED = Preset(C=0.5, linear_weight=0.05, sharpness=0.5)  # sees interactions
FIRM = Preset(C=4.0, linear_weight=0.02, sharpness=0.5)  # curved, for tables with little noise
STEEP = Preset(C=4.0, linear_weight=0.5, sharpness=0.02)  # linear, for such tables
SHARP = Preset(C=16.0, linear_weight=0.5, sharpness=0.02)  # the same for a quantity
EXACT = Preset(C=300.0, linear_weight=0.5, sharpness=0.02)  # for tiny differences, as in spectra


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What an estimator does for one task unless it is told otherwise.

    Attributes
    ----------
    presets, linear_presets : tuple of Preset
        The machines to try, the usual one first: after a search that sees curves, and after
        one that does not.
    clean_presets : tuple of Preset
        These come before ``linear_presets`` where a few features leave next to no noise.
    settings : mapping
        The presets' other machine parameters.
    costs : tuple of float
        What other kernels try for C.
    size_charge : float
        The first feature is charged a tenth of this share of the error, and the tenth half of that.
    rounding : float
        Over how much of the output the hinge is rounded off. A plain hinge aims at the sign of a
        risk. One that is rounded from margin to margin, which is 2, aims at its size.
    reach : float
        A row with a value beyond this has less say. It is in the kernel's units, where a normal
        column hardly passes 2.5.
    per_fold : bool
        Whether each split repeats the search on its own training rows.
    widens : bool
        Whether a tall table may add features to the panel that its sample chose.
    """

    presets: tuple[Preset, ...] = (CURVED, STRAIGHT, FIRM)
    linear_presets: tuple[Preset, ...] = ()
    clean_presets: tuple[Preset, ...] = ()
    settings: Params = field(default_factory=dict)
    costs: tuple[float, ...] = (1.0, 4.0, 16.0)
    size_charge: float = 0.3
    rounding: float = 2.0
    reach: float = 3.0
    per_fold: bool = True
    widens: bool = True
