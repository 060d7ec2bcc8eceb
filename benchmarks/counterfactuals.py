"""Print a comparison with DiCE, on one model and its rows: python -m benchmarks.counterfactuals."""

import argparse
import contextlib
import io
import random
import time

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.model_selection import train_test_split

import mistic_lab as ml
from benchmarks.harness import quietly


def tables():
    yield "breast cancer", *load_breast_cancer(return_X_y=True, as_frame=True)
    X, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    yield "diabetes", X.assign(sex=X.sex.map({1: "a", 2: "b"})), (progression > 140).astype(int)
    X, cultivar = load_wine(return_X_y=True, as_frame=True)
    yield "wine", X, (cultivar == 1).astype(int)


class Judge:
    """Scores answers by the training rows alone, with nothing that either tool optimises.

    An answer lies among the data if its fifth-nearest training row is no farther than that of
    95% of the training rows themselves, on standardised columns.
    """

    def __init__(self, model, training):
        self.model, self.dummies = model, pd.get_dummies(training, dtype=float)
        self.panel = list(training)
        self.points = points = self.standardised(training)
        self.limit = np.quantile(np.sort(cdist(points, points))[:, 5], 0.95)

    def standardised(self, table):
        table = pd.get_dummies(table, dtype=float).reindex(columns=self.dummies.columns)
        return ((table.fillna(0) - self.dummies.mean()) / self.dummies.std()).to_numpy(float)

    def __call__(self, rows, answers):
        """Return, for each valid answer: if it is among the data, its changes, and its distance."""
        valid = self.model.predict(answers) != self.model.predict(rows)
        rows, answers = rows.loc[valid, self.panel], answers.loc[valid, self.panel]
        away = np.sort(cdist(self.standardised(answers), self.points))[:, 4]
        numbers = rows.select_dtypes("number").columns
        # DiCE passes numbers through single precision, which is no change.
        changes = (~np.isclose(rows[numbers], answers[numbers], rtol=1e-5, atol=0)).sum(axis=1)
        changes += (rows.drop(columns=numbers) != answers.drop(columns=numbers)).sum(axis=1)
        return pd.DataFrame({"among": away <= self.limit, "changes": changes, "away": away})


def dice(model, training, rows, method):
    """Return DiCE's answers, with a row itself where it has none, and the seconds they took."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    numbers = training.select_dtypes("number").columns.tolist()
    labelled = training.assign(outcome=model.predict(training))
    data = dice_ml.Data(dataframe=labelled, continuous_features=numbers, outcome_name="outcome")
    explainer = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method=method)
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (DiCE draws from the global generator)
    answers, start = [], time.process_time()
    with contextlib.redirect_stderr(io.StringIO()):
        for position in range(len(rows)):
            answers.append(row := rows[position : position + 1])
            with contextlib.suppress(UserConfigValidationException):
                found = explainer.generate_counterfactuals(
                    row, 1, desired_class="opposite", features_to_vary=model.selected_features_
                )
                [example] = found.cf_examples_list
                sparse = example.final_cfs_df_sparse
                answers[-1] = (example.final_cfs_df if sparse is None else sparse)[:1][list(row)]
    seconds = time.process_time() - start
    return pd.concat(answers).set_axis(rows.index).astype(rows.dtypes), seconds


def ours(model, rows, plausible=True):
    """Return our answers, and the median processor time of five runs, which skips compiling."""
    times = []
    for _ in range(5):
        start = time.process_time()
        answers = model.counterfactuals(rows, plausible=plausible).to_frame()
        times.append(time.process_time() - start)
    return answers, np.median(times)


def compare(name, X, y, count, methods):
    training, rows, labels, _ = train_test_split(
        X, y, test_size=min(count, len(X) // 3), stratify=y, random_state=0
    )
    model = ml.MisticClassifier(max_features=8).fit(training, labels)
    panel = model.selected_features_
    judge = Judge(model, training[panel])
    answers, seconds = ours(model, rows)
    default = judge(rows, answers)
    runs = {"mistic_lab": (answers, seconds), "`plausible=False`": ours(model, rows, False)}
    runs |= {f"DiCE, {method}": dice(model, training, rows, method) for method in methods}
    for at, (tool, (answers, taken)) in enumerate(runs.items()):
        own = judge(rows, answers)
        good = own[own.among]
        paired = f"{good.changes.mean():.2f} : {default.changes.reindex(good.index).mean():.2f}"
        yield [
            *(
                "" if at else f"{name}, {len(rows)} rows, {len(panel)} features",
                tool,
                len(own),
                len(good),
            ),
            *(f"{own.changes.mean():.2f}", paired, f"{own.away.mean():.2f}", f"{taken:.3g}"),
            f"{taken / seconds:,.0f}×" if tool.startswith("DiCE") else "",
        ]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.counterfactuals")
    parser.add_argument("--rows", type=int, default=100, help="most held-out rows of a table")
    parser.add_argument("--methods", nargs="+", default=["random", "genetic"], help="DiCE's")
    options = parser.parse_args()
    print(
        "| Table | Tool | Valid | Among the data | Changed features "
        "| Of those among the data, its : ours | Distance to the data | CPU seconds | Ratio |\n"
        "|---|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    for table in tables():
        with quietly():
            lines = list(compare(*table, options.rows, options.methods))
        for cells in lines:
            print("|", *(f"{cell} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
