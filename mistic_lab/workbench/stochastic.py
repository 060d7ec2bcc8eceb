"""The svmSet calls that refine a panel by simulated annealing."""

import warnings
from typing import Any, Self

from mistic_lab.selection import outcome
from mistic_lab.selection.annealing.loop import Neighbourhood, Schedule, Verdict, anneal
from mistic_lab.selection.annealing.pooled_moves import Diversity, PooledMoves
from mistic_lab.selection.annealing.ranked_moves import RankedMoves
from mistic_lab.workbench.attributes import proposal_row
from mistic_lab.workbench.candidates import Scene, ViewScorer
from mistic_lab.workbench.libsvm import task_of
from mistic_lab.workbench.state import Fitting, Grid


class StochasticSearches(Fitting):
    """Both start from the present features, and end on the best state that they accepted."""

    def stochastic_feature_selection(
        self,
        parameter_grid: Grid,
        n_iterations: int = 100,
        feature_ranker: Any = None,
        set_for_rank: str = "train",
        temperature: float = 0.05,
        cooling_rate: float = 0.97,
        add_probability: float = 0.5,
        random_seed: int | None = None,
        update_all_models: bool = False,
        use_ensemble_validation: bool = False,
        expected_changes_per_model: float = 1.0,
        preserve_feature_count: bool = False,
        convergence_patience: int | None = 20,
        convergence_min_delta: float = 0.0,
    ) -> Self:
        """Anneal with moves drawn from the ranker; ``stochastic_performance_`` logs each one.

        Parameters
        ----------
        parameter_grid : iterable of paramSet
            Tried in full on every proposal.
        n_iterations : int
            The most proposals to make.
        feature_ranker, set_for_rank
            As in `greedy_backward_selection`.
        temperature, cooling_rate : float
            A loss d is accepted with probability exp(-d / T). T starts at ``temperature`` and is
            multiplied by ``cooling_rate`` after each proposal.
        add_probability : float
            The chance of adding, when removing is possible too.
        random_seed : int, optional
        update_all_models : bool
            With separate feature sets, move every member in each proposal, not just one.
        use_ensemble_validation : bool
            Judge proposals on the cvSet's holdout. Tuning still uses the splits.
        expected_changes_per_model : float
            A member moves 1 + Poisson(this - 1) groups.
        preserve_feature_count : bool
            Swap groups of equal size instead, in every member.
        convergence_patience : int or None
            End after this many proposals in a row bring no gain over the best.
        convergence_min_delta : float
            Only a larger gain than this counts.
        """
        schedule = Schedule(
            n_iterations,
            temperature,
            cooling_rate,
            add_probability,
            random_seed,
            convergence_patience,
            convergence_min_delta,
        )
        scene = self._scene(parameter_grid)
        holdout = scene.cv.ensemble_validation_indices_ if use_ensemble_validation else None
        if holdout is not None and not len(holdout):
            raise ValueError("use_ensemble_validation needs cvSet(ensemble_validation_size=...).")
        with self._running("stochastic", scene, feature_ranker, row_set=set_for_rank) as search:
            moves = RankedMoves(
                search,
                preserve_feature_count,
                update_all_models,
                expected_changes_per_model,
                holdout,
            )
            self._anneal("stochastic", scene, moves, schedule)
        return self

    def ensemble_stochastic_feature_selection(
        self,
        parameter_grid: Grid,
        n_iterations: int = 100,
        temperature: float = 0.05,
        cooling_rate: float = 0.97,
        add_probability: float = 0.5,
        random_seed: int | None = None,
        convergence_patience: int | None = 20,
        convergence_min_delta: float = 0.0,
        preserve_feature_count: bool = False,
        feature_diversity_weight: float = 0.0,
        prediction_diversity_weight: float = 0.0,
        performance_tolerance: float | None = None,
        max_feature_similarity: float | None = None,
    ) -> Self:
        """Anneal on the score of the members' mean out-of-fold prediction.

        All members' moves compete in one pool, ranked by their effect with coefficients frozen.
        ``ensemble_stochastic_performance_`` logs each proposal. A custom ``score_method`` needs
        real members, so with one the score is the members' mean. The first arguments are those
        of `stochastic_feature_selection`.

        Parameters
        ----------
        feature_diversity_weight : float
            Adds this times the mean Jaccard distance between members' panels to the objective.
        prediction_diversity_weight : float
            Adds this times the mean of 1 - |correlation| between members' decision values.
        performance_tolerance : float, optional
            Rejects a proposal that scores more than this below the best score so far.
        max_feature_similarity : float, optional
            Rejects a proposal in which any two panels have a higher Jaccard similarity.
        """
        schedule = Schedule(
            n_iterations,
            temperature,
            cooling_rate,
            add_probability,
            random_seed,
            convergence_patience,
            convergence_min_delta,
        )
        diversity = Diversity(
            feature_diversity_weight,
            prediction_diversity_weight,
            performance_tolerance,
            max_feature_similarity,
        )
        scene = self._scene(parameter_grid)
        with self._running("ensemble_stochastic", scene) as search:
            scorer = search.study.scorer
            if isinstance(scorer, ViewScorer):
                scorer = task_of(self.SVM).published_scorer
            moves = PooledMoves(search, preserve_feature_count, diversity, scorer)
            verdict = self._anneal("ensemble_stochastic", scene, moves, schedule)
        if not verdict.admissible:
            message = "No proposal met max_feature_similarity, so the panels are unchanged."
            warnings.warn(message, UserWarning, stacklevel=2)
        return self

    def _anneal(self, name: str, scene: Scene, moves: Neighbourhood, schedule: Schedule) -> Verdict:
        search = moves.search
        start, rankings, path = self._standing(search)
        best, verdict, proposals = anneal(moves, start, schedule)
        results = {
            f"{name}_performance_": [proposal_row(search.study, each) for each in proposals],
            f"{name}_best_score_": verdict.score,
        }
        self._commit(search, scene, outcome.settle(search, best, rankings, path), **results)
        return verdict
