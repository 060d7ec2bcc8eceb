"""Set up whatever is missing, then run the main job, the checks, JupyterLab or the benchmarks."""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def call(program, *arguments, folder=ROOT):
    print("$", program, *arguments, file=sys.stderr, flush=True)
    if status := subprocess.call([shutil.which(program) or program, *arguments], cwd=folder):
        sys.exit(status)


def install(extras=""):
    """Install the project into .venv, unless this pyproject.toml is already installed there."""
    if not BIN.exists():
        venv.create(VENV, with_pip=True)
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    os.environ["VIRTUAL_ENV"] = str(VENV)
    stamp, wanted = VENV / f"installed{extras}.toml", (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        call("python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}")
        stamp.write_bytes(wanted)


def provide(program, packages, otherwise):
    """Get a missing program from Debian's packages where we may, or else from its makers."""
    if shutil.which(program):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        call("apt-get", "update", "-qq")
        call("apt-get", "install", "-y", "-qq", *packages)
    else:
        call("python", "-m", *otherwise)


def demo(arguments):
    install()
    call("python", "-m", "mistic_lab", *arguments)


def test(arguments):
    install("[dev]")
    provide("chromium", ["chromium", "fonts-dejavu-core"], ["playwright", "install", "chromium"])
    provide("npm", ["nodejs", "npm"], ["nodeenv", "--python-virtualenv", "--node=lts"])
    call("ruff", "check")
    call("ruff", "format", "--check")
    call("mypy")
    call("lint-imports")
    call("npm", "ci", "--no-audit", "--no-fund", folder=ROOT / "js")
    call("npm", "run", "check", folder=ROOT / "js")
    call("zensical", "build", "--clean", "--strict")
    # A file's tests share models and notebooks, so a file stays with one worker.
    call("pytest", "-q", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *arguments)


def lab(arguments):
    install("[lab]")
    call("jupyter", "lab", "notebooks", *arguments)


def bench(arguments):
    install("[bench]")
    call("python", "-m", "benchmarks", *arguments)


if __name__ == "__main__":
    commands = {command.__name__: command for command in (demo, test, lab, bench)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed to the last step")
    given = parser.parse_args()
    commands[given.command](given.arguments)
