"""Set up whatever is missing, then run the main job, the checks, JupyterLab or the benchmarks."""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = "Scripts" if os.name == "nt" else "bin"
OLDEST_PYTHON = (3, 11)
BESIDE_FLOORS = [
    # Colab's kernel, and the front ends that match its ipywidgets and our oldest JupyterLab.
    *("ipython==7.34.0", "ipykernel==6.17.1", "jupyterlab-widgets<2", "notebook<7.4"),
    # Peers that some tests compare with. They refuse the newest pandas.
    *("anndata>=0.12", "dcurves>=1.1.7"),
]
# A file's tests share models and notebooks, so a file stays with one worker.
PYTEST = ["pytest", "-q", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]


def call(program, *arguments, folder=ROOT):
    print("$", program, *arguments, file=sys.stderr, flush=True)
    if status := subprocess.call([shutil.which(program) or program, *arguments], cwd=folder):
        sys.exit(status)


def works(folder):
    """Whether an environment's Python still starts, is new enough and has pip."""
    python = shutil.which("python", path=str(folder / BIN))
    probe = f"import pip, sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"
    try:
        return (
            bool(python)
            and not subprocess.run([python, "-c", probe], capture_output=True).returncode
        )
    except OSError:
        return False


def create(folder):
    if folder.exists() and any(folder.iterdir()):
        if not (folder / "pyvenv.cfg").exists():
            sys.exit(f"{folder} is not a virtual environment. Move it away, and run this again.")
        print(f"{folder} does not work any more, so it is made anew.", file=sys.stderr)
    try:
        # A copied interpreter cannot find its library, with uv's Pythons and with Apple's.
        venv.create(folder.resolve(), clear=True, symlinks=os.name != "nt", with_pip=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not make {folder}: {error}\nOn Debian or Ubuntu, install python3-venv.")


def install(extras="", pins=(), folder=ROOT / ".venv"):
    """Install the project into an environment, unless the same request is already met there."""
    if not works(folder):
        create(folder)
    os.environ["PATH"] = f"{folder / BIN}{os.pathsep}{os.environ['PATH']}"
    os.environ["VIRTUAL_ENV"] = str(folder)
    stamp = folder / f"installed{extras}.toml"
    wanted = (ROOT / "pyproject.toml").read_bytes() + " ".join(pins).encode()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        call("python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}", *pins)
        stamp.write_bytes(wanted)


def provide(program, packages, otherwise=None):
    """Get a missing program from Debian's packages where we may, or else from its makers."""
    if shutil.which(program):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        call("apt-get", "update", "-qq")
        call("apt-get", "install", "-y", "-qq", *packages)
    elif otherwise:
        call("python", "-m", *otherwise)
    else:
        sys.exit(
            f"The tests need {program}. On Debian or Ubuntu, apt-get install {' '.join(packages)}"
        )


def provide_browser():
    provide("chromium", ["chromium", "fonts-dejavu-core"], ["playwright", "install", "chromium"])


def provide_firefox():
    provide("firefox", ["firefox-esr"])
    # Debian has no geckodriver. Where conda-forge is out of reach, Selenium fetches Mozilla's.
    folder = ROOT / ".venv" / "geckodriver"
    os.environ["PATH"] += f"{os.pathsep}{folder / 'bin'}"
    if not shutil.which("geckodriver") and shutil.which("micromamba"):
        call("micromamba", "create", "-yq", "-p", str(folder), "-c", "conda-forge", "geckodriver")


def provide_calculators():
    """Get the programs that run exported models. Their tests fail without them, and never skip."""
    provide("soffice", ["--no-install-recommends", "libreoffice-calc"])
    provide("Rscript", ["--no-install-recommends", "r-base-core"])


def demo(arguments):
    install()
    call("python", "-m", "mistic_lab", *arguments)


def test(arguments):
    install("[dev]")
    provide_browser()
    provide_firefox()
    provide_calculators()
    provide("npm", ["nodejs", "npm"], ["nodeenv", "--python-virtualenv", "--node=lts"])
    call("ruff", "check")
    call("ruff", "format", "--check")
    call("mypy")
    call("lint-imports")
    call("npm", "ci", "--no-audit", "--no-fund", folder=ROOT / "js")
    call("npm", "run", "check", folder=ROOT / "js")
    call("zensical", "build", "--clean", "--strict")
    call(*PYTEST, *arguments)


def floors(arguments):
    """Run the quick tests, and those marked `floors`, on the oldest versions that we allow."""
    import tomllib  # Here, so that too old a Python still gets its message.

    if sys.version_info >= (3, 13):
        sys.exit("The oldest NumPy and SciPy that we allow need Python 3.11 or 3.12.")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    needs = project["dependencies"] + extras["lab"] + extras["shap"] + extras["dask"]
    pins = [need.replace(">=", "==") for need in needs]
    install("[dev]", pins + BESIDE_FLOORS, ROOT / ".venv-floors")
    provide_browser()
    provide_calculators()
    call("python", "-c", "import anndata, dcurves")  # Their tests would skip, and seem to pass.
    call(*PYTEST, "-m", "floors or not (slow or browser)", *arguments)


def lab(arguments):
    install("[lab]")
    call("jupyter", "lab", "notebooks", *arguments)


def bench(arguments):
    install("[bench]")
    call("python", "-m", "benchmarks", *arguments)


if __name__ == "__main__":
    if sys.version_info < OLDEST_PYTHON:
        needed, found = (".".join(map(str, each[:2])) for each in (OLDEST_PYTHON, sys.version_info))
        sys.exit(f"This project needs Python {needed} or newer, and {sys.executable} is {found}.")
    commands = {command.__name__: command for command in (demo, test, floors, lab, bench)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed to the last step")
    given = parser.parse_args()
    commands[given.command](given.arguments)
