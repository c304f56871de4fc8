"""MLflow logs, autologs and loads, on a store in a temporary folder."""

import logging

import lightgbm
import mlflow
import pytest
import xgboost
from numpy.testing import assert_allclose

from tests.dropin.programs import ALIAS, succeeds
from tests.dropin.subjects import BOOSTERS, FAMILIES, TARGETS, X, estimator, fitted, predictions

FLAVOURS = dict.fromkeys(FAMILIES, "sklearn") | {"XGB": "xgboost", "LGBM": "lightgbm"}
FLAVOURS |= {name: name for name in BOOSTERS}
Y = TARGETS["two"]


@pytest.fixture(scope="module", autouse=True)
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    mlflow.set_tracking_uri(f"sqlite:///{folder / 'mlflow.db'}")
    mlflow.set_experiment(experiment_id=mlflow.create_experiment("tests", folder.as_uri()))


@pytest.fixture
def quickly(monkeypatch):
    """Skip the child process in which MLflow finds a model's requirements. One test runs it."""
    monkeypatch.setattr(
        mlflow.models, "infer_pip_requirements", lambda *_, fallback, **__: fallback
    )


@pytest.fixture
def autolog(quickly, caplog):
    """Switch a flavour's autologging on. It swallows its own errors, so its log must be clean."""
    flavours, logger = [], logging.getLogger("mlflow")
    logger.addHandler(caplog.handler)

    def switch_on(name):
        flavours.append(getattr(mlflow, name))
        flavours[-1].autolog(log_input_examples=True)

    yield switch_on
    logger.removeHandler(caplog.handler)
    for flavour in flavours:
        flavour.autolog(disable=True)
    messages = [record.getMessage() for record in caplog.get_records("call")]
    assert [it for it in messages if "error" in it.lower() or "failed" in it.lower()] == []


def assert_loads(flavour, uri, model):
    loaded = getattr(mlflow, flavour).load_model(uri)
    assert type(loaded) is type(model)
    assert_allclose(predictions(loaded), predictions(model), rtol=1e-5, atol=1e-6)
    assert_allclose(mlflow.pyfunc.load_model(uri).predict(X), predictions(model), 1e-5, 1e-6)


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("family", FLAVOURS)
def test_a_logged_model_loads_in_its_flavour_and_as_a_function(family, task, quickly):
    model, flavour = fitted(family, task), FLAVOURS[family]
    with mlflow.start_run():
        logged = getattr(mlflow, flavour).log_model(model, name="model", input_example=X[:3])
    assert logged.signature is not None
    assert_loads(flavour, logged.model_uri, model)


@pytest.mark.parametrize("family", ["XGB", "LGBM"])
def test_a_pipeline_is_logged_as_a_pickle(family, quickly):
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), estimator(family, "two")).fit(X, Y)
    with mlflow.start_run():
        logged = mlflow.sklearn.log_model(model, name="model", serialization_format="cloudpickle")
    assert_loads("sklearn", logged.model_uri, model)


def test_the_requirements_are_found_in_a_child_process(tmp_path):
    mlflow.lightgbm.save_model(fitted("LGBM", "two"), tmp_path / "model")
    lines = (tmp_path / "model/requirements.txt").read_text().split()
    assert f"lightgbm=={lightgbm.__version__}" in lines
    assert any(it.startswith("scikit-learn==") for it in lines)


def train_with_validation(family):
    if family == "xgboost":
        rows, held_out = xgboost.DMatrix(X[:200], Y[:200]), xgboost.DMatrix(X[200:], Y[200:])
        parameters = {"objective": "binary:logistic", "max_depth": 3}
        return xgboost.train(parameters, rows, 5, evals=[(held_out, "v")], early_stopping_rounds=9)
    if family == "lightgbm":
        rows, held_out = lightgbm.Dataset(X[:200], Y[:200]), lightgbm.Dataset(X[200:], Y[200:])
        parameters = {"objective": "binary", "max_depth": 3, "early_stopping_round": 9}
        return lightgbm.train(parameters, rows, 5, valid_sets=[held_out])
    model = estimator(family, "two").set_params(max_depth=3)
    options = {"eval_set": [(X[200:], Y[200:])]} if FLAVOURS[family] in BOOSTERS else {}
    return model.fit(X[:200], Y[:200], **options)


@pytest.mark.parametrize("family", FLAVOURS)
def test_autologging_records_parameters_metrics_and_the_model(family, autolog):
    autolog(FLAVOURS[family])
    with mlflow.start_run() as active:
        model = train_with_validation(family)
    client = mlflow.MlflowClient()
    run = client.get_run(active.info.run_id)
    assert run.data.params["max_depth"] == "3"
    if FLAVOURS[family] in BOOSTERS:
        (metric,) = (name for name in run.data.metrics if name.endswith("logloss"))
        assert {it.step for it in client.get_metric_history(run.info.run_id, metric)} >= {*range(5)}
        assert any("importance" in it.path for it in client.list_artifacts(run.info.run_id))
    else:
        assert run.data.metrics["training_score"] > 0.5
    assert_loads(FLAVOURS[family], f"models:/{mlflow.last_logged_model().model_id}", model)


def test_autologging_of_everything_may_be_asked_for_before_the_imports(tmp_path):
    program = """
import mlflow
mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.autolog(log_models=False)
import lightgbm, numpy, xgboost
from sklearn.ensemble import RandomForestRegressor
X, y = numpy.arange(100.0)[:, None], numpy.arange(100.0)
for kind in (xgboost.XGBRegressor, lightgbm.LGBMRegressor, RandomForestRegressor):
    with mlflow.start_run() as run:
        assert kind(n_estimators=2, max_depth=3).fit(X, y).model_.n_trees == 2
    assert mlflow.get_run(run.info.run_id).data.params["max_depth"] == "3", kind
"""
    succeeds(*ALIAS, "-c", program, cwd=tmp_path, MLFLOW_EXPERIMENT_ID="0")
