"""Every objective through `train`: against XGBoost, under constraints, and on bad labels."""

import hashlib
import pickle
import subprocess
import sys

import numpy as np
import pytest

from boostcore import Dataset, cv, load, train
from boostcore.interop import from_xgboost, to_xgboost
from boostcore.objectives.catalogue import OBJECTIVES
from tests.levels import capped_at

OPTIONS = {"reg:quantileerror": {"quantile_alpha": [0.4, 0.5, 0.6]}}
RANKING = ["rank:ndcg", "rank:map", "rank:pairwise"]
ALL = [name for name, kind in OBJECTIVES.items() if kind.task != "multiclass"]


def problem(name, n_rows=600, seed=0):
    """Features of few values, which both libraries bin alike, and the arguments of a Dataset."""
    random = np.random.default_rng(seed)
    X = random.integers(0, 12, (n_rows, 4)).astype(float)
    # Arithmetic alone, so that every process makes the same bytes.
    y = (1 + X[:, 0] % 5 + X[:, 1] * X[:, 2] / 30) * random.integers(200, 900, n_rows) / 1024
    given = {"label": y}
    if name in RANKING:
        top = 1 if name == "rank:map" else 4
        given = {"label": np.minimum(y // (3 / top), top), "qid": np.arange(n_rows) // 50}
    elif name == "survival:cox":
        given = {"label": (y + np.arange(n_rows) / 2**20) * random.choice([1, 1, -1], n_rows)}
    elif name == "survival:aft":
        given = {
            "label_lower_bound": y * np.resize([1, 1, 0, 1], n_rows),
            "label_upper_bound": y * np.resize([1, np.inf, 1, 2], n_rows),
        }
    elif OBJECTIVES[name].task == "binary":
        given = {"label": (y > 2) * 1.0}
    return X, given


def fit(name, rounds=5, rows=600, **parameters):
    X, given = problem(name, rows)
    settings = {"objective": name, **OPTIONS.get(name, {}), **parameters}
    return train(settings, Dataset(X, **given), rounds)


def race(parameters, X, given, rounds=4, unties=False):
    """Train both libraries alike, and return their predictions and recorded metrics.

    XGBoost's ranking metrics depend on the order of tied rows, so offsets may keep the rows apart.
    """
    import xgboost

    if unties:
        given = {**given, "base_margin": np.random.default_rng(0).permutation(len(X)) / 1024}
    parameters = {"max_depth": 2, "nthread": 1, **parameters}
    results = []
    for kind, function in ((Dataset, train), (xgboost.DMatrix, xgboost.train)):
        rows, history = kind(X, **given), {}
        model = function(
            parameters, rows, rounds, evals=[(rows, "a")], evals_result=history, verbose_eval=False
        )
        results.append((model.predict(rows), history["a"]))
    return results


def assert_equals_xgboost(parameters, X, given, unties=False):
    (ours, our_history), (theirs, their_history) = race(parameters, X, given, unties=unties)
    assert np.ptp(theirs) > 0.1
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
    assert list(our_history) == list(their_history)
    for metric, scores in their_history.items():
        np.testing.assert_allclose(our_history[metric], scores, rtol=1e-4, err_msg=metric)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("count:poisson", {}),
        ("count:poisson", {"max_delta_step": 0.2}),
        ("reg:gamma", {}),
        ("reg:tweedie", {}),
        ("reg:tweedie", {"tweedie_variance_power": 1.2}),
        ("reg:pseudohubererror", {"huber_slope": 2, "base_score": 2}),
        ("reg:squaredlogerror", {"base_score": 2}),
        *(
            (
                "survival:aft",
                {
                    "aft_loss_distribution": noise,
                    "aft_loss_distribution_scale": 1.2,
                    "base_score": 2,
                    "eval_metric": ["aft-nloglik", "interval-regression-accuracy"],
                },
            )
            for noise in ("normal", "logistic", "extreme")
        ),
    ],
)
def test_equals_xgboost(name, options, weighted):
    X, given = problem(name)
    if weighted:
        given["weight"] = 1 + np.arange(len(X)) % 3
    assert_equals_xgboost({"objective": name, **options}, X, given)


def test_cox_equals_xgboost_where_no_times_tie():
    assert_equals_xgboost({"objective": "survival:cox", "base_score": 1}, *problem("survival:cox"))


