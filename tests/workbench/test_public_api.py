"""Every name, argument, default and attribute of the MISTIC API."""

import inspect
from operator import attrgetter

import pytest

import mistic_lab as ml
from tests.workbench.support import grid, searched

# The deprecated ref_point is left out, so the argument after it is passed by keyword.
CALLS = {
    "cvSet": (
        "X, y, num_feature_medoids=20, ensemble_validation_size=0.0, "
        "ensemble_validation_random_seed=0, ensemble_validation_stratify=False"
    ),
    "cvSet.classification": "num_sets=5, validation_size=0.2, random_seed=0",
    "cvSet.independent": "num_sets=5, validation_size=0.2, random_seed=0",
    "cvSet.k_fold": "num_folds=5",
    "cvSet.one_class": "num_sets=5, validation_size=0.2, random_seed=0, inlier_label=1",
    "svmSet": (
        "SVM, cvSet, score_method, kernel=None, separate_feature_sets=False, "
        "separate_parameters=False, perturbation_sets=None, "
        'perturbation_normalization="per_feature"'
    ),
    "svmSet.calibrate_decision_value_cutoff": "",
    "svmSet.decision_function": 'X, model_index=None, prediction_mode="unified"',
    "svmSet.decision_gradient_": "model_index, X",
    "svmSet.decision_perturbation_": "model_index, X",
    "svmSet.enrichment_score": 'metric="score", type="auc"',
    "svmSet.ensemble_stochastic_feature_selection": (
        "parameter_grid, n_iterations=100, temperature=0.05, cooling_rate=0.97, "
        "add_probability=0.5, random_seed=None, convergence_patience=20, "
        "convergence_min_delta=0.0, preserve_feature_count=False, feature_diversity_weight=0.0, "
        "prediction_diversity_weight=0.0, performance_tolerance=None, max_feature_similarity=None"
    ),
    "svmSet.explain_counterfactuals": "X, feature_names=None, target=None, model_index=None",
    "svmSet.explain_integrated_gradients": (
        "X, feature_names=None, target=None, model_index=None, num_steps=20, "
        'reference_point=None, *, output="decision"'
    ),
    "svmSet.feature_importance_": "model_index",
    "svmSet.find_knee": 'metric="score"',
    "svmSet.fit_unified_model": "parameter_grid",
    "svmSet.greedy_backward_selection": (
        'parameter_grid, reduction_factor=0.1, feature_ranker=None, set_for_rank="train", '
        "tune_models_each_step=True, post_find_knee=True"
    ),
    "svmSet.greedy_forward_selection": (
        'parameter_grid, addition_factor=0.1, feature_ranker=None, set_for_rank="train", '
        "tune_models_each_step=True, max_features=None, post_find_knee=True"
    ),
    "svmSet.integrated_gradient": (
        'X, model_index=None, num_steps=20, reference_point=None, *, output="decision"'
    ),
    "svmSet.mean_performance": "",
    "svmSet.plot_performance": 'metric="score"',
    "svmSet.predict": 'X, model_index=None, use_voting=False, prediction_mode="unified"',
    "svmSet.predict_proba": 'X, model_index=None, prediction_mode="unified"',
    "svmSet.probability_gradient_": "model_index, X",
    "svmSet.probability_perturbation_": "model_index, X",
    "svmSet.set_num_features": "num_features, parameter_grid",
    "svmSet.stochastic_feature_selection": (
        'parameter_grid, n_iterations=100, feature_ranker=None, set_for_rank="train", '
        "temperature=0.05, cooling_rate=0.97, add_probability=0.5, random_seed=None, "
        "update_all_models=False, use_ensemble_validation=False, expected_changes_per_model=1.0, "
        "preserve_feature_count=False, convergence_patience=20, convergence_min_delta=0.0"
    ),
    "svmSet.tune_models": "parameter_grid",
    "BoundaryCounterfactualResult": (
        "values, inputs, feature_names, model_indices, decision_values, optimization_success, "
        "target=None"
    ),
    "BoundaryCounterfactualResult.sample_plot": (
        "sample_index, ax=None, model_index=None, max_features=10, original_kwargs=None, "
        "counterfactual_kwargs=None, line_kwargs=None"
    ),
    "BoundaryCounterfactualResult.summary_plot": (
        "ax=None, model_index=None, max_features=20, bar_kwargs=None"
    ),
    "BoundaryCounterfactualResult.to_frame": "model_index=None",
    "IntegratedGradientsResult": (
        "values, inputs, feature_indices, feature_names, reference_points, model_indices, "
        "num_steps, target=None, counterfactuals=None"
    ),
    "IntegratedGradientsResult.heatmap": (
        'ax=None, target=None, cmap="coolwarm", center=0.0, cluster=False, imshow_kwargs=None, '
        "target_cmap=None, attribution_colorbar_kwargs=None, target_colorbar_kwargs=None, "
        "target_strip_width=0.1, strip_pad=0.04, colorbar_width=0.16, colorbar_pad=0.08, "
        "colorbar_gap=0.06, dendrogram_width=0.75, dendrogram_pad=0.04, dendrogram_linewidth=0.8, "
        "dendrogram_kwargs=None"
    ),
    "IntegratedGradientsResult.interaction_plot": (
        'feature=None, interaction_feature=None, ax=None, cmap="viridis", scatter_kwargs=None'
    ),
    "IntegratedGradientsResult.interaction_scores": "",
    "IntegratedGradientsResult.summary_plot": (
        'ax=None, max_features=None, jitter=0.22, cmap="coolwarm", random_state=0, '
        "scatter_kwargs=None"
    ),
    "IntegratedGradientsResult.to_frame": "",
    "combined_rank": "weight=0.75, number_samples=100, random_seed=0",
    "combined_rank.compute": "svmSet, model_index, set_for_rank",
    "kernelWrapper": 'type="rbf"',
    "kernelWrapper.compute": "X, feature_index, parameters=None, Y=None",
    "kernelWrapper.compute_gradient": "X, feature_index, wrt, parameters, Y=None",
    "paramSet": "model, kernel",
    "perDiff": "dat",
    "rank_items": "score, descending=False",
    "score_ocsvm": "weight=0.5",
    "score_ocsvm.score": "svmSet, model_index",
    "score_svc": "weight=0.5, calibration_weight=0.2",
    "score_svc.score": "svmSet, model_index",
    "score_svr": "weight=0.5",
    "score_svr.score": "svmSet, model_index",
    "svc_dec2": "x, svmSet, model_index, n_to_opt=None, xref=None",
}
ATTRIBUTES = {
    "cvSet": (
        "X y train test type ensemble_validation_indices_ development_indices_ feature_medoids_"
    ),
    "svmSet": "SVM cv models features unified_features parameters_ performance_ feature_rank",
    "BoundaryCounterfactualResult": "deltas distances",
    "IntegratedGradientsResult": (
        "values inputs feature_indices feature_names reference_points model_indices num_steps "
        "target counterfactuals importance"
    ),
    "combined_rank": "weight number_samples random_seed",
    "kernelWrapper": "type",
    "paramSet": "model kernel",
    "score_ocsvm": "weight",
    "score_svc": "weight calibration_weight",
    "score_svr": "weight",
}


@pytest.mark.parametrize("name", CALLS)
def test_arguments_have_their_documented_names_order_and_defaults(name):
    documented = inspect.signature(eval(f"lambda {CALLS[name]}: None")).parameters.values()
    parameters = inspect.signature(attrgetter(name)(ml)).parameters
    ours = [each for each in parameters.values() if each.name not in ("self", "result")]
    for own, wanted in zip(ours[: len(documented)], documented, strict=True):
        assert (own.name, own.kind) == (wanted.name, wanted.kind)
        assert wanted.default in (wanted.empty, own.default)
    assert all(each.default is not each.empty for each in ours[len(documented) :])


def test_every_documented_attribute_is_filled_in():
    model = searched()
    X, y = model.cv.X[:3], model.cv.y[:3]
    result = model.explain_integrated_gradients(X, target=y)
    objects = [model, model.cv, model.kernel, grid()[0], result, result.counterfactuals]
    objects += [ml.combined_rank(), ml.score_svc(), ml.score_svr(), ml.score_ocsvm()]
    assert {type(each).__name__ for each in objects} == set(ATTRIBUTES)
    for each in objects:
        for name in ATTRIBUTES[type(each).__name__].split():
            assert getattr(each, name) is not None, name
