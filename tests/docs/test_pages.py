"""The ```python blocks of the README and the manual run. Fence other code as ```py."""

import re
from pathlib import Path

import ipywidgets
import matplotlib.pyplot as plt
import pytest

import mistic_lab.widgets

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture
def clean_session(scratch_registry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    ipywidgets.Widget.close_all()
    plt.close("all")


@pytest.mark.slow
@pytest.mark.floors
@pytest.mark.usefixtures("clean_session")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the page's own line.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, page, "exec"), namespace)


def test_the_reference_has_every_public_name():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "api").glob("*.md"))
    listed = set(re.findall(r"^::: mistic_lab\.(\S+)", text, re.MULTILINE))
    covered = {name.rpartition(".")[2] for name in listed}
    for name in {*mistic_lab.__all__, *mistic_lab.widgets.__all__} - covered:
        public = getattr(mistic_lab, name, None) or getattr(mistic_lab.widgets, name)
        assert public.__module__.removeprefix("mistic_lab.") in listed | {"protocols"}, name


def test_the_menu_has_every_page():
    listed = re.findall(r"\S+\.md$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    assert sorted(ROOT / "docs" / name for name in listed) == PAGES[1:]
