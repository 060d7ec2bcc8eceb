import os
import runpy
import sys
from pathlib import Path

import pytest

SCRIPT = str(Path(__file__).parents[1] / "run.py")


def test_too_old_a_python_is_named(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 10, 4))
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 or newer, and .* is 3\.10"):
        runpy.run_path(SCRIPT, run_name="__main__")


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SystemExit, match="not a virtual environment"):
        runpy.run_path(SCRIPT)["create"](tmp_path)
    assert (tmp_path / "notes.txt").exists()


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows copies the interpreter.")
def test_an_environment_whose_python_is_gone_is_made_anew_with_a_link(tmp_path):
    run, python = runpy.run_path(SCRIPT), tmp_path / "bin" / "python"
    python.parent.mkdir()
    python.symlink_to(tmp_path / "uninstalled")
    (tmp_path / "pyvenv.cfg").touch()
    assert not run["works"](tmp_path)
    run["create"](tmp_path)
    assert run["works"](tmp_path) and python.is_symlink()
