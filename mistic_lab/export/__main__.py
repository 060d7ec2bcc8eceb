import argparse

from nbclient.exceptions import CellExecutionError, DeadKernelError

from mistic_lab.export import export_notebook

parser = argparse.ArgumentParser(
    prog="python -m mistic_lab.export",
    description="Run a notebook, and save it as one HTML file that shows every view offline.",
)
parser.add_argument("notebook", help="an .ipynb file; it is run, and left unchanged")
parser.add_argument("-o", "--output", help="the HTML file; by default, beside the notebook")
parser.add_argument("--no-code", action="store_true", help="leave the code cells' source out")
parser.add_argument("--kernel", help="the Jupyter kernel; by default, the one the notebook names")

if __name__ == "__main__":
    given = parser.parse_args()
    try:
        options = {"code": not given.no_code, "kernel": given.kernel}
        print(export_notebook(given.notebook, given.output, **options))
    except (OSError, ValueError, CellExecutionError, DeadKernelError) as error:
        parser.exit(1, f"{given.notebook} was not exported.\n{error}\n")
