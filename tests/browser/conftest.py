from pathlib import Path

import pytest

from tests.browser import harness

IMPORTS = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from pathlib import Path
from mistic_lab.widgets import *
from tests.widgets.samples import *
X, y = table()
"""


def pytest_itemcollected(item):
    if item.path.is_relative_to(Path(__file__).parent):
        item.add_marker("browser")


@pytest.fixture(scope="session")
def browser():
    with harness.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def lab(browser):
    with harness.jupyterlab(browser) as lab:
        yield lab


@pytest.fixture(scope="module")
def notebook(lab):
    """One notebook for a file's tests, because starting one takes longer than using it."""
    with lab.notebook() as notebook:
        yield notebook


@pytest.fixture
def page(browser):
    """A plain page, for files that need no kernel."""
    with harness.watched_page(browser) as page:
        yield page


@pytest.fixture
def session(notebook):
    """The notebook, with the widgets and the tests' small models imported afresh."""
    notebook.execute(IMPORTS)
    yield notebook
    notebook.execute("w.close()")