@pytest.mark.parametrize("name", RANKING)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lambdarank_num_pair_per_sample": 5},
        {"lambdarank_normalization": False},
        {"lambdarank_score_normalization": False},
        {"ndcg_exp_gain": False},
    ],
    ids=str,
)
def test_ranking_equals_xgboost(name, options):
    parameters = {"objective": name, "base_score": 0, **options}
    assert_equals_xgboost(parameters, *problem(name), unties=True)
    (ours, _), (theirs, _) = race(parameters, *problem(name))  # training breaks ties as it does
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", RANKING)
def test_the_default_metric_of_drawn_pairs_equals_xgboosts(name):
    # At a rate of 0 the libraries' different draws leave the same order.
    parameters = {"objective": name, "lambdarank_pair_method": "mean", "eta": 0}
    (_, ours), (_, theirs) = race(parameters, *problem(name), rounds=1, unties=True)
    assert ours == {metric: pytest.approx(scores) for metric, scores in theirs.items()}


@pytest.mark.parametrize("weighted", [False, True])
def test_ranking_metrics_equal_xgboost(weighted):
    X, given = problem("rank:map")
    # Not both at once: XGBoost's NDCG leaves out the weight of a query with no relevant row.
    if weighted:
        given["weight"] = 1.0 + np.arange(12) % 3
    else:
        given["label"][:100] = 0
    metrics = ["ndcg", "ndcg@3", "ndcg@3-", "map", "map@5", "map-", "pre@4", "pre@99"]
    parameters = {"objective": "rank:ndcg", "base_score": 0, "eval_metric": metrics}
    assert_equals_xgboost(parameters, X, given, unties=True)


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "reg:squarederror", "eval_metric": ["rmse", "mae"]},
        {"objective": "binary:logistic", "eval_metric": ["logloss", "error"]},
    ],
    ids=str,
)
def test_several_columns_equal_xgboost(parameters):
    X, given = problem(parameters["objective"])
    columns = np.column_stack([given["label"], X[:, 3] + given["label"] > 7])
    assert_equals_xgboost(parameters, X, {"label": columns, "weight": 1 + X[:, 0] % 2})


def test_the_auc_of_several_labels_is_the_mean_of_each_ones():
    from sklearn.metrics import roc_auc_score

    X, given = problem("binary:logistic")
    labels, weights = np.column_stack([given["label"], X[:, 3] + given["label"] > 7]), 1 + X[:, 0]
    rows, history = Dataset(X, labels, weight=weights), {}
    parameters = {"objective": "binary:logistic", "eval_metric": "auc", "max_depth": 1}
    model = train(parameters, rows, 2, [(rows, "a")], evals_result=history)
    expected = roc_auc_score(labels, model.predict(X), sample_weight=weights)
    assert history["a"]["auc"][-1] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["reg:absoluteerror", "count:poisson", "reg:pseudohubererror"])
def test_each_column_gets_the_model_that_it_would_get_alone(name):
    X, given = problem(name)
    columns = np.column_stack([given["label"], X[:, 3]])
    alone = [train({"objective": name}, Dataset(X, column)).predict(X) for column in columns.T]
    together = train({"objective": name}, Dataset(X, columns)).predict(X)
    np.testing.assert_allclose(together.T, alone, rtol=1e-12)


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_a_leaf_holds_the_weighted_quantiles_of_its_rows(strategy):
    X, given = problem("reg:quantileerror")
    y, weights, levels = given["label"], X[:, 3].astype(int), [0.13, 0.77]
    parameters = {"quantile_alpha": levels, "eta": 1, "max_depth": 2, "multi_strategy": strategy}
    model = train(
        {"objective": "reg:quantileerror", **parameters}, Dataset(X, y, weight=weights), 1
    )
    scores, leaves = model.predict(X, raw=True), model.apply(X)
    for output, level in enumerate(levels):
        own = leaves[:, output % leaves.shape[1]]
        assert len(set(own)) > 1
        for rows in (own == leaf for leaf in set(own)):
            expected = np.quantile(y[rows].repeat(weights[rows]), level, method="inverted_cdf")
            np.testing.assert_allclose(scores[rows, output], expected)


def test_quantiles_never_cross_and_are_scored_as_predicted():
    from sklearn.metrics import mean_pinball_loss

    (X, given), (X_test, test) = (problem("reg:quantileerror", seed=seed) for seed in (0, 1))
    parameters, history = {"objective": "reg:quantileerror", **OPTIONS["reg:quantileerror"]}, {}
    evals = [(Dataset(X_test, **test), "a")]
    model = train(parameters, Dataset(X, **given), 30, evals, evals_result=history)
    raw, predictions = model.predict(X_test, raw=True), model.predict(X_test)
    assert (np.diff(raw) < 0).any()
    np.testing.assert_array_equal(predictions, np.sort(raw))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X_test), predictions)
    pairs = zip(predictions.T, parameters["quantile_alpha"], strict=True)
    losses = [mean_pinball_loss(test["label"], column, alpha=level) for column, level in pairs]
    assert history["a"]["quantile"][-1] == pytest.approx(np.mean(losses))


