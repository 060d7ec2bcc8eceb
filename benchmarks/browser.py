"""Time the widgets in a browser: python -m benchmarks.browser [heatmaps drags traces]."""

import sys
from statistics import median, quantiles

from tests.browser.harness import PANEL, chromium, jupyterlab

SET_UP = """
import time
import bqplot, numpy as np
from sklearn.datasets import load_breast_cancer, make_classification
import mistic_lab as ml
from mistic_lab.widgets import AttributionHeatmap, CounterfactualExplorer, SelectionTrace
from mistic_lab.widgets.base import close_tree

X, y = load_breast_cancer(return_X_y=True, as_frame=True)

def attributions(rows, columns):
    values, inputs = np.random.default_rng(0).normal(size=(2, rows, columns))
    names = [f"gene {number}" for number in range(columns)]
    return ml.IntegratedGradientsResult(
        values, inputs, np.arange(columns), names, None, (), 8, target=inputs[:, 0] > 0
    )

def grid_heat_map(result):
    scales = {"row": bqplot.OrdinalScale(), "column": bqplot.OrdinalScale()}
    scales["color"] = bqplot.ColorScale(scheme="RdBu")
    return bqplot.Figure(marks=[bqplot.GridHeatMap(color=result.values, scales=scales)])

def fit_seconds(model, rows, labels):
    time.sleep(2)  # The last drawing, and its stored picture, end as they would between cells.
    start = time.perf_counter()
    model.fit(rows, labels)
    return time.perf_counter() - start
"""

# From asking for the cell to run until the frame after `count` matches of `selector` exist.
CELL_TO_PAINT = f"""async ([code, selector, count]) => {{
    const frame = () => new Promise(requestAnimationFrame), notebook = {PANEL}.content;
    notebook.model.sharedModel.addCell({{cell_type: "code", source: code}});
    notebook.activeCellIndex = notebook.widgets.length - 1;
    const cell = notebook.activeCell.node, start = performance.now();
    jupyterapp.commands.execute("notebook:run-cell");
    while (cell.querySelectorAll(selector).length < count) {{
        if (performance.now() - start > 120000) throw new Error(cell.innerText);
        await frame();
    }}
    await frame();
    await frame();
    return (performance.now() - start) / 1000;
}}"""

# For each move of a slider: the frames until the readout changes, and the ms until Python answers.
DRAG = f"""async (root) => {{
    const frame = () => new Promise(requestAnimationFrame), moves = [];
    const kernel = {PANEL}.sessionContext.session.kernel;
    const slider = root.querySelector(".mistic-feature input[type=range]");
    const readout = root.querySelector(".mistic-figures");
    for (let move = 0; move < 60; move++) {{
        await new Promise(resolve => setTimeout(resolve, 100));
        const before = readout.textContent, start = performance.now();
        const answer = new Promise(resolve => {{
            const listen = (_, message) => {{
                if (!message.content.data?.state?._answer) return;
                kernel.iopubMessage.disconnect(listen);
                resolve(performance.now() - start);
            }};
            kernel.iopubMessage.connect(listen);
        }});
        slider.value = slider.max * (0.1 + 0.8 * ((move * 0.37) % 1));
        slider.dispatchEvent(new Event("input", {{bubbles: true}}));
        let frames = 0;
        while (readout.textContent === before && frames < 60) await frame(), frames++;
        moves.push([frames, await answer]);
    }}
    return moves;
}}"""


def paint_seconds(notebook, widget, selector, count=1, repeats=9):
    times = []
    for _ in range(repeats):
        times.append(notebook.page.evaluate(CELL_TO_PAINT, [f"w = {widget}; w", selector, count]))
        notebook.execute("close_tree(w)")
    return median(times)


def heatmaps(notebook):
    """Time from running the cell until paint, so Python's work and the transfer count too."""
    ours = "AttributionHeatmap(result)", ".mistic-heatmap[data-drawn]"
    peer = "grid_heat_map(result)", ".heatmapcell"
    notebook.execute("result = attributions(10, 5)")
    for widget in (ours, peer):  # Each loads its scripts on first use.
        paint_seconds(notebook, *widget, repeats=1)

    notebook.execute("result = attributions(10_000, 200)")
    seconds = paint_seconds(notebook, *ours)
    yield "Paint a 10,000 × 200 heatmap", f"{seconds:.2f} s"
    notebook.execute("result = attributions(2000, 50)")
    seconds, slow = paint_seconds(notebook, *ours), paint_seconds(notebook, *peer, 100_000, 1)
    figure = f"{slow / seconds:.0f}× ({seconds:.2f} s against {slow:.1f} s)"
    yield "Paint 2,000 × 50, beside bqplot's GridHeatMap", figure


def drags(notebook):
    notebook.execute("model = ml.MisticClassifier(random_state=0).fit(X, y).set_num_features(10)")
    output = notebook.show("w = CounterfactualExplorer(model, X); w")
    frames, answers = zip(*output.evaluate(DRAG), strict=True)
    notebook.execute("w.close()")
    yield ("Frames from a slider's move to the new readout, worst of 60", max(frames))
    figure = f"{median(answers):.0f} ms (90th percentile {quantiles(answers, n=10)[-1]:.0f} ms)"
    yield "Python's answer to a move, 10 features", figure


def traces(notebook, pairs=16):
    tables = {
        "breast cancer": "X, y",
        "100 × 2,000": "make_classification(100, 2000, random_state=0)",
    }
    for name, table in tables.items():
        notebook.execute(f"rows, labels = {table}; plain = ml.MisticClassifier(random_state=0)")
        times = []
        for pair in range(pairs):
            notebook.show(
                "watched = ml.MisticClassifier(random_state=0); (w := SelectionTrace(watched))"
            )
            order = 1 if pair % 2 else -1  # Neither model always goes first.
            fits = [f"fit_seconds({model}, rows, labels)" for model in ("watched", "plain")]
            times.append([notebook.evaluate(fit) for fit in fits[::order]][::order])
            notebook.execute("w.close()")
        extra = median(watched / plain for watched, plain in times) - 1
        figure = f"{extra:+.1%} of {median(plain for _, plain in times):.2f} s"
        yield f"A live trace's cost to a default fit, {name}", figure


MEASURES = {measure.__name__: measure for measure in (heatmaps, drags, traces)}


def main():
    print("| Work | Measured |\n|---|--:|")
    with chromium() as browser, jupyterlab(browser) as lab:
        for name in sys.argv[1:] or MEASURES:
            with lab.notebook() as notebook:
                notebook.execute(SET_UP)
                for work, figure in MEASURES[name](notebook):
                    print(f"| {work} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
