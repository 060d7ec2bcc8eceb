"""The main job on bundled data: python -m mistic_lab."""

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from mistic_lab import MisticClassifier


def main() -> None:
    """Select a panel on the Wisconsin breast-cancer table, and score it on rows set aside."""
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=0
    )
    model = MisticClassifier(random_state=0).fit(X_train, y_train)
    panel = model.selected_features_
    print(f"Panel: {len(panel)} of {X.shape[1]} features, chosen on {len(X_train)} rows")
    print(*(f"  {name}" for name in panel), sep="\n")
    auc = roc_auc_score(y_test, model.decision_function(X_test))
    print(
        f"Held-out AUC {auc:.3f}, accuracy {model.score(X_test, y_test):.3f} ({len(X_test)} rows)"
    )


if __name__ == "__main__":
    main()