def test_the_median_is_learnt_where_most_targets_equal_the_start():
    X = np.arange(100.0)[:, None]
    y = np.where(X[:, 0] < 70, 0.0, 5.0)
    for sign in (1, -1):
        model = train({"objective": "reg:absoluteerror", "eta": 1}, Dataset(X, sign * y), 1)
        np.testing.assert_array_equal(model.predict(X), sign * y)


def test_the_size_of_an_outlier_does_not_matter_to_the_median():
    X, given = problem("reg:absoluteerror")
    mild, wild = (
        train(
            {"objective": "reg:absoluteerror", "min_child_weight": 5},
            Dataset(X, np.append(it, given["label"][1:])),
        )
        for it in (1e3, 1e15)
    )
    np.testing.assert_array_equal(mild.predict(X), wild.predict(X))


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    "method",
    [
        {},
        {"tree_method": "exact"},
        {"tree_method": "approx", "subsample": 0.7, "num_parallel_tree": 2},
    ],
    ids=["hist", "exact", "sampled"],
)
def test_monotone_constraints_hold_under_every_loss(name, method):
    grid = np.repeat(problem(name, 50, seed=1)[0][:, None], 45, axis=1)
    grid[:, :, 0] = np.linspace(0, 11, 45)

    def least_rise(**parameters):
        model = fit(name, 10, min_child_weight=0.1, **method, **parameters)
        rises = np.diff(model.predict(grid.reshape(-1, 4)).reshape(50, 45, -1), axis=1)
        return rises.min()

    assert least_rise() < 0 <= least_rise(monotone_constraints=[1, 0, 0, 0])


@pytest.mark.parametrize("name", ALL)
def test_continuation_and_folds(name):
    X, given = problem(name)
    rows, parameters = Dataset(X, **given), {"objective": name, **OPTIONS.get(name, {})}
    resumed = train(parameters, rows, 2, xgb_model=train(parameters, rows, 3))
    np.testing.assert_allclose(resumed.predict(X), train(parameters, rows, 5).predict(X))

    parts, history = (np.arange(400), np.arange(400, 600)), {}
    inside, outside = (Dataset(X[it], **{key: given[key][it] for key in given}) for it in parts)
    train(parameters, inside, 3, [(outside, "a")], evals_result=history)
    ((metric, scores),) = history["a"].items()
    table = cv(parameters, rows, 3, folds=[parts])
    np.testing.assert_allclose(table[f"test-{metric}-mean"], scores, rtol=1e-3)


