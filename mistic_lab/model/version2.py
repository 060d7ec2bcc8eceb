"""A manifest of format 2, rewritten as format 3. Keys that were added since are left out."""

from typing import Any

# Format 2 wrote a record as {name: [a mapping of its fields]}, under these names.
_RECORDS = {
    "Predictor": "predictor",
    "FeatureSpace": "feature_space",
    "Numeric": "numeric",
    "Categorical": "categorical",
    "Machine": "machine",
    "Calibration": "calibration",
    "Region": "region",
    "Marginals": "marginals",
    "Summary": "summary",
    "Recipe": "recipe",
    "RunStarted": "run_started",
    "CandidatesScored": "candidates_scored",
    "StepCompleted": "step_completed",
    "MoveProposed": "move_proposed",
    "KneeChosen": "knee_chosen",
    "FoldCompleted": "fold_completed",
    "Assessed": "assessed",
    "Progress": "progress",
    "RunFinished": "run_finished",
}
# Keys that format 3 does without. A file's ensemble was always empty.
_DROPPED = {("predictor", "members")}


def migrated(old: dict[str, Any]) -> dict[str, Any]:
    return old | {part: _rewritten(old[part]) for part in ("predictor", "summary", "history")}


def _rewritten(content: Any) -> Any:
    if isinstance(content, list):
        return [_rewritten(item) for item in content]
    if not isinstance(content, dict):
        return content
    ((kind, parts),) = content.items()
    if kind not in _RECORDS:
        return {kind: _rewritten(parts)}
    name, pairs = _RECORDS[kind], parts[0]["mapping"]
    kept = {key: _rewritten(value) for key, value in pairs if (name, key) not in _DROPPED}
    return {"record": name, **kept}
