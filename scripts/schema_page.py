"""Rewrite the tables of records in docs/file-format.md from the schema."""

from pathlib import Path

from mistic_lab.model import schema

PAGE = Path(__file__).parents[1] / "docs" / "file-format.md"
HEADING = "\n## Records\n"


def table(title, fields):
    rows = "".join(f"| `{field.key}` | {field.meaning} |\n" for field in fields)
    return f"\n### {title}\n\n| Key | Meaning |\n|---|---|\n{rows}"


def page():
    """Return the page, with its tables as the schema has them now."""
    tables = [table(f"`{record.name}`", record.fields) for record in schema.MODEL]
    tables.append(table("Every event", schema.EVERY_EVENT))
    for record in schema.EVENTS:
        own = [field for field in record.fields if field not in schema.EVERY_EVENT]
        tables.append(table(f"`{record.name}`", own))
    return PAGE.read_text("utf-8").partition(HEADING)[0] + HEADING + "".join(tables)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