@pytest.mark.parametrize("name", OBJECTIVES)
def test_files_shap_and_exports_hold_the_rounds_that_early_stopping_kept(name, tmp_path):
    import onnxruntime
    import xgboost

    (X, given), (X_val, held_out) = problem(name), problem(name, seed=1)
    if OBJECTIVES[name].task == "multiclass":
        given, held_out = ({"label": it["label"].clip(0, 2) // 1} for it in (given, held_out))
    parameters, history = {"objective": name, "eta": 0.6, **OPTIONS.get(name, {})}, {}
    stopping = {"early_stopping_rounds": 2, "evals_result": history}
    model = train(
        parameters, Dataset(X, **given), 99, [(Dataset(X_val, **held_out), "a")], **stopping
    )
    (scores,) = history["a"].values()
    assert model.n_rounds == len(scores) - 2

    expected, raw = model.predict(X_val), model.predict(X_val, raw=True)
    model.save(tmp_path / "model")
    for restored in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(restored.predict(X_val), expected)
    explained = model.shap_values(X_val).sum(axis=1) + model.expected_value
    np.testing.assert_allclose(explained, raw, atol=1e-9)
    to_xgboost(model, path := tmp_path / "model.ubj")
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    for found, wanted in (
        (xgboost.Booster(model_file=path).inplace_predict(X_val, predict_type="margin"), raw),
        (from_xgboost(path).predict(X_val), expected),
        (session.run(None, {"X": X_val.astype(np.float32)})[0], expected),
    ):
        np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-5)


def digest(threads):
    models = [fit(name, 2, 9000, nthread=threads, subsample=0.8, max_depth=3) for name in ALL]
    models.append(fit("rank:ndcg", 2, 9000, nthread=threads, lambdarank_pair_method="mean"))
    return hashlib.sha256(b"".join(model.__getstate__() for model in models)).hexdigest()


@pytest.mark.parametrize(("level", "threads"), [("portable", 3), ("avx2", 2)])
def test_the_same_bytes_at_any_thread_count_and_simd_level(level, threads):
    program = f"import runpy; print(runpy.run_path({__file__!r})['digest']({threads}))"
    environment = capped_at(level)
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.strip() == digest(1)


@pytest.mark.parametrize("name", [name for name in ALL if name not in RANKING])
def test_whole_weights_equal_repeated_rows(name):
    X, given = problem(name)
    copies = np.arange(len(X)) % 3
    parameters = {"objective": name, "max_depth": 2, **OPTIONS.get(name, {})}
    weighted = train(parameters, Dataset(X, weight=copies, **given), 3)
    repeated = {key: values.repeat(copies) for key, values in given.items()}
    expected = train(parameters, Dataset(X.repeat(copies, axis=0), **repeated), 3)
    np.testing.assert_allclose(weighted.predict(X), expected.predict(X), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "label", "message"),
    [
        ("count:poisson", -1, "needs 0 or more"),
        ("reg:tweedie", -1, "needs 0 or more"),
        ("reg:gamma", 0, "needs positive numbers"),
        ("reg:squaredlogerror", -1, "needs more than -1"),
        ("reg:absoluteerror", np.inf, "infinity in row 7"),
        ("survival:cox", np.nan, "NaN or a missing value in row 7"),
        ("rank:ndcg", -1, "needs 0 or more"),
        ("rank:ndcg", 32, "Set `ndcg_exp_gain` to False"),
        ("rank:map", 2, "needs 0 or 1"),
    ],
)
def test_bad_labels_are_refused_in_training_and_validation(name, label, message):
    X, given = problem(name)
    good = Dataset(X, **given)
    bad = Dataset(X, **given | {"label": np.where(np.arange(len(X)) == 7, label, given["label"])})
    with pytest.raises(ValueError, match=message):
        train({"objective": name}, bad)
    with pytest.raises(ValueError, match=f"validation set 'held'.*{message}"):
        train({"objective": name}, good, evals=[(bad, "held")])


@pytest.mark.parametrize(
    ("parameters", "given", "message"),
    [
        ({"objective": "reg:quantileerror"}, {}, "needs quantile_alpha"),
        ({"objective": "reg:quantileerror", "quantile_alpha": [0.9, 0.1]}, {}, "ascending"),
        ({"objective": "reg:quantileerror", "quantile_alpha": 1.5}, {}, r"in \[0, 1\]"),
        ({"objective": "reg:tweedie", "tweedie_variance_power": 2}, {}, "reg:gamma"),
        ({"objective": "count:poisson", "base_score": 0}, {}, "positive number"),
        ({"huber_slope": 2}, {}, "no effect on reg:squarederror"),
        ({"eval_metric": "merror"}, {}, "cannot score"),
        ({"eval_metric": "quantile"}, {}, "needs quantile_alpha"),
        ({"eval_metric": "quantile", "quantile_alpha": [0.1, 0.9]}, {}, "give one quantile_alpha"),
        (
            {"objective": "reg:quantileerror", "quantile_alpha": [0, 0.5, 1], "eval_metric": "mae"},
            {},
            "cannot score several quantiles",
        ),
        ({"objective": "rank:ndcg"}, {}, "qid or group"),
        ({"objective": "survival:cox"}, {"label": [-1, -2, -3]}, "no event"),
        ({"objective": "survival:aft"}, {"label": [0, 1, 2]}, "row 0 has the time bounds"),
        ({}, {"label_lower_bound": [1] * 3, "label_upper_bound": [2] * 3}, "survival:aft"),
        ({}, {"label_lower_bound": [1] * 3}, "give both"),
        ({}, {"label_lower_bound": [3] * 3, "label_upper_bound": [2] * 3}, "lower <= upper"),
        ({}, {"qid": [1, 1, 2], "group": [2, 1]}, "only one"),
        ({}, {"qid": [1, np.nan, 2]}, "missing"),
        ({}, {"qid": [1, 2]}, "inconsistent"),
        ({}, {"group": [2, 2]}, "sum to 4"),
        ({}, {"group": [0, 3]}, "how many rows"),
        ({}, {"label": [[1, 2], [1, np.nan], [1, 2]]}, "NaN"),
        ({"objective": "rank:ndcg"}, {"qid": [1, 1, 2], "weight": [1, 2, 3]}, "varies within"),
    ],
)
def test_misuse_is_named(parameters, given, message):
    def attempt():
        rows = Dataset([[0], [1], [2]], **{"label": [1, 2, 3]} | given)
        train(parameters, rows, evals=[(rows, "a")])

    with pytest.raises(ValueError, match=message):
        attempt()
