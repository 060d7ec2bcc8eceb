import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mistic_lab import plugins

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    """A folder into which pip has built and installed the example package, offline."""
    folder = tmp_path_factory.mktemp("example")
    source = shutil.copytree(EXAMPLE, folder / "source")
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--quiet"]
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", *options, "--target", folder / "site", source], check=True)
    return folder / "site"


@pytest.fixture
def add_site(monkeypatch, request):
    """Put a folder of packages on the path, as if it had been there from the start."""
    import mistic_lab.widgets  # noqa: F401  (its panels must land in the real registry)

    request.getfixturevalue("scratch_registry")
    plugins._load_installed.cache_clear()
    yield monkeypatch.syspath_prepend
    plugins._load_installed.cache_clear()


@pytest.fixture
def example(example_site, add_site):
    add_site(example_site)
