"""Run the README's and the guides' examples, and write what they print into the pages.

``python -m scripts.guide_outputs [WORD ...]``; words pick pages. A ``text`` block that follows a
``python`` block is that example's output.
"""

import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path

import matplotlib
import pandas as pd

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
EXAMPLE = re.compile(r"^(```python\n(.*?)^```\n)(\n```text\n.*?^```\n)?", re.MULTILINE | re.DOTALL)


def with_outputs(text):
    namespace = {"__name__": "__main__"}

    def run(example):
        whole, code, shown = example.groups()
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, namespace)
        lines = "\n".join(line.rstrip() for line in printed.getvalue().splitlines())
        return f"{whole}\n```text\n{lines}\n```\n" if shown else whole

    return EXAMPLE.sub(run, text)


def main(words):
    matplotlib.use("agg")
    pd.set_option("display.width", 100, "display.max_columns", 10)
    for page in PAGES:
        if not words or any(word in page.name for word in words):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                page.write_text(with_outputs(page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
