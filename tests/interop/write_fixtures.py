"""Record small models of the installed XGBoost, each with its predictions.

Run it as a script under each old release that `fixtures/` should cover.
"""

import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import xgboost

RELEASE = tuple(map(int, xgboost.__version__.split(".")[:2]))
CLASSES = {"objective": "multi:softprob", "num_class": 3}
# name: the first release that has it, parameters, kind of target
MODELS = {
    "logistic": ((1, 0), {"objective": "binary:logistic", "base_score": 0.3}, "binary"),
    "logitraw": ((1, 0), {"objective": "binary:logitraw", "base_score": 0.3}, "binary"),
    "poisson": ((1, 0), {"objective": "count:poisson"}, "classes"),
    "forest": ((1, 0), {**CLASSES, "num_parallel_tree": 2, "subsample": 0.7}, "classes"),
    "pruned": ((1, 0), {"tree_method": "exact", "gamma": 2, "max_depth": 4}, "number"),
    "dart": ((1, 0), {"booster": "dart", "rate_drop": 0.5, "one_drop": 1}, "number"),
    "linear": ((1, 3), {**CLASSES, "booster": "gblinear"}, "classes"),
    "categories": ((1, 7), {"tree_method": "hist"}, "number"),
    "vectors": ((2, 0), {"multi_strategy": "multi_output_tree"}, "pair"),
}


def main():
    random = np.random.RandomState(0)
    X = random.normal(size=(60, 3)).round(2)
    X[:, 2] = random.randint(6, size=60)
    y = X[:, 0] + X[:, 1] ** 2 + 2 * (X[:, 2] % 2)
    X[random.rand(60, 3) < 0.1] = np.nan
    targets = {
        "number": y,
        "binary": y > 2,
        "classes": np.digitize(y, [1, 3]),
        "pair": np.c_[y, -y],
    }
    path = Path(__file__).parent / "fixtures" / f"xgboost-{xgboost.__version__}.zip"
    expected = {}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, (since, parameters, target) in MODELS.items():
            if since > RELEASE:
                continue
            types = {"feature_types": ["q", "q", "c"], "enable_categorical": True}
            data = xgboost.DMatrix(X, targets[target], **(types if name == "categories" else {}))
            booster = xgboost.train({"max_depth": 2, **parameters}, data, 3)
            file = name + (".ubj" if RELEASE >= (1, 7) and name != "forest" else ".json")
            with tempfile.TemporaryDirectory() as folder:
                booster.save_model(f"{folder}/{file}")
                archive.write(f"{folder}/{file}", file)
            expected[file] = booster.predict(data).tolist()
        archive.writestr("expected", json.dumps({"X": X.tolist(), "predictions": expected}))


if __name__ == "__main__":
    main()
