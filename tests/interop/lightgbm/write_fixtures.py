"""Record small models of the installed LightGBM, each with its predictions.

Run it as a script under each old release that `../fixtures/` should cover.
"""

import json
import tempfile
import zipfile
from pathlib import Path

import lightgbm
import numpy as np

# name: parameters, kind of target
MODELS = {
    "regression": ({}, "number"),
    "zeros": ({"zero_as_missing": True}, "number"),
    "binary": ({"objective": "binary"}, "binary"),
    "xentropy": ({"objective": "xentropy"}, "binary"),
    "poisson": ({"objective": "poisson"}, "classes"),
    "multiclass": ({"objective": "multiclass", "num_class": 4}, "classes"),
    "dart": ({"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}, "number"),
    "forest": ({"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}, "number"),
}
SMALL = {"num_leaves": 5, "min_data_in_leaf": 3, "min_data_per_group": 3, "cat_smooth": 1}
SMALL |= {"feature_fraction": 0.9, "num_threads": 1, "verbose": -1}


def main():
    random = np.random.RandomState(0)
    X = random.normal(size=(60, 3)).round(1)
    X[:, 2] = random.randint(6, size=60)
    y = X[:, 0] + X[:, 1] ** 2 + 2 * (X[:, 2] % 2)
    X[random.rand(60, 3) < 0.1] = np.nan
    targets = {"number": y, "binary": 1.0 * (y > 2), "classes": np.digitize(y, [1, 3])}
    path = Path(__file__).parents[1] / "fixtures" / f"lightgbm-{lightgbm.__version__}.zip"
    expected = {}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, (parameters, target) in MODELS.items():
            data = lightgbm.Dataset(X, np.float32(targets[target]), categorical_feature=[2])
            booster = lightgbm.train(SMALL | parameters, data, 3)
            with tempfile.TemporaryDirectory() as folder:
                booster.save_model(f"{folder}/{name}")
                archive.write(f"{folder}/{name}", name)
            expected[name] = booster.predict(X).tolist()
        archive.writestr("expected", json.dumps({"X": X.tolist(), "predictions": expected}))


if __name__ == "__main__":
    main()
