"""Boost three ways on two interleaved half-moons, print the scores and draw the boundaries."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import make_moons
from sklearn.model_selection import train_test_split

from boostcore import AdaBoostClassifier, GradientBoostingClassifier, XGBClassifier
from boostcore.plot import decision_boundary


def main(picture: Path) -> None:
    """Train the models, and save their boundaries side by side."""
    X, y = make_moons(n_samples=200, noise=0.25, random_state=3)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=4)
    classifiers = {
        "AdaBoost (SAMME.R)": AdaBoostClassifier(n_estimators=10, algorithm="SAMME.R"),
        "Gradient boosting": GradientBoostingClassifier(n_estimators=20),
        # These were XGBoost's defaults in 2019.
        "Second-order boosting": XGBClassifier(
            n_estimators=20, max_depth=3, learning_rate=0.1, base_score=0.5, tree_method="exact"
        ),
    }

    figure = Figure(figsize=(12, 3.8), layout="constrained")
    panels = figure.subplots(1, len(classifiers), sharey=True)
    for panel, (name, classifier) in zip(panels, classifiers.items(), strict=True):
        classifier.fit(X_train, y_train)
        scores = (
            f"train {classifier.score(X_train, y_train):.3f}, "
            f"test {classifier.score(X_test, y_test):.3f}"
        )
        print(f"{name:22} accuracy: {scores}")
        decision_boundary(classifier, X, y, ax=panel).set_title(f"{name}\n{scores}")

    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture, dpi=80)
    print(f"Drew the boundaries in {picture}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default="moons.png", help="where to draw")
    main(parser.parse_args().picture)
