import os
import subprocess
import sys
import warnings

import pytest

from mistic_lab import plugins

GROUPS = {
    "kernel": "kernels",
    "scorer": "scorers",
    "ranker": "rankers",
    "search": "searches",
    "explainer": "explainers",
    "panel": "panels",
}


def install(site, group, *entries):
    record = site / "faulty-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: faulty\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("\n".join([f"[mistic_lab.{group}]", *entries]))
    (site / "exploding.py").write_text("raise RuntimeError('no licence server')")
    return site


def test_a_broken_entry_point_warns_once_and_the_package_still_works(tmp_path):
    script = """
import sys, mistic_lab as ml, mistic_lab.protocols, mistic_lab.testing
assert not {"ipywidgets", "matplotlib"} & set(sys.modules)
assert ml.plugins.names("kernel") == ml.plugins.names("kernel")
print(ml.kernelWrapper("linear").compute([[3]], [0]).item())
"""
    environment = os.environ | {"PYTHONPATH": str(install(tmp_path, "kernels", "bad=exploding:K"))}
    command = [sys.executable, "-W", "always", "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "9.0\n", done.stderr
    [warning] = [line for line in done.stderr.splitlines() if "Skipped" in line]
    assert "'bad' (exploding:K)" in warning
    assert "no licence server" in warning


@pytest.mark.parametrize("target", ["exploding:plugin", "absent:plugin", "math:pi"])
@pytest.mark.parametrize("kind", GROUPS)
def test_each_kind_skips_a_broken_entry_point(kind, target, tmp_path, add_site):
    before = list(plugins._registry[kind])
    add_site(install(tmp_path, GROUPS[kind], f"bad = {target}"))
    with pytest.warns(RuntimeWarning, match=f"{kind} plugin 'bad' \\({target}\\)") as caught:
        assert plugins.names(kind) == plugins.names(kind) == before
    assert len(caught) == 1


def test_a_package_cannot_replace_a_built_in_and_its_other_plugins_load(tmp_path, add_site):
    backward = plugins.get("search", "backward")
    add_site(install(tmp_path, "searches", "backward = builtins:len", "sound = builtins:iter"))
    with pytest.warns(RuntimeWarning, match="'backward'.*name is taken"):
        assert plugins.get("search", "sound") is iter
    assert plugins.get("search", "backward") is backward


def test_registering_what_is_also_installed_is_no_clash(tmp_path, add_site):
    add_site(install(tmp_path, "searches", "twice = builtins:iter"))
    plugins.register("search", "twice", iter)
    with warnings.catch_warnings(action="error"):
        assert "twice" in plugins.names("search")


@pytest.mark.usefixtures("scratch_registry")
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plugins.get("kernel", "rfb"), ValueError, "Unknown kernel 'rfb'.*'rbf'"),
        (lambda: plugins.names("kernels"), ValueError, "Unknown plugin kind 'kernels'"),
        (lambda: plugins.register("kernel", "k", len), TypeError, r"values\(\) method"),
        (lambda: plugins.register("scorer", "s", 3), TypeError, "must be callable"),
        (lambda: plugins.register("scorer", len, "s"), TypeError, "name must be text"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
