"""The colours of every figure and widget, chosen to survive colour blindness."""

from collections.abc import Iterable

# Okabe and Ito's set, with a purple and a grey for their black, which a dark page would hide.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
PINK = "#cc79a7"
SKY = "#56b4e9"
VERMILION = "#d55e00"
YELLOW = "#f0e442"
PURPLE = "#7b5ea7"
GREY = "#8a8a8a"

CATEGORIES = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, YELLOW, PURPLE)

# The two ends of the heatmaps' scale: a push up is red, and a push down blue, in every view.
POSITIVE = "#c53334"
NEGATIVE = "#4a63d3"
MISSING = GREY

DIVERGING = "coolwarm"
# On a dark page zero must be dark too, or the cells that matter least would shine most.
DIVERGING_ON_DARK = ("#9cbcff", "#4a6bc0", "#26282c", "#b5483d", "#ffa28c")
SEQUENTIAL = "viridis"


def category_colours(count: int) -> list[str]:
    """Return a colour for each of ``count`` classes or runs; past eight they repeat.

    >>> category_colours(2)
    ['#0072b2', '#e69f00']
    """
    return [CATEGORIES[position % len(CATEGORIES)] for position in range(count)]


def legend(names: Iterable[str], colours: Iterable[str]) -> list[dict[str, str]]:
    """Pair names with their colours, as the browser reads them."""
    return [{"name": name, "colour": colour} for name, colour in zip(names, colours, strict=True)]
