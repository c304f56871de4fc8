"""Train on the Wisconsin breast cancer data, score the model, save it and load it again."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

import boostcore

X, y = load_breast_cancer(return_X_y=True)
# The validation rows choose when to stop, so the score needs rows of its own.
X_rest, X_test, y_rest, y_test = train_test_split(X, y, stratify=y, random_state=0)
X_train, X_val, y_train, y_val = train_test_split(X_rest, y_rest, stratify=y_rest, random_state=0)
print(f"Training on {len(X_train)} tumours, with {X.shape[1]} measurements of each")

classifier = boostcore.XGBClassifier(
    n_estimators=500, learning_rate=0.1, max_depth=3, early_stopping_rounds=20
)
classifier.fit(X_train, y_train, X_val=X_val, y_val=y_val, verbose=20)

probabilities = classifier.predict_proba(X_test)[:, 1]
print(
    f"On {len(X_test)} held-out tumours: accuracy {classifier.score(X_test, y_test):.3f}, "
    f"AUC {roc_auc_score(y_test, probabilities):.3f}, "
    f"log loss {log_loss(y_test, probabilities):.3f}"
)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "tumours.boostcore")
    classifier.model_.save(path)
    np.testing.assert_array_equal(boostcore.load(path).predict(X_test), probabilities)
    print(f"Saved {path.stat().st_size:,} bytes; the reloaded model gives the same predictions")
