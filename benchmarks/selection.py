"""Searches through svmSet, beside mistic-svm on the same splits, grid and ranker."""

from copy import deepcopy
from functools import partial
from itertools import product

import mistic
from sklearn.svm import SVC, SVR, OneClassSVM

import mistic_lab
from benchmarks import tables
from benchmarks.harness import Case

PENALTIES = [{"C": 2.0**power} for power in range(-2, 5)]
GAMMAS = [2.0**power for power in range(-9, 1)]


def build(tool, X, y, machine=SVC, models=PENALTIES, gammas=GAMMAS, **options):
    """Return an untuned svmSet of five members, and its grid."""
    cv = tool.cvSet(X, y)
    split, scorer = {
        SVC: (cv.classification, tool.score_svc),
        SVR: (cv.k_fold, tool.score_svr),
        OneClassSVM: (cv.one_class, tool.score_ocsvm),
    }[machine]
    split(5)
    grid = [tool.paramSet(model, {"gamma": gamma}) for model, gamma in product(models, gammas)]
    return tool.svmSet(machine(kernel="precomputed"), cv, scorer().score, **options), grid


def greedy(direction, table, **settings):
    X, y = table()

    def search(tool):
        model, grid = build(tool, X, y, **settings)
        method = getattr(model, f"greedy_{direction}_selection")
        method(grid, feature_ranker=tool.combined_rank().compute)

    return partial(search, mistic_lab), partial(search, mistic)


def annealed(name):
    X, y = cancer()

    def prepared(tool):
        model, grid = build(tool, X, y, separate_feature_sets=True, separate_parameters=True)
        model.tune_models(grid)
        options = {"n_iterations": 20, "random_seed": 0, "convergence_patience": None}
        if name == "stochastic":
            options["feature_ranker"] = tool.combined_rank().compute
        # A search changes its model, so every repeat starts from a copy.
        return lambda: getattr(deepcopy(model), f"{name}_feature_selection")(grid, **options)

    return prepared(mistic_lab), prepared(mistic)


def cancer():
    return tables.breast_cancer()[::2]


def cases():
    def case(name, *arguments, **settings):
        return Case(name, "mistic-svm", partial(greedy, *arguments, **settings))

    for direction in ("backward", "forward"):
        yield case(f"{direction}, breast cancer 455 × 30", direction, cancer)
        yield case(f"{direction}, digits 357 × 54", direction, tables.digits)
    yield case("backward, 60 × 500", "backward", partial(tables.synthetic, 60, 500))
    small_grid = {"models": [{"C": 1.0}, {"C": 8.0}], "gammas": [2.0**-6, 2.0**-3]}
    tall = partial(tables.synthetic, 3000, 24)
    yield case("backward, 3,000 × 24, 2 × 2 grid", "backward", tall, **small_grid)
    yield case("backward SVR, diabetes 442 × 10", "backward", tables.diabetes, machine=SVR)
    one_class = {"machine": OneClassSVM, "models": [{"nu": nu} for nu in (0.05, 0.1, 0.2)]}
    yield case("backward one-class, 455 × 30", "backward", tables.benign_as_inliers, **one_class)
    for name in ("stochastic", "ensemble_stochastic"):
        yield Case(f"{name}, 20 proposals, 455 × 30", "mistic-svm", partial(annealed, name))
