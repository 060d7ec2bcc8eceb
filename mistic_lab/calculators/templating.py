"""The templates that the page and the R script are filled into."""

from typing import Any

import jinja2

from mistic_lab.calculators.description import RESEARCH_USE, Description
from mistic_lab.calculators.entries import NOTES


def filled(template: str, model: Description, **values: Any) -> str:
    """Render a template. In a page, every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mistic_lab.calculators"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    common = {"model": model, "notes": NOTES, "research_use": RESEARCH_USE}
    return environment.get_template(template).render(common | values)
