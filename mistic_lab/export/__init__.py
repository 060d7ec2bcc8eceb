"""A notebook as one HTML file that shows every view offline: ``python -m mistic_lab.export``."""

from mistic_lab.export.notebook import export_notebook

__all__ = ["export_notebook"]
