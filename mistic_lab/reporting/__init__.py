"""A model's report as one HTML file, and tables as CSV that is safe to open."""

from mistic_lab.reporting.spreadsheets import to_csv
from mistic_lab.reporting.writing import report

__all__ = ["report", "to_csv"]
